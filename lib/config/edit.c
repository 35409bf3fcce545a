#include "config/edit.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/edit_args.h"
#include "config/edit_container.h"
#include "config/placeholder.h"
#include "config/reading.h"
#include "config/rewrite.h"
#include "config/setting.h"
#include "input/doc.h"
#include "input/script.h"
#include "server/patch.h"

/* Apptainer may keep out a variable that is set in the usual way. */
static void change_variable(struct launch_config *launch, const char *name, const char *value)
{
	const struct server_start *start = launch_reading(launch)->starts;
	const char *prefix = start->env_prefix;

	if (!prefix || json_get(start->env, name))
		rewrite_variable(launch, name, value);

	const char *inside = prefix ? json_string(launch_reading(launch)->starts->env, name) : NULL;

	if (prefix && (value || inside) && !text_equal(inside, value)) {
		char *prefixed = xasprintf("%s%s", prefix, name);

		rewrite_variable(launch, prefixed, value);
		json_set_string(launch->env, name, value);
		free(prefixed);
	}
}

static int set_env(struct launch_config *launch, const char *text, struct error *err)
{
	char *name = xstrndup(text, assignment_name(text));

	(void)err;
	change_variable(launch, name, text + strlen(name) + 1);
	free(name);
	return 0;
}

static int unset_env(struct launch_config *launch, const char *name, struct error *err)
{
	(void)err;
	if (launch_config_has(launch, name) || launch->kind == CONFIG_UNSEEN)
		change_variable(launch, name, NULL);
	return 0;
}

static int set_command(struct launch_config *launch, const char *text, struct error *err)
{
	(void)err;
	xreplace(&launch->command, text);
	launch->is_replaced = true;
	if (command_dialect(text))
		launch->dialect = command_dialect(text);
	return 0;
}

static int set_version(struct launch_config *launch, const char *version, struct error *err)
{
	(void)err;
	xreplace(&launch->version, version);
	placeholder_fill(&launch->command, "{version}", version);
	return 0;
}

/* Each of these returns the text to keep, or NULL. */

static char *check_version(const char *text, struct error *err)
{
	return version_check(text, err) < 0 ? NULL : xstrdup(text);
}

static char *check_request(const char *text, struct error *err)
{
	cJSON *patch = json_new_object();
	int rc = patch_assign(patch, text, err);

	cJSON_Delete(patch);
	return rc < 0 ? NULL : xstrdup(text);
}

static char *check_api(const char *text, struct error *err)
{
	const struct protocol *api = protocol_parse(text, err);

	return api ? xstrdup(api->name) : NULL;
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
	/* What it comes to, if it changes the server's arguments. */
	void (*change_args)(struct args *args, const void *text);
} kinds[] = {
	{ "command", "run", check_command, set_command },
	{ "request", "request", check_request },
	{ "api", "use the route of --api", check_api },
	{ "system", "add to the system prompt:", check_text },
	{ "args arg", "set", check_options, edit_set_args, args_change_set },
	{ "drop-args drop-arg drop", "remove", check_options, edit_drop_args, args_change_drop },
	{ "first-arg", "serve", NULL, edit_first_arg, args_change_first },
	{ "env", "set", check_assignment, set_env },
	{ "unset-env unset", "unset", check_name, unset_env },
	{ "image", "use the image", NULL, edit_image },
	{ "version", "use version", check_version, set_version },
	{ "volume volumes", "mount", check_volume, edit_add_volume },
	{ "drop-volume", "unmount", NULL, edit_drop_volume },
	{ "drop-command", "skip", NULL, edit_drop_command },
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

bool edits_lost_secret(const struct strlist *edits)
{
	for (size_t i = 0; i < edits->count; i++)
		if (strstr(edits->items[i], REDACTED))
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
	const char *obstacle = kind->change_args ? launch_config_obstacle(launch) : NULL;

	if (obstacle)
		return error_input(err, "the command cannot be changed safely: %s", obstacle);
	return kind->apply(launch, text_of(edit), err);
}

bool edits_change_args(const struct strlist *edits, struct args *args)
{
	bool is_all = true;

	for (size_t i = 0; i < edits->count; i++) {
		const struct edit_kind *kind = kind_of(edits->items[i]);

		if (kind->change_args)
			kind->change_args(args, text_of(edits->items[i]));
		is_all &= kind->change_args != NULL;
	}
	return is_all;
}

/* A running server may have an option from a place that cannot be read, and so not be edited. */
static int check_reach(const struct strlist *edits, const struct launch_config *launch,
                       struct error *err)
{
	const struct reading *reading = launch_reading(launch);
	struct args seen = { launch->dialect, launch->seen }, kept = { launch->dialect };
	int rc = 0;

	strlist_extend(&kept.words, &launch->seen);
	edits_change_args(edits, &kept);
	for (struct arg arg = { 0 }; rc == 0 && args_next(&seen, &arg);) {
		bool is_written = !arg.value || args_get(&kept, arg.word);

		for (size_t i = 0; i < reading->count; i++)
			is_written |=
				args_get(&(struct args){ seen.dialect, reading->starts[i].args },
			                 arg.word) != NULL;
		if (!is_written)
			rc = edit_out_of_reach(arg.word, err);
	}
	strlist_release(&kept.words);
	return rc;
}

int edits_apply(const struct strlist *edits, struct launch_config *launch, struct error *err)
{
	if (check_reach(edits, launch, err) < 0)
		return -1;
	strlist_release(&launch->seen);
	launch->seen_in = NULL;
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

const struct protocol *edits_api(const struct strlist *edits, const struct protocol *absent)
{
	for (size_t i = edits->count; i > 0; i--)
		if (text_starts(edits->items[i - 1], "api:"))
			return protocol_named(text_of(edits->items[i - 1]));
	return absent;
}

void edits_respell(struct strlist *edits, const struct protocol *api)
{
	struct strlist result = { 0 }, assignments = { 0 };
	struct buf system = { 0 };

	api = edits_api(edits, api);
	if (!api->spellings)
		return;

	cJSON *patch = json_new_object();

	edits_for_request(edits, patch, &system);

	cJSON *own = protocol_respell(api, patch);

	patch_assignments(own, &assignments);
	for (size_t i = 0; i < edits->count; i++)
		if (!text_starts(edits->items[i], "request:"))
			strlist_add(&result, edits->items[i]);
	for (size_t i = 0; i < assignments.count; i++)
		strlist_addf(&result, "request:%s", assignments.items[i]);
	strlist_release(edits);
	*edits = result;
	strlist_release(&assignments);
	buf_release(&system);
	cJSON_Delete(own);
	cJSON_Delete(patch);
}

void edits_cut_scripts(struct strlist *edits)
{
	for (size_t i = 0; i < edits->count; i++)
		command_cut_to_excerpt(&edits->items[i], "command:");
}
