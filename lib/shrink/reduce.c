#include "shrink/reduce.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/protocol.h"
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
	enum role role;
	size_t messages;
	bool keep;
};

static size_t list_parts(const cJSON *request, struct part **parts)
{
	struct request_view view = request_view(request);
	size_t count = 0;

	*parts = NULL;
	message_foreach(m, &view) {
		if (count && m.role == ROLE_TOOL)
			(*parts)[count - 1].messages++;
		else
			*PUSH(*parts, count) = (struct part){ m.role, 1 };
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

/* Brings back the nearest user message from a place on, in one direction, if there is one. */
static bool keep_user(struct part *parts, size_t count, size_t from, bool backwards)
{
	for (size_t i = from; i < count; i += backwards ? SIZE_MAX : 1) {
		if (parts[i].role == ROLE_USER) {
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

	while (first < last && (!parts[first].keep || parts[first].role == ROLE_SYSTEM))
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
	cJSON *smaller = json_copy(request), *history = request_view(smaller).history;
	cJSON *message = json_first(history);
	struct part *parts;
	size_t count = list_parts(request, &parts);

	for (size_t i = 0; i < count; i++)
		parts[i].keep = keep && keep[i];
	if (count)
		make_valid(parts, count);
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < parts[i].messages; k++) {
			cJSON *next = message->next;

			if (!parts[i].keep)
				json_delete(history, message);
			message = next;
		}
	}
	free(parts);
	return smaller;
}

cJSON *reduce_to_last_turn(const cJSON *request)
{
	return cut_messages(request, NULL);
}

/* Lists within a message, of which one item always stays: its calls, and its parts of content. */

static size_t count_items(const cJSON *request, bool are_calls)
{
	struct request_view view = request_view(request);
	size_t count = 0;

	message_foreach(m, &view) {
		int items = cJSON_GetArraySize(are_calls ? m.calls : m.parts);

		count += items > 1 ? (size_t)items : 0;
	}
	return count;
}

/* False if the call has no result that can be told from the others, and so must stay. */
static bool remove_result(const struct request_view *view, const struct message *caller,
                          const cJSON *call)
{
	const char *id = view->protocol->call(call).id;

	for (struct message m = message_after(view, caller); m.role == ROLE_TOOL;
	     m = message_after(view, &m)) {
		if (text_equal(view->protocol->result_id(m.node), id)) {
			json_delete(view->history, m.node);
			return true;
		}
	}
	return false;
}

static cJSON *cut_items(const cJSON *request, const bool *keep, bool are_calls)
{
	cJSON *smaller = json_copy(request);
	struct request_view view = request_view(smaller);

	message_foreach(m, &view) {
		cJSON *items = are_calls ? m.calls : m.parts;

		if (cJSON_GetArraySize(items) < 2)
			continue;
		json_foreach_safe(item, items) {
			if (*keep++ || (item == items->child && !item->next))
				continue;
			if (!are_calls || remove_result(&view, &m, item))
				json_delete(items, item);
		}
	}
	return smaller;
}

static size_t count_calls(const cJSON *request)
{
	return count_items(request, true);
}

static cJSON *cut_calls(const cJSON *request, const bool *keep)
{
	return cut_items(request, keep, true);
}

static size_t count_content(const cJSON *request)
{
	return count_items(request, false);
}

static cJSON *cut_content(const cJSON *request, const bool *keep)
{
	return cut_items(request, keep, false);
}

/* Tools. */

static size_t count_tools(const cJSON *request)
{
	return (size_t)cJSON_GetArraySize(request_view(request).tools);
}

static cJSON *cut_tools(const cJSON *request, const bool *keep)
{
	cJSON *smaller = json_copy(request);
	struct request_view view = request_view(smaller);

	json_foreach_safe(tool, view.tools) {
		if (!*keep++ &&
		    !(*view.required_tool && text_equal(tool_name(tool), view.required_tool)))
			json_delete(view.tools, tool);
	}
	/* Servers refuse an empty list. */
	if (!json_first(view.tools))
		request_drop_tools(smaller);
	return smaller;
}

/* Earlier reasoning. */

static size_t count_reasoning(const cJSON *request)
{
	struct request_view view = request_view(request);
	size_t count = 0;

	message_foreach(m, &view)
		count += m.has_reasoning;
	return count;
}

static cJSON *cut_reasoning(const cJSON *request, const bool *keep)
{
	cJSON *smaller = json_copy(request);
	struct request_view view = request_view(smaller);

	message_foreach(m, &view)
		if (m.has_reasoning && !*keep++)
			view.protocol->drop_reasoning(view.history, m.node);
	return smaller;
}

/* Text. Each long string is cut into pieces, which are numbered through the whole request. */

struct pieces {
	const struct protocol *protocol;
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
	xtake(&node->valuestring, buf_detach(&kept));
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
		xtake(&node->valuestring, json_text(arguments));
	}
	cJSON_Delete(arguments);
	cJSON_Delete(before);
}

static void cut_strings(struct pieces *pieces, cJSON *node, bool in_arguments)
{
	json_foreach(child, node) {
		const char *key = child->string ? child->string : "";
		bool is_arguments = text_equal(key, pieces->protocol->arguments_key);

		if (!cJSON_IsString(child))
			cut_strings(pieces, child, in_arguments || is_arguments);
		else if (in_arguments || text_is_one_of(key, pieces->protocol->prose_keys))
			cut_string(pieces, child);
		else if (is_arguments)
			cut_arguments(pieces, child);
	}
}

static cJSON *cut_text_counting(const cJSON *request, const bool *keep, size_t *count)
{
	cJSON *smaller = json_copy(request);
	struct request_view view = request_view(smaller);
	size_t bytes = MAX(SHORTEST_PIECE, request_prompt_bytes(request) / MOST_PIECES);
	struct pieces pieces = { view.protocol, bytes, .keep = keep };

	cut_strings(&pieces, view.history, false);
	cut_strings(&pieces, view.tools, false);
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
	struct request_view view = request_view(neutral);
	char *code = generate_sample(bytes, 1);
	char *text =
		xasprintf("%.*s\n\nSay in one sentence what this code does.", (int)bytes, code);

	while (json_first(view.history))
		json_delete(view.history, view.history->child);
	view.protocol->add_message(neutral, ROLE_USER, text);
	request_drop_tools(neutral);
	free(text);
	free(code);
	return neutral;
}
