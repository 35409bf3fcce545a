#include "diagnose/reduce.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "chat/request.h"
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
		if (count && (message_is(message, "tool") || message_is(message, "function")))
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

/* Brings back the nearest user message from a place on, in one direction. */
static void keep_user(struct part *parts, size_t count, size_t from, bool backwards)
{
	for (size_t i = from; i < count; i += backwards ? SIZE_MAX : 1) {
		if (message_is(parts[i].first, "user")) {
			parts[i].keep = true;
			return;
		}
	}
}

/* Templates want a user to speak first, and something for the model to answer last. */
static void make_valid(struct part *parts, size_t count)
{
	size_t first = 0, last = count - 1;

	while (first < count && (!parts[first].keep || is_system(&parts[first])))
		first++;
	keep_user(parts, count, MIN(first, count - 1), true);
	while (last > 0 && !parts[last].keep)
		last--;
	if (parts[last].messages > 1 || message_is(parts[last].first, "user"))
		return;
	parts[count - 1].keep = true;
}

static cJSON *cut_messages(const cJSON *request, const bool *keep)
{
	cJSON *smaller = json_copy(request),
	      *messages = json_set(smaller, "messages", json_new_array());
	struct part *parts;
	size_t count = list_parts(request, &parts);

	for (size_t i = 0; i < count; i++)
		parts[i].keep = keep[i];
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

/* Tools. */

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
	/* Servers refuse an empty list, and these fields without one. */
	if (!tools->child) {
		json_remove(smaller, "tools");
		json_remove(smaller, "tool_choice");
		json_remove(smaller, "parallel_tool_calls");
	}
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

/* Text. A visitor returns a replacement, or NULL to leave the text alone. */

struct visitor {
	char *(*visit)(struct visitor *v, const char *text);
	size_t piece_bytes, count;
	const bool *keep;
	double scale;
};

static void visit_texts(struct visitor *v, cJSON *node, bool is_argument);

/* Arguments must stay JSON, so it is the strings inside them that are visited. */
static void visit_arguments(struct visitor *v, cJSON *node)
{
	cJSON *arguments =
		json_parse(node->valuestring, strlen(node->valuestring), JSON_STRICT, NULL);
	cJSON *before = json_copy(arguments);

	visit_texts(v, arguments, true);
	if (arguments && !json_equal(arguments, before)) {
		free(node->valuestring);
		node->valuestring = json_text(arguments);
	}
	cJSON_Delete(arguments);
	cJSON_Delete(before);
}

static void visit_texts(struct visitor *v, cJSON *node, bool is_argument)
{
	json_foreach(child, node) {
		char *replacement = NULL;

		if (!cJSON_IsString(child))
			visit_texts(v, child, is_argument);
		else if (is_argument ||
		         text_is_one_of(child->string,
		                        "content text reasoning reasoning_content description"))
			replacement = v->visit(v, child->valuestring);
		else if (text_equal(child->string, "arguments"))
			visit_arguments(v, child);
		if (replacement) {
			free(child->valuestring);
			child->valuestring = replacement;
		}
	}
}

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

static char *cut_pieces(struct visitor *v, const char *text)
{
	size_t total = strlen(text);
	struct buf kept = { 0 };

	if (total < SHORTEST_PIECE)
		return NULL;
	for (size_t at = 0, len; at < total; at += len, v->count++) {
		len = piece_length(text + at, total - at, v->piece_bytes);
		if (v->keep && v->keep[v->count])
			buf_add(&kept, text + at, len);
	}
	/* Some templates refuse an empty message. */
	if (!kept.len)
		buf_add(&kept, text, utf8_floor(text, STUB_BYTES));
	return buf_detach(&kept);
}

static cJSON *cut_text_counting(const cJSON *request, const bool *keep, size_t *count)
{
	struct visitor v = { cut_pieces, MAX(SHORTEST_PIECE, request_bytes(request) / MOST_PIECES),
		             .keep = keep };
	cJSON *smaller = json_copy(request);

	visit_texts(&v, json_get(smaller, "messages"), false);
	visit_texts(&v, json_get(smaller, "tools"), false);
	*count = v.count;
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

const struct cutter cutters[] = {
	{ "messages", count_messages, cut_messages },
	{ "tools", count_tools, cut_tools },
	{ "reasoning", count_reasoning, cut_reasoning },
	{ "text", count_text, cut_text },
	{ NULL },
};

static char *replace_with_filler(struct visitor *v, const char *text)
{
	size_t len = MAX((size_t)((double)strlen(text) * v->scale), MIN(strlen(text), 3));
	char *filler = generate_sample(len, ++v->count);

	filler[len] = '\0';
	return filler;
}

cJSON *reduce_to_filler(const cJSON *request, double scale)
{
	cJSON *neutral = json_copy(request);

	visit_texts(&(struct visitor){ replace_with_filler, .scale = scale },
	            json_get(neutral, "messages"), false);
	return neutral;
}
