#include "protocol/request.h"

#include "base/text.h"
#include "protocol/protocol.h"

struct request_view request_view(const cJSON *request)
{
	struct request_view view = { .protocol = protocol_of_request(request) };

	view.protocol->view(request, &view);
	return view;
}

struct message message_first(const struct request_view *view)
{
	return view->protocol->message(json_first(view->history));
}

struct message message_last(const struct request_view *view)
{
	return view->protocol->message(json_last(view->history));
}

struct message message_after(const struct request_view *view, const struct message *m)
{
	return view->protocol->message(m->node->next);
}

struct message message_before(const struct request_view *view, const struct message *m)
{
	return view->protocol->message(m->node == view->history->child ? NULL : m->node->prev);
}

const char *part_text(const cJSON *part)
{
	return json_string(part, "text");
}

void message_add_text(struct buf *out, const struct message *m)
{
	buf_adds(out, m->text ? m->text : "");
	json_foreach(part, m->parts)
		if (part_text(part))
			buf_adds(out, part_text(part));
}

size_t request_prompt_bytes(const cJSON *request)
{
	cJSON *plain = json_copy(request);
	struct request_view view = request_view(plain);
	struct buf text = { 0 };

	json_foreach(message, view.history)
		view.protocol->drop_media(message);
	if (view.history)
		json_write(&text, view.history);
	if (view.tools)
		json_write(&text, view.tools);

	size_t bytes = text.len;

	buf_release(&text);
	cJSON_Delete(plain);
	return bytes;
}

const cJSON *tool_function(const cJSON *tool)
{
	const cJSON *function = json_get(tool, "function");

	return function ? function : tool;
}

const char *tool_name(const cJSON *tool)
{
	return json_string_or(tool_function(tool), "name", "");
}

const cJSON *request_find_tool(const cJSON *request, const char *name)
{
	json_foreach(tool, request_view(request).tools)
		if (text_equal(tool_name(tool), name))
			return tool_function(tool);
	return NULL;
}
