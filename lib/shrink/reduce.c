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

/* Messages. A part is one turn, together with any tool results that follow it. */

struct part {
	enum role role;
	size_t messages;
	bool has_results, keep;
};

static bool continues_turn(const struct request_view *view, const struct message *m)
{
	return m->role == ROLE_TOOL || (m->is_fragment && message_before(view, m).is_fragment);
}

static size_t list_parts(const cJSON *request, struct part **parts)
{
	struct request_view view = request_view(request);
	size_t count = 0;

	*parts = NULL;
	message_foreach(m, &view) {
		/* Whatever stands between a call and its result stays with them. */
		while (m.role == ROLE_TOOL && count > 1 &&
		       (*parts)[count - 1].role != ROLE_ASSISTANT) {
			count--;
			(*parts)[count - 1].messages += (*parts)[count].messages;
		}
		if (!count || !continues_turn(&view, &m))
			*PUSH(*parts, count) = (struct part){ m.role };
		(*parts)[count - 1].messages++;
		(*parts)[count - 1].has_results = m.role == ROLE_TOOL;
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
	if (parts[last].keep && parts[last].has_results)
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

/* Calls, and parts of content. Of a turn's calls and of a message's parts, one always stays. */

struct item {
	cJSON *list, *node;
	struct message message;
	size_t group;
};

struct items {
	struct item *items;
	size_t count;
};

static bool is_content(const struct protocol *protocol, const struct message *m, const cJSON *part)
{
	return m->parts != m->calls || !(protocol->call(part).name || protocol->result_id(part) ||
	                                 json_get(part, "thinking"));
}

/* A call may be a message of its own, or stand in a list beside other things. */
static struct items list_items(const struct request_view *view, bool are_calls)
{
	const struct protocol *protocol = view->protocol;
	struct items found = { 0 };
	size_t group = 0;

	message_foreach(m, view) {
		cJSON *list = are_calls ? m.calls : m.parts;

		group += !are_calls || !continues_turn(view, &m);
		if (are_calls && protocol->call(m.node).name)
			*PUSH(found.items, found.count) =
				(struct item){ view->history, m.node, m, group };
		json_foreach(node, list)
			if (are_calls ? protocol->call(node).name != NULL
			              : is_content(protocol, &m, node))
				*PUSH(found.items, found.count) =
					(struct item){ list, node, m, group };
	}
	return found;
}

static bool same_group(const struct items *all, size_t a, size_t b)
{
	return b < all->count && all->items[a].group == all->items[b].group;
}

static bool has_siblings(const struct items *all, size_t i)
{
	return same_group(all, i, i - 1) || same_group(all, i, i + 1);
}

static size_t count_items(const cJSON *request, bool are_calls)
{
	struct request_view view = request_view(request);
	struct items all = list_items(&view, are_calls);
	size_t count = 0;

	for (size_t i = 0; i < all.count; i++)
		count += has_siblings(&all, i);
	free(all.items);
	return count;
}

/* False if the call has no result that can be told from the others, and so must stay. */
static bool remove_result(const struct request_view *view, const struct item *call)
{
	const struct protocol *protocol = view->protocol;
	const char *id = protocol->call(call->node).id;

	for (struct message m = message_after(view, &call->message); continues_turn(view, &m);
	     m = message_after(view, &m)) {
		cJSON *result = json_first(m.parts);

		while (result && !text_equal(protocol->result_id(result), id))
			result = result->next;
		if (result)
			json_delete(m.parts, result);
		if (result ? !m.parts->child : text_equal(protocol->result_id(m.node), id))
			json_delete(view->history, m.node);
		else if (!result)
			continue;
		return true;
	}
	return false;
}

static cJSON *cut_items(const cJSON *request, const bool *keep, bool are_calls)
{
	cJSON *smaller = json_copy(request);
	struct request_view view = request_view(smaller);
	struct items all = list_items(&view, are_calls);
	bool has_kept = false;

	for (size_t i = 0; i < all.count; i++) {
		const struct item *item = &all.items[i];

		if (!has_siblings(&all, i))
			continue;
		has_kept &= same_group(&all, i, i - 1);
		if (*keep++ || (!has_kept && !same_group(&all, i, i + 1)) ||
		    (are_calls && !remove_result(&view, item)))
			has_kept = true;
		else
			json_delete(item->list, item->node);
	}
	free(all.items);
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

	json_foreach_safe(node, view.history)
		if (view.protocol->message(node).has_reasoning && !*keep++)
			view.protocol->drop_reasoning(view.history, node);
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

	if (cJSON_IsString(view.system))
		cut_string(&pieces, view.system);
	cut_strings(&pieces, view.system, false);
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

	if (view.system)
		json_delete(neutral, view.system);
	while (json_first(view.history))
		json_delete(view.history, view.history->child);
	view.protocol->add_message(neutral, ROLE_USER, text);
	request_drop_tools(neutral);
	free(text);
	free(code);
	return neutral;
}
