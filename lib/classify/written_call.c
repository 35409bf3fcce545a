#include "classify/written_call.h"

#include <stdlib.h>

#include "base/text.h"
#include "classify/prose.h"
#include "classify/schema.h"
#include "protocol/markup.h"

enum { MOST_TAGS = 4, MOST_PARAMETERS = 256, LONGEST_WORD = 128 };

enum slot_kind {
	SLOT_NAME,
	SLOT_KEY,
	SLOT_INDEX,
	SLOT_TEXT,
	SLOT_VALUE,
	SLOT_LINES,
	SLOT_JSON,
	SLOT_ARGUMENTS,
	SLOT_PARAMETERS,
	SLOT_CALL, /* a whole one, whose own slots follow */
};

static const char *const slot_names[SLOT_CALL] = {
	"$name",  "$key",  "$index",     "$text",       "$value",
	"$lines", "$json", "$arguments", "$parameters",
};

struct slot {
	enum slot_kind kind;
	struct span text;
};

/* What a failed attempt takes back. */
struct position {
	const char *at;
	size_t slot_count, call_count;
};

struct reader {
	const cJSON *grammar;
	struct position now;
	const char *end;
	struct slot *slots;
	size_t room;
	bool met_end;           /* in any attempt */
	const char *last_value; /* the furthest that any attempt began */
};

bool is_tool_name_char(char c)
{
	return is_alnum(c) || is_among(c, "_-.");
}

/* NUL at the end of the text. */
static char peek(struct reader *r)
{
	r->met_end |= r->now.at == r->end;
	return (char)(r->now.at < r->end ? *r->now.at : 0);
}

static void add_slot(struct reader *r, enum slot_kind kind, const char *start)
{
	if (r->now.slot_count == r->room) {
		r->room = 2 * r->room + 8;
		r->slots = xrealloc(r->slots, r->room * sizeof(*r->slots));
	}
	r->slots[r->now.slot_count++] =
		(struct slot){ kind, { start, (size_t)(r->now.at - start) } };
}

static bool take_word(struct reader *r)
{
	const char *start = r->now.at;

	while (r->now.at - start < LONGEST_WORD && is_tool_name_char(peek(r)))
		r->now.at++;
	return r->now.at > start;
}

static bool take_json(struct reader *r)
{
	if (!is_among(peek(r), "{[\""))
		return take_word(r);

	size_t extent = json_extent(r->now.at, (size_t)(r->end - r->now.at));

	r->met_end |= !extent;
	r->now.at += extent;
	return extent;
}

/* Nothing in such a value is escaped, so one that holds markup may have ended anywhere. */
static bool take_until(struct reader *r, const char *closer)
{
	for (; peek(r); r->now.at++) {
		struct span rest = { r->now.at, (size_t)(r->end - r->now.at) };

		if (*rest.text != '<')
			continue;
		if (span_starts(rest, closer))
			return true;
		if (markup_starting("never_in_values", rest.text, rest.len)) {
			/* It may yet turn out to be the closer. */
			r->met_end |= rest.len < strlen(closer);
			return false;
		}
	}
	return false;
}

static bool take(struct reader *r, const char *pattern);

/* Takes any white space, and then the first of a list's patterns that fits; or else nothing. */
static bool take_one_of(struct reader *r, const char *list)
{
	struct position before = r->now;

	take(r, " ");
	json_foreach(pattern, json_get(r->grammar, list))
		if (take(r, pattern->valuestring))
			return true;
	r->now = before;
	return false;
}

static void take_parameters(struct reader *r)
{
	const char *separator = json_string_or(r->grammar, "separator", "");
	struct position whole = r->now;

	for (int i = 0; i < MOST_PARAMETERS; i++) {
		if ((i && !take(r, separator)) || !take_one_of(r, "parameter"))
			break;
		whole = r->now;
	}
	r->now = whole;
}

/* Moves the pattern past the slot's name. */
static bool take_slot(struct reader *r, const char **pattern)
{
	enum slot_kind kind = SLOT_NAME;
	const char *start = r->now.at;

	while (kind < SLOT_PARAMETERS && !text_starts(*pattern, slot_names[kind]))
		kind++;
	*pattern += strlen(slot_names[kind]);
	if (kind == SLOT_PARAMETERS) {
		take_parameters(r);
		return true;
	}
	if (kind == SLOT_ARGUMENTS && peek(r) != '{')
		return false;
	if (kind >= SLOT_TEXT)
		r->last_value = MAX(r->last_value, start);

	bool taken = kind < SLOT_TEXT   ? take_word(r)
	             : kind < SLOT_JSON ? take_until(r, *pattern)
	                                : take_json(r);

	if (taken)
		add_slot(r, kind, start);
	return taken;
}

/* Takes all of the pattern, or nothing. */
static bool take(struct reader *r, const char *pattern)
{
	struct position before = r->now;
	bool fits = true;

	while (*pattern && fits) {
		if (*pattern == '$') {
			fits = take_slot(r, &pattern);
		} else if (*pattern == ' ') {
			while (is_space(peek(r)))
				r->now.at++;
			pattern++;
		} else {
			fits = peek(r) == *pattern++;
			r->now.at += fits;
		}
	}
	if (!fits)
		r->now = before;
	return fits;
}

static bool take_tags(struct reader *r, const char *list)
{
	int count = 0;

	while (count < MOST_TAGS && take_one_of(r, list))
		count++;
	return count;
}

static bool take_call(struct reader *r)
{
	struct position before = r->now;

	add_slot(r, SLOT_CALL, before.at);
	if (r->now.call_count++ == REPLY_MAX_CALLS || !take_one_of(r, "call")) {
		r->now = before;
		return false;
	}
	r->slots[before.slot_count].text.len = (size_t)(r->now.at - before.at);
	return true;
}

static bool take_list(struct reader *r)
{
	if (!take(r, " ["))
		return false;
	do {
		if (!take_call(r))
			return false;
	} while (take(r, " ,"));
	return take(r, " ]");
}

static bool take_run(struct reader *r, enum placement placement)
{
	bool is_json = json_true(r->grammar, "is_json");
	struct position whole = r->now;

	for (;;) {
		/* JSON in the middle of a line, with no tag before it, is only data. */
		if (!take_tags(r, "before") && is_json && placement == PLACED_MID_LINE &&
		    !whole.call_count)
			break;
		if (!take_call(r) && !(is_json && take_list(r)))
			break;
		take_tags(r, "after");
		whole = r->now;
	}
	r->now = whole;
	return whole.call_count;
}

static bool take_fenced_run(struct reader *r)
{
	struct position before = r->now;

	if (json_true(r->grammar, "is_json") && (take(r, "```json ") || take(r, "``` ")) &&
	    peek(r) != '<' && take_run(r, PLACED_FIRST) && take(r, " ```"))
		return true;
	r->now = before;
	return false;
}

struct written_calls written_calls_read(struct span text, enum placement placement)
{
	struct reader r = { .now = { text.text },
		            .end = text.text + text.len,
		            .last_value = text.text };

	json_foreach(grammar, markup_list("grammars")) {
		r.grammar = grammar;
		if (take_run(&r, placement) || (placement == PLACED_FIRST && take_fenced_run(&r)))
			break;
	}
	return (struct written_calls){
		.length = (size_t)(r.now.at - text.text),
		.count = r.now.call_count,
		.is_open = r.met_end || text_is_blank(r.now.at, (size_t)(r.end - r.now.at)),
		.is_broken = r.last_value > r.now.at,
		.slots = r.slots,
		.slot_count = r.now.slot_count,
	};
}

void written_calls_release(struct written_calls *calls)
{
	free(calls->slots);
	*calls = (struct written_calls){ 0 };
}

static const struct slot *call_slot(const struct written_calls *calls, size_t number)
{
	const struct slot *slot = calls->slots;

	while (slot->kind != SLOT_CALL || number--)
		slot++;
	return slot;
}

struct span written_call_text(const struct written_calls *calls, size_t number)
{
	return span_trim(call_slot(calls, number)->text);
}

struct span written_call_name(const struct written_calls *calls, size_t number)
{
	const struct slot *slot = call_slot(calls, number);

	while (slot->kind != SLOT_NAME)
		slot++;
	return slot->text;
}

struct span written_value_unwrap(struct span value)
{
	if (span_starts(value, "\n"))
		value = span_from(value, value.text + 1);
	value.len -= span_ends(value, "\n");
	return value;
}

/* Qwen3.5's template writes scalars as Python prints them. */
static cJSON *parse_value(const char *text)
{
	const char *json = text_equal(text, "True")    ? "true"
	                   : text_equal(text, "False") ? "false"
	                   : text_equal(text, "None")  ? "null"
	                                               : text;

	return json_parse(json, strlen(json), JSON_STRICT, NULL);
}

static cJSON *new_string(struct span text)
{
	char *copy = xstrndup(text.text, text.len);
	cJSON *string = json_new_string(copy);

	free(copy);
	return string;
}

cJSON *written_value(struct span value, const cJSON *schema, const char *key, bool *is_sure)
{
	const cJSON *own = json_get(json_get(schema, "properties"), key);
	const cJSON *part = own ? own : json_get(schema, "additionalProperties");
	cJSON *string = new_string(value), *parsed = parse_value(string->valuestring);
	bool is_string = !parsed || cJSON_IsFalse(part) || schema_part_allows(schema, part, string);

	*is_sure = is_string ? !parsed || cJSON_IsString(parsed) ||
	                               !schema_part_allows(schema, part, parsed)
	                     : !cJSON_IsString(parsed);
	cJSON_Delete(is_string ? parsed : string);
	return is_string ? string : parsed;
}

static cJSON *slot_value(const struct slot *slot, const cJSON *schema, const char *key)
{
	if (slot->kind == SLOT_TEXT)
		return new_string(slot->text);
	if (slot->kind >= SLOT_JSON)
		return json_parse(slot->text.text, slot->text.len, JSON_STRICT, NULL);

	bool is_sure;
	cJSON *value = written_value(slot->kind == SLOT_LINES ? written_value_unwrap(slot->text)
	                                                      : slot->text,
	                             schema, key, &is_sure);

	if (is_sure)
		return value;
	cJSON_Delete(value);
	return NULL;
}

/* Of two values for one key, some parsers take the first and some the last. */
static bool repeats_a_key(const cJSON *node)
{
	struct strlist keys = { 0 };
	bool repeats = false;

	json_foreach(child, node) {
		repeats = repeats || repeats_a_key(child);
		if (cJSON_IsObject(node))
			strlist_add(&keys, child->string);
	}
	strlist_sort(&keys);
	for (size_t i = 1; i < keys.count; i++)
		repeats |= text_equal(keys.items[i - 1], keys.items[i]);
	strlist_release(&keys);
	return repeats;
}

/* The key's value is in the next slot. */
static bool add_parameter(cJSON *arguments, const struct slot *key, const cJSON *schema)
{
	char *name = xstrndup(key->text.text, key->text.len);
	cJSON *value = json_get(arguments, name) ? NULL : slot_value(key + 1, schema, name);

	if (value)
		json_set(arguments, name, value);
	free(name);
	return value;
}

cJSON *written_call_arguments(const struct written_calls *calls, size_t number, const cJSON *schema)
{
	const struct slot *slot = call_slot(calls, number), *end = calls->slots + calls->slot_count;
	cJSON *arguments = json_new_object();
	bool is_exact = true;

	while (is_exact && ++slot < end && slot->kind != SLOT_CALL) {
		if (slot->kind == SLOT_KEY) {
			is_exact = add_parameter(arguments, slot, schema);
		} else if (slot->kind == SLOT_ARGUMENTS) {
			cJSON_Delete(arguments);
			is_exact = (arguments = slot_value(slot, schema, NULL)) != NULL;
		}
	}
	if (is_exact && !repeats_a_key(arguments))
		return arguments;
	cJSON_Delete(arguments);
	return NULL;
}
