#include "config/edit.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "input/doc.h"
#include "input/script.h"
#include "server/patch.h"

static void take_command(struct launch_config *launch, char *command)
{
	xtake(&launch->command, command);
}

static void take_args(struct launch_config *launch, struct args *args)
{
	take_command(launch, command_with_args(launch->command, &args->words));
	strlist_release(&args->words);
}

static void set_variable(struct launch_config *launch, const char *name, const char *value)
{
	char *assigned = command_env(launch->command, name);

	if (!launch_config_has_own_env(launch) || assigned)
		take_command(launch, command_with_env(launch->command, name, value));
	json_set_string(launch->env, name, value);
	free(assigned);
}

static int set_env(struct launch_config *launch, const char *text, struct error *err)
{
	char *name = xstrndup(text, assignment_name(text));

	(void)err;
	set_variable(launch, name, text + strlen(name) + 1);
	free(name);
	return 0;
}

static int unset_env(struct launch_config *launch, const char *name, struct error *err)
{
	char *value = launch_config_env(launch, name);

	(void)err;
	if (value || launch->kind == CONFIG_UNSEEN)
		set_variable(launch, name, NULL);
	free(value);
	return 0;
}

/* Whether vLLM heeds a false in its file varies, so no command line is sure to match it. */
static int may_spell_out(const struct launch_config *launch, struct error *err)
{
	char *key = launch_config_file_denial(launch);
	int rc = key ? error_input(err,
	                           "its --config file has '%s: false', which vLLM does not "
	                           "always heed; write 'no-%s: true' there",
	                           key, key)
	             : 0;

	free(key);
	return rc;
}

static int set_args(struct launch_config *launch, const char *text, struct error *err)
{
	/* A dotted key replaces a file's whole value, so that must come out of the file first. */
	bool dotted = text[strcspn(text, ". =")] == '.';

	if (dotted && may_spell_out(launch, err) < 0)
		return -1;

	struct args args = dotted ? launch_config_all_args(launch) : launch_config_args(launch);
	struct strlist more = { 0 };

	script_words(text, &more);

	int rc = args_set(&args, &more, err);

	take_args(launch, &args);
	strlist_release(&more);
	return rc;
}

static int drop_option(struct launch_config *launch, const char *option, struct error *err)
{
	struct args given = launch_config_args(launch);
	struct strlist variables = { 0 };

	if (args_drop(&given, option))
		take_args(launch, &given);
	strlist_release(&given.words);

	/* No option unsets what a --config file sets, so the file is spelled out as options. */
	struct args all = launch_config_all_args(launch);
	bool in_file = args_drop(&all, option);
	int rc = in_file ? may_spell_out(launch, err) : 0;

	if (in_file && rc == 0)
		take_args(launch, &all);
	strlist_release(&all.words);

	args_variables(launch->dialect, option, &variables);
	for (size_t i = 0; i < variables.count && launch->kind != CONFIG_UNSEEN; i++)
		unset_env(launch, variables.items[i], NULL);
	strlist_release(&variables);
	return rc;
}

static int drop_args(struct launch_config *launch, const char *text, struct error *err)
{
	struct strlist options = { 0 };
	int rc = 0;

	script_words(text, &options);
	for (size_t i = 0; i < options.count && rc == 0; i++)
		rc = drop_option(launch, options.items[i], err);
	strlist_release(&options);
	return rc;
}

/* vLLM takes its model as a bare first argument, which no option can replace. */
static int set_first_arg(struct launch_config *launch, const char *text, struct error *err)
{
	struct args args = launch_config_args(launch);

	if (!args.words.count || args.words.items[0][0] == '-') {
		strlist_release(&args.words);
		return error_input(err, "the command has no bare first argument");
	}
	xreplace(&args.words.items[0], text);
	take_args(launch, &args);
	return 0;
}

static int set_command(struct launch_config *launch, const char *text, struct error *err)
{
	(void)err;
	take_command(launch, xstrdup(text));
	if (command_dialect(text))
		launch->dialect = command_dialect(text);
	return 0;
}

static int set_image(struct launch_config *launch, const char *image, struct error *err)
{
	if (launch->kind == CONFIG_COMPOSE) {
		xreplace(&launch->image, image);
		return 0;
	}

	char *command = command_with_image(launch->command, image);

	if (!command)
		return error_input(
			err,
			"only --compose, or a 'docker run' of an image named after its server, "
			"has an image to change");
	take_command(launch, command);
	return 0;
}

static int drop_volume(struct launch_config *launch, const char *path, struct error *err)
{
	cJSON *kept = json_new_array();

	json_foreach(volume, launch->volumes)
		if (!text_equal(json_string(volume, "target"), path) &&
		    !text_equal(json_string(volume, "source"), path))
			json_push(kept, json_copy(volume));
	cJSON_Delete(launch->volumes);
	launch->volumes = kept;
	return launch->kind == CONFIG_COMPOSE ? 0 : error_input(err, "only --compose has volumes");
}

static int add_volume(struct launch_config *launch, const char *text, struct error *err)
{
	struct strlist parts = { 0 };

	strlist_split(&parts, text, ':');

	int rc = drop_volume(launch, parts.items[1], err);
	cJSON *volume = json_push(launch->volumes, json_new_object());

	json_set_string(volume, "type", *text == '/' ? "bind" : "volume");
	json_set_string(volume, "source", parts.items[0]);
	json_set_string(volume, "target", parts.items[1]);
	if (parts.count > 2 && text_equal(parts.items[2], "ro"))
		json_set_bool(volume, "read_only", true);
	strlist_release(&parts);
	return rc;
}

/* Each of these returns the text to keep, or NULL. */

static char *check_request(const char *text, struct error *err)
{
	cJSON *patch = json_new_object();
	int rc = patch_assign(patch, text, err);

	cJSON_Delete(patch);
	return rc < 0 ? NULL : xstrdup(text);
}

static char *check_text(const char *text, struct error *err)
{
	struct buf contents = { 0 };

	if (*text != '@')
		return xstrdup(text);
	return doc_read(&(struct doc){ text + 1, err }, &contents) < 0 ? NULL
	                                                               : buf_detach(&contents);
}

static char *check_command(const char *text, struct error *err)
{
	char *given = check_text(text, err), *command = given ? command_repair(given, err) : NULL;

	if (command)
		command_note_secrets(command);
	free(given);
	return command;
}

static char *refuse(const char *text, const char *example, struct error *err)
{
	error_input(err, "'%.*s' is not of the form %s", (int)strcspn(text, "="), text, example);
	return NULL;
}

static char *check_options(const char *text, struct error *err)
{
	struct script script = script_read(text);
	bool plain = !script.unclosed && *script.tokens[0].value == '-';

	script_release(&script);
	command_note_secrets(text);
	return plain ? xstrdup(text) : refuse(text, "--option VALUE, with its quotes closed", err);
}

static char *check_assignment(const char *text, struct error *err)
{
	command_note_secrets(text);
	return assignment_name(text) ? xstrdup(text) : refuse(text, "NAME=VALUE", err);
}

static char *check_name(const char *text, struct error *err)
{
	char *assignment = xasprintf("%s=", text);
	bool is_name = assignment_name(assignment) == strlen(text);

	free(assignment);
	return is_name ? xstrdup(text) : refuse(text, "NAME", err);
}

static char *check_volume(const char *text, struct error *err)
{
	if (!strstr(text + 1, ":/") || *text == ':' || is_space(*text))
		return refuse(text, "SOURCE:/TARGET", err);
	return *text == '.' ? path_absolute(text) : xstrdup(text);
}

static const struct edit_kind {
	const char *names; /* the usual one first */
	const char *verb;
	char *(*check)(const char *text, struct error *err);
	/* NULL if it changes the request. */
	int (*apply)(struct launch_config *launch, const char *text, struct error *err);
} kinds[] = {
	{ "command", "run", check_command, set_command },
	{ "request", "request", check_request },
	{ "system", "add to the system prompt:", check_text },
	{ "args arg", "set", check_options, set_args },
	{ "drop-args drop-arg drop", "remove", check_options, drop_args },
	{ "first-arg", "serve", NULL, set_first_arg },
	{ "env", "set", check_assignment, set_env },
	{ "unset-env unset", "unset", check_name, unset_env },
	{ "image", "use the image", NULL, set_image },
	{ "volume volumes", "mount", check_volume, add_volume },
	{ "drop-volume", "unmount", NULL, drop_volume },
};

static const struct edit_kind *kind_of(const char *edit)
{
	char *name = xstrndup(edit, strcspn(edit, ":"));
	const struct edit_kind *found = NULL;

	for (size_t i = 0; i < ARRAY_LEN(kinds) && strchr(edit, ':'); i++)
		if (text_is_one_of(name, kinds[i].names))
			found = &kinds[i];
	free(name);
	return found;
}

static const char *text_of(const char *edit)
{
	return text_skip_space(strchr(edit, ':') + 1);
}

static void unknown_kind(const char *text, struct error *err)
{
	char *name = xstrndup(text, strcspn(text, ":="));
	struct strlist names = { 0 };
	struct buf hint = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		strlist_take(&names, xstrndup(kinds[i].names, strcspn(kinds[i].names, " ")));

	char *all = strlist_join(&names, ":, ");

	text_suggest(&hint, name, &names);
	error_input(err, "'%.60s' is no kind of change; start with one of %s:%s", name, all,
	            buf_str(&hint));
	free(all);
	buf_release(&hint);
	strlist_release(&names);
	free(name);
}

char *edit_parse(const char *text, struct error *err)
{
	const struct edit_kind *kind = kind_of(text);

	if (!kind) {
		unknown_kind(text, err);
		return NULL;
	}
	if (!*text_of(text)) {
		error_input(err, "nothing follows '%s'", text);
		return NULL;
	}

	char *checked = kind->check ? kind->check(text_of(text), err) : xstrdup(text_of(text));
	char *edit =
		checked ? xasprintf("%.*s:%s", (int)strcspn(kind->names, " "), kind->names, checked)
			: NULL;

	free(checked);
	return edit;
}

char *edit_restore(const char *text, struct error *err)
{
	if (text_starts(text, "system:@"))
		return xstrdup(text);
	if (!text_starts(text, "command:@"))
		return edit_parse(text, err);
	error_input(err, "a stored command cannot name a file");
	return NULL;
}

bool edit_needs_restart(const char *edit)
{
	return kind_of(edit)->apply != NULL;
}

bool edits_need_restart(const struct strlist *edits)
{
	for (size_t i = 0; i < edits->count; i++)
		if (edit_needs_restart(edits->items[i]))
			return true;
	return false;
}

char *edits_describe(const struct strlist *edits)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < edits->count; i++) {
		buf_separate(&text, "; ");
		buf_addf(&text, "%s %s", kind_of(edits->items[i])->verb, text_of(edits->items[i]));
	}
	return buf_detach(&text);
}

static int apply_one(const char *edit, struct launch_config *launch, struct error *err)
{
	const struct edit_kind *kind = kind_of(edit);
	bool changes_args =
		kind->apply == set_args || kind->apply == drop_args || kind->apply == set_first_arg;
	const char *obstacle = changes_args ? command_obstacle(launch->command) : NULL;

	if (obstacle)
		return error_input(err, "the command cannot be changed safely: %s", obstacle);
	return kind->apply(launch, text_of(edit), err);
}

int edits_apply(const struct strlist *edits, struct launch_config *launch, struct error *err)
{
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < edits->count; i++) {
			const struct edit_kind *kind = kind_of(edits->items[i]);

			if (kind->apply && (kind->apply == set_command) == (pass == 0) &&
			    apply_one(edits->items[i], launch, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int bits_of(const struct launch_config *launch, const char *setting)
{
	char *type = launch_config_get(launch, setting);
	int bits = type_bits(type);

	free(type);
	return bits;
}

bool edits_lower_precision(const struct strlist *edits, const struct launch_config *base)
{
	struct error ignored;
	struct launch_config changed;
	bool lower = false;

	launch_config_copy(&changed, base);
	edits_apply(edits, &changed, &ignored);
	json_foreach(name, dialects_gather("launch.precision_settings"))
		lower |= bits_of(&changed, name->valuestring) < bits_of(base, name->valuestring);
	launch_config_release(&changed);
	return lower;
}

void edits_for_request(const struct strlist *edits, cJSON *patch, struct buf *system)
{
	struct error checked_already;

	for (size_t i = 0; i < edits->count; i++) {
		const char *edit = edits->items[i];

		if (text_starts(edit, "request:")) {
			patch_assign(patch, text_of(edit), &checked_already);
		} else if (text_starts(edit, "system:")) {
			buf_separate(system, "\n\n");
			buf_adds(system, text_of(edit));
		}
	}
}

void edits_cut_scripts(struct strlist *edits)
{
	for (size_t i = 0; i < edits->count; i++)
		command_cut_to_excerpt(&edits->items[i], "command:");
}
