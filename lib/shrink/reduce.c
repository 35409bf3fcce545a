#include "shrink/reduce.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/request.h"
#include "scenario/generate.h"

enum {
	SHORTEST_PIECE = 160,
	MOST_PIECES = 32, /* in one round; the next cuts what is left more finely */
	STUB_BYTES = 24,
};

size_t request_bytes(const cJSON *request)
{
	char *text = json_text(request);
	size_t bytes = strlen(text);

	free(text);
	return bytes;
}

static bool is_result(const cJSON *message)
{
	return message_is(message, "tool") || message_is(message, "function");
}

/* Messages. A part is one message, together with any tool results that follow it. */

struct part {
	const cJSON *first;
	size_t messages;
	bool keep;
};

static size_t list_parts(const cJSON *request, struct part **parts)
{
	size_t count = 0;

	*parts = NULL;
	json_foreach(message, json_array(request, "messages")) {
		if (count && is_result(message))
			(*parts)[count - 1].messages++;
		else
			*PUSH(*parts, count) = (struct part){ message, 1 };
	}
	return count;
}

static size_t count_messages(const cJSON *request)
{
	struct part *parts;
	size_t count = list_parts(request, &parts);

	free(parts);
	return count;
}

static bool is_system(const struct part *part)
{
	return message_is(part->first, "system") || message_is(part->first, "developer");
}

/* Brings back the nearest user message from a place on, in one direction, if there is one. */
static bool keep_user(struct part *parts, size_t count, size_t from, bool backwards)
{
	for (size_t i = from; i < count; i += backwards ? SIZE_MAX : 1) {
		if (message_is(parts[i].first, "user")) {
			parts[i].keep = true;
			return true;
		}
	}
	return false;
}

/* Templates want a user to speak first, and something for the model to answer last. */
static void make_valid(struct part *parts, size_t count)
{
	size_t first = 0, last = count - 1;

	while (first < last && (!parts[first].keep || is_system(&parts[first])))
		first++;
	if (!keep_user(parts, count, first, true))
		keep_user(parts, count, first, false);
	while (last > 0 && !parts[last].keep)
		last--;
	if (parts[last].keep && parts[last].messages > 1)
		return;
	if (!keep_user(parts, count, last, false))
		parts[count - 1].keep = true;
}

static cJSON *cut_messages(const cJSON *request, const bool *keep)
{
	cJSON *smaller = json_copy(request),
	      *messages = json_set(smaller, "messages", json_new_array());
	struct part *parts;
	size_t count = list_parts(request, &parts);

	for (size_t i = 0; i < count; i++)
		parts[i].keep = keep && keep[i];
	if (count)
		make_valid(parts, count);
	for (size_t i = 0; i < count; i++) {
		const cJSON *message = parts[i].first;

		for (size_t k = 0; parts[i].keep && k < parts[i].messages;
		     k++, message = message->next)
			json_push(messages, json_copy(message));
	}
	free(parts);
	return smaller;
}

cJSON *reduce_to_last_turn(const cJSON *request)
{
	return cut_messages(request, NULL);
}

/* Lists within a message, of which one item always stays: its calls, and its parts of content. */

static size_t count_items(const cJSON *request, const char *key)
{
	size_t count = 0;

	json_foreach(message, json_array(request, "messages")) {
		int items = cJSON_GetArraySize(json_array(message, key));

		count += items > 1 ? (size_t)items : 0;
	}
	return count;
}

/* False if the call has no result that can be told from the others, and so must stay. */
static bool remove_result(cJSON *messages, const cJSON *message, const cJSON *call)
{
	const char *id = json_string(call, "id");

	for (cJSON *result = message->next; id && is_result(result); result = result->next) {
		if (text_equal(json_string(result, "tool_call_id"), id)) {
			cJSON_Delete(cJSON_DetachItemViaPointer(messages, result));
			return true;
		}
	}
	return false;
}

static cJSON *cut_items(const cJSON *request, const bool *keep, const char *key)
{
	cJSON *smaller = json_copy(request), *messages = json_array(smaller, "messages");
	bool are_calls = text_equal(key, "tool_calls");

	json_foreach(message, messages) {
		cJSON *items = json_array(message, key);

		if (cJSON_GetArraySize(items) < 2)
			continue;
		for (cJSON *item = items->child, *next; item; item = next) {
			next = item->next;
			if (*keep++ || (item == items->child && !next))
				continue;
			if (!are_calls || remove_result(messages, message, item))
				cJSON_Delete(cJSON_DetachItemViaPointer(items, item));
		}
	}
	return smaller;
}

static size_t count_calls(const cJSON *request)
{
	return count_items(request, "tool_calls");
}

static cJSON *cut_calls(const cJSON *request, const bool *keep)
{
	return cut_items(request, keep, "tool_calls");
}

static size_t count_content(const cJSON *request)
{
	return count_items(request, "content");
}

static cJSON *cut_content(const cJSON *request, const bool *keep)
{
	return cut_items(request, keep, "content");
}

/* Tools. */

void reduce_remove_tools(cJSON *request)
{
	json_remove(request, "tools");
	json_remove(request, "tool_choice");
	json_remove(request, "parallel_tool_calls");
}

static size_t count_tools(const cJSON *request)
{
	return (size_t)cJSON_GetArraySize(json_array(request, "tools"));
}

static cJSON *cut_tools(const cJSON *request, const bool *keep)
{
	cJSON *smaller = json_copy(request), *tools = json_set(smaller, "tools", json_new_array());
	const char *demanded = tool_name(json_get(request, "tool_choice"));

	json_foreach(tool, json_array(request, "tools"))
		if (*keep++ || (*demanded && text_equal(tool_name(tool), demanded)))
			json_push(tools, json_copy(tool));
	/* Servers refuse an empty list. */
	if (!tools->child)
		reduce_remove_tools(smaller);
	return smaller;
}

/* Earlier reasoning. */

static bool has_reasoning(const cJSON *message)
{
	return *json_string_or(message, "reasoning", "") ||
	       *json_string_or(message, "reasoning_content", "");
}

static size_t count_reasoning(const cJSON *request)
{
	size_t count = 0;

	json_foreach(message, json_array(request, "messages"))
		count += has_reasoning(message);
	return count;
}

static cJSON *cut_reasoning(const cJSON *request, const bool *keep)
{
	cJSON *smaller = json_copy(request);

	json_foreach(message, json_array(smaller, "messages")) {
		if (has_reasoning(message) && !*keep++) {
			json_remove(message, "reasoning");
			json_remove(message, "reasoning_content");
		}
	}
	return smaller;
}

/* Text. Each long string is cut into pieces, which are numbered through the whole request. */

struct pieces {
	size_t bytes, count;
	const bool *keep; /* NULL just to count them */
};

/* A piece ends at a line's end if one is near, or else at a word's. */
static size_t piece_length(const char *text, size_t left, size_t wanted)
{
	if (left < wanted + wanted / 2)
		return left;
	for (const char *stop = "\n "; *stop; stop++) {
		const char *end = memchr(text + wanted, *stop, wanted / 2);

		if (end)
			return (size_t)(end - text) + 1;
	}
	return utf8_floor(text, wanted);
}

static void cut_string(struct pieces *pieces, cJSON *node)
{
	const char *text = node->valuestring;
	size_t total = strlen(text);
	struct buf kept = { 0 };

	if (total < SHORTEST_PIECE)
		return;
	for (size_t at = 0, len; at < total; at += len, pieces->count++) {
		len = piece_length(text + at, total - at, pieces->bytes);
		if (pieces->keep && pieces->keep[pieces->count])
			buf_add(&kept, text + at, len);
	}
	/* Some templates refuse an empty message. */
	if (!kept.len)
		buf_add(&kept, text, utf8_floor(text, STUB_BYTES));
	free(node->valuestring);
	node->valuestring = buf_detach(&kept);
}

static void cut_strings(struct pieces *pieces, cJSON *node, bool in_arguments);

/* Arguments must stay JSON, so it is the strings inside them that are cut. */
static void cut_arguments(struct pieces *pieces, cJSON *node)
{
	cJSON *arguments =
		json_parse(node->valuestring, strlen(node->valuestring), JSON_STRICT, NULL);
	cJSON *before = json_copy(arguments);

	cut_strings(pieces, arguments, true);
	if (arguments && !json_equal(arguments, before)) {
		free(node->valuestring);
		node->valuestring = json_text(arguments);
	}
	cJSON_Delete(arguments);
	cJSON_Delete(before);
}

static void cut_strings(struct pieces *pieces, cJSON *node, bool in_arguments)
{
	static const char prose[] = "content text reasoning reasoning_content description";

	json_foreach(child, node) {
		const char *key = child->string ? child->string : "";
		bool is_arguments = text_equal(key, "arguments");

		if (!cJSON_IsString(child))
			cut_strings(pieces, child, in_arguments || is_arguments);
		else if (in_arguments || text_is_one_of(key, prose))
			cut_string(pieces, child);
		else if (is_arguments)
			cut_arguments(pieces, child);
	}
}

static cJSON *cut_text_counting(const cJSON *request, const bool *keep, size_t *count)
{
	struct pieces pieces = { MAX(SHORTEST_PIECE, request_prompt_bytes(request) / MOST_PIECES),
		                 .keep = keep };
	cJSON *smaller = json_copy(request);

	cut_strings(&pieces, json_get(smaller, "messages"), false);
	cut_strings(&pieces, json_get(smaller, "tools"), false);
	*count = pieces.count;
	return smaller;
}

static size_t count_text(const cJSON *request)
{
	size_t count;

	cJSON_Delete(cut_text_counting(request, NULL, &count));
	return count;
}

static cJSON *cut_text(const cJSON *request, const bool *keep)
{
	size_t count;

	return cut_text_counting(request, keep, &count);
}

const struct reducer reducers[] = {
	{ "cutting messages", count_messages, cut_messages },
	{ "cutting calls", count_calls, cut_calls },
	{ "cutting tools", count_tools, cut_tools },
	{ "cutting parts of messages", count_content, cut_content },
	{ "cutting reasoning", count_reasoning, cut_reasoning },
	{ "cutting text", count_text, cut_text },
	{ NULL },
};

cJSON *reduce_to_filler(const cJSON *request, size_t bytes)
{
	cJSON *neutral = json_copy(request);
	char *code = generate_sample(bytes, 1);
	char *text =
		xasprintf("%.*s\n\nSay in one sentence what this code does.", (int)bytes, code);

	json_push(json_set(neutral, "messages", json_new_array()), message_new("user", text));
	reduce_remove_tools(neutral);
	free(text);
	free(code);
	return neutral;
}
