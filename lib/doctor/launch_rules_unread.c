#include "doctor/launch_rules_unread.h"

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
static bool starts_server_directly(const struct launch_config *s)
{
	return command_dialect(s->command) ||
	       (text_starts(s->command, UNSEEN_PROGRAM) &&
	        text_mentions(s->image, "vllm/vllm-openai|/llama.cpp:|ollama/ollama"));
}

/* A variable may hold any options, unless it stands where one value is due: a model, or an
 * option's. */
static bool may_hold_options(const struct launch_facts *f, const struct arg *arg, size_t at)
{
	static const char lists[] = "$@|$*|{@|{*|[@]|[*]|args|opts|flags|options|extra";
	static const char switches[] = "-enable-|-disable-|-no-|-trust-|-enforce-|--jinja|-only";
	const char *word = f->args.words.items[at], *expansion = find_expansion(word);

	if (!expansion || strstr(word, ":+"))
		return false;
	if (!arg->value)
		return at || (expansion == word && text_mentions(word, lists));
	if (expansion != word)
		return false;
	return at != arg->at + 1 || strchr(arg->word, '=') || text_mentions(arg->word, switches) ||
	       (text_mentions(word, lists) && !text_mentions(arg->word, "args|config"));
}

static bool options_are_spelt_out(struct launch_facts *f)
{
	bool spelt_out = true;

	for (struct arg arg = { 0 }; args_next(&f->args, &arg);) {
		for (size_t at = arg.at; at < arg.at + arg.count; at++) {
			if (!may_hold_options(f, &arg, at))
				continue;
			unread_expansion(f, "any options that come", f->args.words.items[at]);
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
	bool variables_are_options = f->server == DIALECT_OLLAMA || f->server == DIALECT_LLAMA_CPP;
	char *model = launch_config_model(f->launch);
	bool has_model = model || f->server == DIALECT_OLLAMA;

	if (unread_variables)
		unchecked(f->findings, "%s", unread_variables);
	if (config)
		unchecked(f->findings, "the options in '%.200s', which could not be read", config);
	if (obstacle)
		unchecked(f->findings, "parts of the launch command: %s", obstacle);
	if (f->server == DIALECT_GENERIC)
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

static const struct route {
	enum dialect_id server;
	const char *path, *shows;
	const char *keys; /* of the live settings; it has answered if any is there */
} routes[] = {
	{ DIALECT_VLLM, "/metrics", "cache settings", "kv_cache prefix_cache" },
	{ DIALECT_VLLM, "/metrics", "use of speculation", "speculation" },
	{ DIALECT_VLLM, "/v1/chat/completions/render", "sampling defaults",
	  "temperature top_p top_k" },
	{ DIALECT_SGLANG, "/server_info", "arguments", "model_path tool_call_parser speculation" },
	{ DIALECT_LLAMA_CPP, "/props", "sampling defaults", "temperature" },
	{ DIALECT_LLAMA_CPP, "/slots", "use of speculation", "speculation" },
	{ DIALECT_OLLAMA, "/api/show", "penalties", "presence_penalty repetition_penalty" },
};

static bool has_any(const cJSON *live, const char *keys)
{
	json_foreach(setting, live)
		if (text_is_one_of(setting->string, keys))
			return true;
	return false;
}

static void unread_routes(struct launch_facts *f)
{
	if (f->at->server->dialect->id == DIALECT_GENERIC)
		unchecked(f->findings, "the running server's settings: it is of no known kind");
	for (const struct route *r = routes; r < routes + ARRAY_LEN(routes); r++)
		if (r->server == f->at->server->dialect->id && !has_any(f->live, r->keys))
			unchecked(f->findings, "the running server's %s: %s gave nothing", r->shows,
			          r->path);
}

void unread_background(struct launch_facts *f)
{
	if (f->live)
		unread_routes(f);
	if (f->server == DIALECT_GENERIC)
		return;
	if (!text_mentions(f->model, "qwen|qwq"))
		unchecked(f->findings,
		          "the rules for Qwen models: the model's name does not show one");
	if (f->server == DIALECT_VLLM && !vllm_since(f->at, 1))
		unchecked(f->findings,
		          "the rules for particular releases of vLLM: this one is not known");
}
