#include "config/rewrite.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"
#include "config/server_command.h"
#include "input/bash_source.h"

enum { MOST_TRIES = 64, MOST_SCRIPTS = 3 };

struct rewriter {
	struct launch_config *launch;
	const struct args_change *change;
	bool appends;
	struct strlist goals; /* the signature of each start, after the change */
	char *now;            /* those of all starts, as they are */
	bool is_done;
};

char *args_signature(const struct args *args)
{
	struct strlist lines = { 0 };
	struct buf signature = { 0 };

	args_lines(args, &lines);
	strlist_sort(&lines);
	for (size_t i = 0; i < lines.count; i++)
		if (!i || !text_equal(lines.items[i], lines.items[i - 1]))
			buf_addf(&signature, "%s\n", lines.items[i]);
	strlist_release(&lines);
	return buf_detach(&signature);
}

static char *signature_after(const struct rewriter *r, const struct strlist *words)
{
	struct args args = { r->launch->dialect };

	strlist_extend(&args.words, words);
	r->change->make(&args, r->change->arg);

	char *signature = args_signature(&args);

	strlist_release(&args.words);
	return signature;
}

/* Takes the launch as the new one if it differs from the old, and only on the way to the goals. */
static bool take_if_closer(struct rewriter *r, struct launch_config *tried)
{
	const struct reading *reading = launch_reading(tried);
	bool is_right = reading->is_as_typed == launch_reading(r->launch)->is_as_typed,
	     is_done = true;
	struct buf all = { 0 };

	for (size_t i = 0; i < reading->count; i++) {
		char *is = args_signature(
			&(struct args){ r->launch->dialect, reading->starts[i].args });
		char *will_be = signature_after(r, &reading->starts[i].args);

		is_right &= strlist_has(&r->goals, will_be);
		is_done &= text_equal(is, will_be);
		buf_addf(&all, "%s\n", is);
		free(is);
		free(will_be);
	}

	bool is_closer = is_right && !text_equal(r->now, all.data);

	if (is_closer) {
		launch_config_release(r->launch);
		*r->launch = *tried;
		r->is_done = is_done;
		xreplace(&r->now, all.data);
	} else {
		launch_config_release(tried);
	}
	buf_release(&all);
	return is_closer;
}

static bool starts_with(const struct strlist *words, const struct strlist *first)
{
	bool does = words->count >= first->count;

	for (size_t i = 0; does && i < first->count; i++)
		does = text_equal(words->items[i], first->items[i]);
	return does;
}

static bool change_list(struct word_list *list, const void *arg)
{
	const struct rewriter *r = arg;
	struct strlist old = { list->words.items + list->args, list->words.count - list->args };
	struct args args = { r->launch->dialect };

	strlist_extend(&args.words, &old);
	r->change->make(&args, r->change->arg);

	bool keeps_all = starts_with(&args.words, &old);
	bool changes = r->appends ? keeps_all && args.words.count > old.count && list->starts_server
	                          : !keeps_all;

	while (changes && list->words.count > list->args)
		free(list->words.items[--list->words.count]);
	if (changes)
		strlist_extend(&list->words, &args.words);
	strlist_release(&args.words);
	return changes;
}

static void try_lists(struct rewriter *r, bool appends)
{
	r->appends = appends;
	for (size_t tries = 0, skip = 0; !r->is_done && tries < MOST_TRIES; tries++) {
		char *text = word_list_edit(r->launch->command, skip, change_list, r);
		struct launch_config tried;

		if (!text)
			return;
		launch_config_copy(&tried, r->launch);
		xtake(&tried.command, text);
		skip += !take_if_closer(r, &tried);
	}
}

/* Such as EXTRA_ARGS, in a unit's or a service's environment. */
static void try_variables(struct rewriter *r)
{
	cJSON *variables = json_copy(launch_reading(r->launch)->variables);

	r->appends = false;
	json_foreach(variable, variables) {
		char *value = !r->is_done && text_starts(variable->valuestring, "-")
		                      ? word_list_edit(variable->valuestring, 0, change_list, r)
		                      : NULL;
		struct launch_config tried;

		if (!value)
			continue;
		launch_config_copy(&tried, r->launch);
		/* An empty value would bring back a default. */
		rewrite_variable(&tried, variable->string, *value ? value : " ");
		take_if_closer(r, &tried);
		free(value);
	}
	cJSON_Delete(variables);
}

static bool call_by_text(struct word_list *list, const void *arg)
{
	const struct server_start *start = arg;
	struct strlist words = { 0 };
	bool found = false;

	for (size_t i = 0; i < list->words.count; i++) {
		const char *word = list->words.items[i];

		if (!found && text_equal(path_base(word), path_base(start->script_name))) {
			size_t shell = i;

			while (shell && *list->words.items[shell - 1] == '-')
				shell--;
			if (!shell || !is_shell(list->words.items[shell - 1]))
				strlist_add(&words, start->script_shell);
			strlist_add(&words, "-c");
			strlist_take(&words, bash_source_as_zero(start->script_text));
			found = true;
		}
		strlist_add(&words, word);
	}
	strlist_release(&list->words);
	list->words = words;
	return found;
}

static bool same_start(const struct server_start *a, const struct server_start *b,
                       const struct dialect *dialect)
{
	char *first = args_signature(&(struct args){ dialect, a->args });
	char *second = args_signature(&(struct args){ dialect, b->args });
	bool same = text_equal(first, second);

	free(first);
	free(second);
	return same;
}

/* A trial only reads the user's files, so a script's text takes the place of its name. */
static bool bring_script_in(struct launch_config *launch)
{
	const struct server_start *start = launch_reading(launch)->starts;

	for (size_t skip = 0; start->script_name && !launch->drafts && skip < MOST_TRIES; skip++) {
		char *text = word_list_edit(launch->command, skip, call_by_text, start);
		struct launch_config tried;

		if (!text)
			break;
		launch_config_copy(&tried, launch);
		xtake(&tried.command, text);

		const struct server_start *now = launch_reading(&tried)->starts;

		if (!text_equal(now->script_name, start->script_name) &&
		    same_start(now, start, launch->dialect)) {
			launch_config_release(launch);
			*launch = tried;
			return true;
		}
		launch_config_release(&tried);
	}
	return false;
}

/* Keeps the changed launch if it is done. */
static bool finish(struct launch_config *launch, struct launch_config *changed, bool is_done)
{
	launch_config_release(is_done ? launch : changed);
	if (is_done)
		*launch = *changed;
	return is_done;
}

bool rewrite_args(struct launch_config *launch, const struct args_change *change)
{
	const struct reading *reading = launch_reading(launch);
	struct launch_config changed, same;
	struct rewriter r = { &changed, change };

	launch_config_copy(&changed, launch);
	launch_config_copy(&same, launch);
	for (size_t i = 0; i < reading->count; i++)
		strlist_take(&r.goals, signature_after(&r, &reading->starts[i].args));
	take_if_closer(&r, &same);
	for (int i = 0; !r.is_done && (!i || (i <= MOST_SCRIPTS && bring_script_in(&changed)));
	     i++) {
		struct launch_config before;
		char *was = NULL;

		try_lists(&r, false);
		try_variables(&r);
		xreplace(&was, r.now);
		launch_config_copy(&before, &changed);
		try_lists(&r, true);
		/* What was appended is no use beside an old value that could not be reached. */
		if (finish(&changed, &before, !r.is_done))
			xreplace(&r.now, was);
		free(was);
	}
	strlist_release(&r.goals);
	free(r.now);
	return finish(launch, &changed, r.is_done);
}

bool rewrite_words(struct launch_config *launch, word_list_change *change,
                   bool (*holds)(const struct launch_config *launch, const void *arg),
                   const void *arg)
{
	struct launch_config changed;
	int scripts = 0;

	launch_config_copy(&changed, launch);
	for (int tries = 0; tries < MOST_TRIES && !holds(&changed, arg); tries++) {
		char *text = word_list_edit(changed.command, 0, change, arg);

		if (text)
			xtake(&changed.command, text);
		else if (++scripts > MOST_SCRIPTS || !bring_script_in(&changed))
			break;
	}
	return finish(launch, &changed, holds(&changed, arg));
}

/* Do the script, if it uses the variable, and the server, if it gets it, find that value? */
static bool arrives(const struct launch_config *launch, const char *name, const char *value)
{
	const struct reading *reading = launch_reading(launch);
	const cJSON *used = json_get(reading->variables, name);
	const char *given = json_string(reading->starts->env, name);

	if (given)
		return text_equal(given, value);
	return !value || !used || text_equal(text_or(used->valuestring, ""), value);
}

static bool try_text(struct launch_config *launch, char *text, const char *name, const char *value)
{
	xtake(&launch->command, text);
	return arrives(launch, name, value);
}

/* The assignment that is there may be in another branch, or come before a file of variables. */
static bool try_places(struct launch_config *launch, const char *name, const char *value)
{
	char *old = xstrdup(launch->command);
	bool is_done =
		try_text(launch, command_with_env(old, name, value), name, value) ||
		(value &&
	         (try_text(launch, command_with_export(old, name, value, true), name, value) ||
	          try_text(launch, command_with_export(old, name, value, false), name, value)));

	if (!is_done)
		xreplace(&launch->command, old);
	free(old);
	return is_done;
}

/* Or it may be in a script that is called. */
static void assign_in_text(struct launch_config *launch, const char *name, const char *value)
{
	struct launch_config changed;

	launch_config_copy(&changed, launch);

	bool is_done = try_places(&changed, name, value);

	for (int i = 0; !is_done && i < MOST_SCRIPTS && bring_script_in(&changed); i++)
		is_done = try_places(&changed, name, value);
	if (!finish(launch, &changed, is_done))
		xtake(&launch->command, command_with_env(launch->command, name, value));
}

void rewrite_variable(struct launch_config *launch, const char *name, const char *value)
{
	bool is_assigned = command_assigns(launch->command, name, !value);

	json_set_string(launch->env, name, value);
	if (launch_config_has_own_env(launch) && !is_assigned) {
		const struct reading *reading = launch_reading(launch);

		/* A unit's variables do not pass into a container that it runs. */
		if (!reading->starts->run_options.count || json_get(reading->variables, name))
			return;
	}
	assign_in_text(launch, name, value);
}
