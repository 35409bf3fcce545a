#include "patch/outcome.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "config/reading.h"

bool part_is_rival(const struct part *a, const struct part *b)
{
	return a->kind == b->kind && text_equal(a->name, b->name) && text_equal(a->key, b->key);
}

static struct part *find(const struct outcome *outcome, const struct part *part)
{
	for (size_t i = 0; i < outcome->count; i++)
		if (part_is_rival(&outcome->parts[i], part) &&
		    text_equal(outcome->parts[i].value, part->value))
			return &outcome->parts[i];
	return NULL;
}

/* Copies a part whose texts are borrowed. */
static void add(struct outcome *outcome, struct part given)
{
	struct part *part = find(outcome, &given);

	if (!part) {
		part = PUSH(outcome->parts, outcome->count);
		*part = (struct part){ given.kind, xstrdup(given.name), xstrdup(given.value),
			               xstrdup(given.key) };
		strlist_extend(&part->words, &given.words);
	}
	part->starts += part->last_start != outcome->starts;
	part->last_start = outcome->starts;
}

static void add_other(struct outcome *outcome, const char *name, const char *value)
{
	if (value)
		add(outcome, (struct part){ PART_OTHER, (char *)name, (char *)value, "" });
}

static void add_json(struct outcome *outcome, char *name, const cJSON *json)
{
	char *words[] = { name, json_text(json) };
	struct part part = { PART_OPTION, name, "{}", "", { words, ARRAY_LEN(words) } };

	add(outcome, part);
	json_foreach(member, json) {
		part.key = member->string;
		part.value = json_text(member);
		add(outcome, part);
		free(part.value);
	}
	free(words[1]);
}

static void add_args(struct outcome *outcome, const struct args *args)
{
	int positional = 0;

	for (struct arg arg = { 0 }; args_next(args, &arg);) {
		struct strlist words = { args->words.items + arg.start, arg.count };
		struct strlist values = { words.items + 1, words.count - 1 };
		char *name = arg.value ? args_usual_name(args->dialect, arg.word)
		                       : xasprintf("(as argument %d)", ++positional);
		char *value = values.count ? strlist_join(&values, " ") : xstrdup(arg.value);
		cJSON *json = arg.value ? args_get_json(args, name) : NULL;

		if (!arg.value)
			add_other(outcome, name, arg.word);
		else if (json)
			add_json(outcome, name, json);
		else
			add(outcome, (struct part){ PART_OPTION, name, value, "", words });
		cJSON_Delete(json);
		free(value);
		free(name);
	}
}

static const char *option_for(const struct dialect *dialect, const char *variable)
{
	json_foreach(option, dialect_get(dialect, "launch.options"))
		if (data_has(json_get(option, "variables"), variable))
			return option->string;
	return NULL;
}

static void add_start(struct outcome *outcome, const struct launch_config *launch,
                      const struct server_start *start, const struct strlist *ignored)
{
	struct launch_config one = *launch;

	one.seen = start->args;
	one.seen_in = "one way in which it may go";

	struct args args = launch_config_all_args(&one);

	outcome->starts++;
	for (size_t i = 0; i < args.words.count; i++)
		quote_argument(&outcome->written, args.words.items[i]);
	json_foreach(variable, start->env) {
		const char *option = option_for(launch->dialect, variable->string);

		if (!cJSON_IsString(variable) || strlist_has(ignored, variable->string))
			continue;
		quote_argument(&outcome->written, variable->string);
		if (!option) {
			add(outcome, (struct part){ PART_VARIABLE, variable->string,
			                            variable->valuestring, "" });
		} else if (!args_get(&args, option)) {
			strlist_addf(&args.words, "%s=%s", option, variable->valuestring);
		}
	}
	add_args(outcome, &args);
	add_other(outcome, "the program", start->program);
	add_other(outcome, "the folder", start->folder);
	add_other(outcome, "the image", start->image);
	for (size_t i = 0; i < start->mounts.count; i++)
		add_other(outcome, PART_VOLUME, start->mounts.items[i]);
	for (size_t i = 0; i < start->patches.count; i++)
		add_other(outcome, PART_COMMAND, start->patches.items[i]);
	strlist_release(&args.words);
}

struct outcome outcome_of(const struct launch_config *launch, const struct strlist *ignored)
{
	const struct reading *reading = launch_reading(launch);
	struct outcome outcome = { 0 };

	for (size_t i = 0; i < reading->count; i++)
		add_start(&outcome, launch, &reading->starts[i], ignored);
	return outcome;
}

void outcome_release(struct outcome *outcome)
{
	for (size_t i = 0; i < outcome->count; i++) {
		free(outcome->parts[i].name);
		free(outcome->parts[i].value);
		free(outcome->parts[i].key);
		strlist_release(&outcome->parts[i].words);
	}
	free(outcome->parts);
	buf_release(&outcome->written);
	*outcome = (struct outcome){ 0 };
}

enum presence outcome_has(const struct outcome *outcome, const struct part *part)
{
	const struct part *own = find(outcome, part);

	return !own                            ? PRESENT_NEVER
	       : own->starts < outcome->starts ? PRESENT_SOMETIMES
	                                       : PRESENT_ALWAYS;
}

bool outcome_equal(const struct outcome *a, const struct outcome *b)
{
	bool equal = a->count == b->count;

	for (size_t i = 0; equal && i < a->count; i++)
		equal = outcome_has(a, &a->parts[i]) == outcome_has(b, &a->parts[i]);
	return equal;
}

char *part_as_typed(const struct part *part)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < part->words.count; i++)
		quote_argument(&text, part->words.items[i]);
	if (part->kind != PART_OPTION) {
		buf_addf(&text, "%s%c", part->name, part->kind == PART_VARIABLE ? '=' : ' ');
		quote_shell(&text, part->value);
	}
	return buf_detach(&text);
}
