/* Tries each variable that a launch uses with the likely values, and reads the launch again. */
#include "config/toggle.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/command.h"
#include "config/edit.h"
#include "config/reading.h"
#include "config/rewrite.h"
#include "config/server_command.h"

enum { MOST_TRIES = 1500 };

struct search {
	const struct launch_config *launch;
	const struct strlist *edits;
	struct strlist goals; /* the signature of each start, after the edits */
	char *best;
	size_t side_effects; /* of the best: how many other arguments it changes; or NONE */
	int tries;
};

/* A script may leave an option out rather than give it its default. */
static void drop_defaults(const struct launch_config *launch, struct args *args)
{
	json_foreach(option, dialect_get(launch->dialect, "launch.options")) {
		bool is_default =
			text_equal(args_get(args, option->string), json_string(option, "default"));

		json_foreach(variable, json_get(option, "variables"))
			is_default =
				is_default && !launch_config_has(launch, variable->valuestring);
		if (is_default)
			args_drop(args, option->string);
	}
}

static char *signature(const struct search *s, const struct strlist *words, bool after_edits)
{
	struct args args = { s->launch->dialect };

	strlist_extend(&args.words, words);
	if (after_edits)
		edits_change_args(s->edits, &args);
	drop_defaults(s->launch, &args);

	char *text = args_signature(&args);

	strlist_release(&args.words);
	return text;
}

static size_t lines_apart(const char *a, const char *b)
{
	struct strlist lines[2] = { 0 };
	size_t count = 0;

	strlist_split(&lines[0], a, '\n');
	strlist_split(&lines[1], b, '\n');
	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < lines[side].count; i++)
			count += !strlist_has(&lines[!side], lines[side].items[i]);
	strlist_release(&lines[0]);
	strlist_release(&lines[1]);
	return count;
}

/* NONE if it does not make the change. */
static size_t side_effects_of(const struct search *s, const struct launch_config *tried)
{
	const struct reading *was = launch_reading(s->launch), *reading = launch_reading(tried);
	const struct server_start *start = reading->starts;
	size_t most = 0;

	if (reading->is_as_typed || reading->detours > was->detours ||
	    !text_equal(start->program, was->starts->program) ||
	    !text_equal(text_or(start->image, ""), text_or(was->starts->image, "")) ||
	    start->patches.count != was->starts->patches.count)
		return NONE;
	for (size_t i = 0; i < reading->count; i++) {
		char *is = signature(s, &start[i].args, false),
		     *meant = signature(s, &start[i].args, true);
		size_t fewest = NONE;

		for (size_t k = 0; k < s->goals.count && text_equal(is, meant); k++)
			fewest = MIN(fewest, lines_apart(is, s->goals.items[k]));
		most = MAX(most, fewest);
		free(is);
		free(meant);
	}
	return most;
}

static void try_value(struct search *s, const char *name, const char *value)
{
	struct launch_config tried;

	if (!s->side_effects || ++s->tries > MOST_TRIES)
		return;
	launch_config_copy(&tried, s->launch);
	rewrite_variable(&tried, name, value);

	size_t side_effects = side_effects_of(s, &tried);

	if (side_effects < s->side_effects) {
		s->side_effects = side_effects;
		xtake(&s->best, xasprintf("env:%s=%s", name, value));
	}
	launch_config_release(&tried);
}

static const char *opposite_of(const char *value)
{
	static const char *const pairs[] = { "on", "off", "true", "false", "yes", "no", "1", "0" };

	for (size_t i = 0; i < ARRAY_LEN(pairs); i++)
		if (text_equal(value, pairs[i]))
			return pairs[i ^ 1];
	return value && is_digit(*value) ? "0" : "";
}

static void add_value(struct strlist *values, const char *value)
{
	if (!strlist_has(values, value))
		strlist_add(values, value);
}

/* The values that read most naturally come first. */
static void try_variable(struct search *s, const cJSON *variable, const struct args *wanted)
{
	const struct strlist *constants = &launch_reading(s->launch)->constants;
	struct strlist values = { 0 };

	for (struct arg arg = { 0 }; args_next(wanted, &arg);)
		add_value(&values, text_or(arg.value, arg.word));
	add_value(&values, opposite_of(variable->valuestring));
	for (size_t i = 0; i < constants->count; i++)
		if (text_is_one_of(constants->items[i], "off none false no 0"))
			add_value(&values, constants->items[i]);
	for (size_t i = 0; i < constants->count; i++)
		add_value(&values, constants->items[i]);
	add_value(&values, "0");
	add_value(&values, "1");
	for (size_t i = 0; i < values.count; i++)
		if (!text_equal(values.items[i], variable->valuestring))
			try_value(s, variable->string, values.items[i]);
	strlist_release(&values);
}

/* Do the edits take away an argument that does not stand on the server's line as it is? */
static bool touches_built_option(const struct search *s)
{
	const struct reading *reading = launch_reading(s->launch);
	struct args typed = { s->launch->dialect };
	struct strlist kept = { 0 }, lines = { 0 };
	bool touches = false;

	command_args(s->launch->command, &typed.words);
	args_lines(&typed, &kept);
	for (size_t i = 0; i < s->goals.count; i++) {
		strlist_split(&kept, s->goals.items[i], '\n');

		char *is = signature(s, &reading->starts[i].args, false);

		strlist_split(&lines, is, '\n');
		free(is);
	}
	for (size_t i = 0; i < lines.count; i++)
		touches |= !strlist_has(&kept, lines.items[i]);
	strlist_release(&lines);
	strlist_release(&kept);
	strlist_release(&typed.words);
	return touches;
}

static bool can_be_edited(const struct launch_config *launch, const struct strlist *edits)
{
	struct launch_config changed;

	launch_config_copy(&changed, launch);

	bool can = edits_apply(edits, &changed, &(struct error){ 0 }) == 0;

	launch_config_release(&changed);
	return can;
}

char *toggle_find(const struct launch_config *launch, const struct strlist *edits)
{
	const struct reading *reading = launch_reading(launch);
	struct search s = { launch, edits, .side_effects = NONE };
	struct args wanted = { launch->dialect };

	for (size_t i = 0; i < reading->count; i++)
		strlist_take(&s.goals, signature(&s, &reading->starts[i].args, true));

	bool is_built = edits_change_args(edits, &wanted) && touches_built_option(&s);

	/* By custom, a name in small letters is the script's own business. */
	json_foreach(variable, is_built ? reading->variables : NULL)
		if (!strpbrk(variable->string, "abcdefghijklmnopqrstuvwxyz") &&
		    *variable->string != '_')
			try_variable(&s, variable, &wanted);
	if (s.best && s.side_effects && can_be_edited(launch, edits))
		xreplace(&s.best, NULL);
	strlist_release(&wanted.words);
	strlist_release(&s.goals);
	return s.best;
}
