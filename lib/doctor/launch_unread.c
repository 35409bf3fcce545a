#include "doctor/launch_unread.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/command.h"
#include "flags/release.h"
#include "input/script.h"

/* Where a variable or a substituted command starts; or NULL. */
static const char *find_expansion(const char *s)
{
	for (; s && (s = strpbrk(s, "$`")); s++)
		if (*s == '`' || is_alnum(s[1]) || (s[1] && strchr("_{(@*", s[1])))
			return s;
	return NULL;
}

bool value_is_unknown(const char *value)
{
	return find_expansion(value) != NULL;
}

/* Names only the variable, since the text around it may be a secret. */
static void unread_expansion(struct launch_facts *f, const char *what, const char *word)
{
	const char *start = find_expansion(word), *name = start + 1 + (start[1] == '{');
	int len = *name == '@' || *name == '*';

	while (is_alnum(name[len]) || name[len] == '_')
		len++;
	if (*start == '`' || *name == '(')
		unchecked(f->findings, "%s from the output of a command", what);
	else
		unchecked(f->findings, "%s from $%.*s", what, len, name);
}

void unread_value(struct launch_facts *f, const char *setting, const char *value)
{
	if (!value_is_unknown(value))
		return;

	char *what = xasprintf("%s, which comes", setting);

	unread_expansion(f, what, value);
	free(what);
}

/* A wrapper script, or the entrypoint of someone's own image, may add options. */
static bool starts_server_directly(const struct launch_config *launch)
{
	return command_dialect(launch->command) ||
	       (text_starts(launch->command, UNSEEN_PROGRAM) &&
	        data_mentions(dialects_gather("launch.direct_images"), launch->image));
}

/* A variable may hold any options, unless it stands for one value: the model, or an option's. */
static bool may_hold_options(const struct launch_facts *f, const struct arg *arg, size_t i)
{
	static const char lists[] = "$@|$*|{@|{*|[@]|[*]|args|opts|flags|options|extra";
	static const char switches[] = "-enable-|-disable-|-no-|-trust-|-enforce-|--jinja|-only";
	const char *word = f->args.words.items[i], *expansion = find_expansion(word);

	if (!expansion || strstr(word, ":+"))
		return false;
	if (!arg->value)
		return i || (expansion == word && text_mentions(word, lists));
	if (expansion != word)
		return false;
	return i != arg->start + 1 || strchr(arg->word, '=') ||
	       text_mentions(arg->word, switches) ||
	       (text_mentions(word, lists) && !text_mentions(arg->word, "args|config"));
}

static bool options_are_spelt_out(struct launch_facts *f)
{
	bool spelt_out = true;

	for (struct arg arg = { 0 }; args_next(&f->args, &arg);) {
		for (size_t i = arg.start; i < arg.start + arg.count; i++) {
			if (!may_hold_options(f, &arg, i))
				continue;
			unread_expansion(f, "any options that come", f->args.words.items[i]);
			spelt_out = false;
		}
	}
	return spelt_out;
}

static bool reads_variables_from_files(struct launch_facts *f)
{
	struct script script = script_read(f->launch->command);
	bool reads = false;

	for (size_t i = 0; i + 1 < script.count; i++) {
		const char *word = script.tokens[i].value, *file = script.tokens[i + 1].value;
		bool starts_command = !i || script.tokens[i - 1].kind == TOKEN_BREAK ||
		                      text_is_one_of(script.tokens[i - 1].value, "then else do {");

		if (text_starts(word, "--env-file="))
			file = strchr(word, '=') + 1;
		else if (!text_equal(word, "--env-file") &&
		         !(starts_command && text_is_one_of(word, "source .")))
			continue;
		if (text_ends(file, "/activate") || text_ends(file, "/conda.sh"))
			continue;
		unchecked(f->findings, "any variables that '%.200s' sets", file);
		reads = true;
	}
	script_release(&script);
	return reads;
}

bool unread_arguments(struct launch_facts *f, const char *unread_variables)
{
	if (f->launch->kind == CONFIG_UNSEEN)
		return false;

	const char *config = args_get(&f->args, "--config"),
		   *obstacle = command_obstacle(f->launch->command);
	bool is_direct = starts_server_directly(f->launch), spelt_out = options_are_spelt_out(f);
	bool variables_hidden = reads_variables_from_files(f) || unread_variables;
	bool variables_are_options = dialect_has(f->dialect, "launch.variables_are_options");
	char *model = launch_config_model(f->launch);
	bool has_model = model || dialect_has(f->dialect, "launch.needs_no_model");

	if (unread_variables)
		unchecked(f->findings, "%s", unread_variables);
	if (config)
		unchecked(f->findings, "the options in '%.200s', which could not be read", config);
	if (obstacle)
		unchecked(f->findings, "parts of the launch command: %s", obstacle);
	if (f->dialect->is_generic)
		unchecked(f->findings, "the server's options: the command starts no known server");
	else if (!is_direct)
		unchecked(f->findings,
		          "any options that the script or the image's entrypoint adds");
	else if (!has_model && !config)
		unchecked(f->findings,
		          "missing options: the command names no model, so it may have "
		          "settings elsewhere");
	free(model);
	return !config && !obstacle && is_direct && spelt_out && has_model &&
	       !(variables_hidden && variables_are_options);
}

static bool has_any(const cJSON *live, const cJSON *keys)
{
	json_foreach(key, keys)
		if (json_get(live, key->valuestring))
			return true;
	return false;
}

static void unread_routes(struct launch_facts *f)
{
	const struct dialect *running = f->ctx->server->dialect;

	if (running->is_generic)
		unchecked(f->findings, "the running server's settings: it is of no known kind");
	json_foreach(route, dialect_get(running, "live"))
		json_foreach(keys, json_get(route, "shows"))
			if (!has_any(f->ctx->live, keys))
				unchecked(f->findings, "the running server's %s: %s gave nothing",
				          keys->string, json_string(route, "path"));
}

void unread_background(struct launch_facts *f)
{
	if (f->ctx->live)
		unread_routes(f);
	if (f->dialect->is_generic)
		return;
	if (!text_mentions(fact(f, "model"), "qwen|qwq"))
		unchecked(f->findings,
		          "the rules for Qwen models: the model's name does not show one");
	if (dialect_has(f->dialect, "releases.say_if_unknown") && !release_is_known(f->ctx))
		unchecked(f->findings,
		          "the rules for particular releases of %s: this one is not known",
		          f->dialect->title);
}
