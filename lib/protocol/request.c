#include "protocol/request.h"

#include <math.h>

#include "base/text.h"
#include "protocol/protocol.h"
#include "protocol/translate.h"

/* The first of each role is the name that is written. */
static const struct role_name {
	enum role role;
	const char *name;
} role_names[] = {
	{ ROLE_USER, "user" },     { ROLE_ASSISTANT, "assistant" }, { ROLE_TOOL, "tool" },
	{ ROLE_TOOL, "function" }, { ROLE_SYSTEM, "system" },       { ROLE_SYSTEM, "developer" },
};

enum role role_of(const cJSON *message)
{
	for (size_t i = 0; i < ARRAY_LEN(role_names); i++)
		if (text_equal(json_string(message, "role"), role_names[i].name))
			return role_names[i].role;
	return ROLE_OTHER;
}

const char *role_name(enum role role)
{
	const struct role_name *named = role_names;

	while (named->role != role)
		named++;
	return named->name;
}

/* 0 unless there is a positive number at the path, which may be NULL. */
static int64_t count_at(const cJSON *request, const char *path)
{
	double count = path ? cJSON_GetNumberValue(json_at(request, path)) : 0;

	return count >= 1 ? (int64_t)fmin(count, 0x1p53) : 0;
}

static int64_t max_tokens(const cJSON *request, const struct protocol *protocol)
{
	static const char *const names[] = { "max_completion_tokens", "max_tokens", "n_predict" };
	int64_t cap = 0;

	for (size_t i = 0; i < ARRAY_LEN(names) && !cap; i++)
		cap = count_at(request, protocol_field(protocol, names[i]));
	return cap;
}

static void read_thinking(const cJSON *request, struct request_view *view)
{
	cJSON *effort = request_field_as_chat(request, "reasoning_effort");
	bool by_template =
		cJSON_IsFalse(json_at(request, "chat_template_kwargs.enable_thinking")) ||
		cJSON_IsFalse(json_at(request, "chat_template_kwargs.thinking"));

	view->thinking_off =
		by_template || cJSON_IsFalse(json_at(request, "reasoning.enabled")) ||
		text_equal(cJSON_GetStringValue(effort), "none") ||
		text_equal(json_string(json_get(request, "reasoning"), "effort"), "none");
	view->thinking_off_unsure =
		view->thinking_off && !by_template && view->protocol->doubts_thinking_switch;
	view->hides_reasoning = cJSON_IsFalse(json_get(request, "include_reasoning")) ||
	                        cJSON_IsTrue(json_at(request, "reasoning.exclude"));
	cJSON_Delete(effort);
}

/* Every protocol's form of tool_choice is read here, so that the view can point into it. */
static void read_tools(const cJSON *request, struct request_view *view)
{
	const cJSON *choice = json_get(request, "tool_choice");
	const char *kind = text_or(cJSON_GetStringValue(choice), json_string(choice, "type"));
	cJSON *tools = json_array(request, "tools");

	view->tools = tools ? tools : json_array(request, "functions");
	view->offers_tools = json_first(view->tools) && !text_equal(kind, "none");
	view->requires_call = text_is_one_of(kind, "required any") || *tool_name(choice);
	view->required_tool = tool_name(choice ? choice : json_get(request, "function_call"));
	view->one_call_only = cJSON_IsFalse(json_get(request, "parallel_tool_calls")) ||
	                      json_true(choice, "disable_parallel_tool_use");
}

struct request_view request_view(const cJSON *request)
{
	const struct protocol *protocol = protocol_of_request(request);
	const cJSON *stream = json_get(request, "stream"), *stop = request_field(request, "stop");
	struct request_view view = {
		.protocol = protocol,
		.history = json_array(request, protocol->history_key),
		.system = protocol->system_key ? json_get(request, protocol->system_key) : NULL,
		.max_tokens = max_tokens(request, protocol),
		.context = count_at(request, protocol->context_field),
		/* The second is llama.cpp's own name. */
		.choices = MAX(json_integer(request, "n", json_integer(request, "n_cmpl", 1)), 1),
		.streams =
			cJSON_IsBool(stream) ? cJSON_IsTrue(stream) : protocol->streams_by_default,
		.has_stop_strings = cJSON_IsString(stop) || (cJSON_IsArray(stop) && stop->child),
	};

	read_tools(request, &view);
	read_thinking(request, &view);
	return view;
}

/* A request's own stream_options stand. vLLM rejects them in one that is not streamed. */
void request_ask_usage(cJSON *request, bool wanted)
{
	if (protocol_of_request(request) != protocol_default())
		return;
	if (!wanted)
		json_remove(request, "stream_options");
	else if (!json_get(request, "stream_options"))
		json_set_path(request, "stream_options.include_usage", cJSON_CreateTrue());
}

void request_drop_tools(cJSON *request)
{
	json_remove(request, "tools");
	json_remove(request, "functions");
	json_remove(request, "function_call");
	json_remove(request, "tool_choice");
	json_remove(request, "parallel_tool_calls");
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
	if (view.system)
		json_write(&text, view.system);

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

const cJSON *tool_schema(const cJSON *tool)
{
	const cJSON *function = tool_function(tool), *schema = json_get(function, "parameters");

	return schema ? schema : json_get(function, "input_schema");
}

bool request_has_inferred_tools(const cJSON *request)
{
	json_foreach(tool, json_array(request, "tools"))
		if (text_equal(json_string(tool_schema(tool), "$comment"), INFERRED_SCHEMA))
			return true;
	return false;
}

static const cJSON *find_tool(const cJSON *tools, const char *name)
{
	json_foreach(tool, tools) {
		/* Responses can group them in a namespace. */
		const cJSON *inner = find_tool(json_array(tool, "tools"), name);

		if (inner || text_equal(tool_name(tool), name))
			return inner ? inner : tool_function(tool);
	}
	return NULL;
}

const cJSON *request_find_tool(const cJSON *request, const char *name)
{
	return find_tool(request_view(request).tools, name);
}

bool request_choice_allows(const cJSON *request, const char *name)
{
	const cJSON *choice = json_get(request, "tool_choice");
	const char *kind = text_or(cJSON_GetStringValue(choice), json_string(choice, "type"));
	const cJSON *nested = json_get(choice, "allowed_tools");

	if (text_equal(kind, "allowed_tools"))
		return find_tool(json_array(nested ? nested : choice, "tools"), name);
	return *tool_name(choice) ? text_equal(tool_name(choice), name) : !text_equal(kind, "none");
}

const cJSON *request_callable_tool(const cJSON *request, const char *name)
{
	if (!request_choice_allows(request, name))
		return NULL;
	json_foreach(tool, json_array(request, "tools"))
		if (text_equal(tool_name(tool), name) &&
		    (tool_schema(tool) ||
		     text_equal(json_string_or(tool, "type", "function"), "function")))
			return tool_function(tool);
	return NULL;
}
