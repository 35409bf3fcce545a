/* Chat completions: the protocol's table, and its requests. */
#include "protocol/chat.h"

#include "base/text.h"
#include "protocol/message.h"

/* The first of each role is the name that is written. */
static const struct role_name {
	enum role role;
	const char *name;
} role_names[] = {
	{ ROLE_USER, "user" },     { ROLE_ASSISTANT, "assistant" }, { ROLE_TOOL, "tool" },
	{ ROLE_TOOL, "function" }, { ROLE_SYSTEM, "system" },       { ROLE_SYSTEM, "developer" },
};

static bool is_request(const cJSON *json)
{
	return json_get(json, "messages");
}

static int64_t max_tokens(const cJSON *request)
{
	static const char *const names[] = { "max_completion_tokens", "max_tokens", "n_predict" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (json_integer(request, names[i], 0) > 0)
			return json_integer(request, names[i], 0);
	return 0;
}

static bool turns_thinking_off(const cJSON *request)
{
	static const char *const switches[] = {
		"chat_template_kwargs.enable_thinking",
		"chat_template_kwargs.thinking",
		"reasoning.enabled",
	};

	for (size_t i = 0; i < ARRAY_LEN(switches); i++)
		if (cJSON_IsFalse(json_at(request, switches[i])))
			return true;
	return text_equal(json_string(request, "reasoning_effort"), "none") ||
	       text_equal(json_string(json_get(request, "reasoning"), "effort"), "none");
}

static void read_request(const cJSON *request, struct request_view *view)
{
	const cJSON *choice = json_get(request, "tool_choice");
	cJSON *tools = json_array(request, "tools");

	view->history = json_array(request, "messages");
	view->tools = tools ? tools : json_array(request, "functions");
	view->offers_tools =
		json_first(view->tools) && !text_equal(cJSON_GetStringValue(choice), "none");
	view->requires_call = text_equal(cJSON_GetStringValue(choice), "required") ||
	                      json_get(choice, "function");
	view->required_tool = tool_name(choice ? choice : json_get(request, "function_call"));
	view->max_tokens = max_tokens(request);
	/* The second is llama.cpp's own name. */
	view->choices = MAX(json_integer(request, "n", json_integer(request, "n_cmpl", 1)), 1);
	view->streams = json_true(request, "stream");
	view->has_stop_strings =
		json_string(request, "stop") || json_first(json_array(request, "stop"));
	view->thinking_off = turns_thinking_off(request);
	view->hides_reasoning = cJSON_IsFalse(json_get(request, "include_reasoning")) ||
	                        cJSON_IsTrue(json_at(request, "reasoning.exclude"));
}

static struct message read_message(cJSON *node)
{
	struct message m = {
		.node = node,
		.text = json_string(node, "content"),
		.parts = json_array(node, "content"),
		.calls = json_array(node, "tool_calls"),
		.call_id = json_string(node, "tool_call_id"),
		.has_reasoning = *json_string_or(node, "reasoning", "") ||
		                 *json_string_or(node, "reasoning_content", ""),
	};

	for (size_t i = 0; i < ARRAY_LEN(role_names) && !m.role; i++)
		if (text_equal(json_string(node, "role"), role_names[i].name))
			m.role = role_names[i].role;
	return m;
}

static struct past_call read_call(const cJSON *node)
{
	return (struct past_call){ json_string(node, "id"), tool_name(node),
		                   json_get(tool_function(node), "arguments") };
}

static cJSON *build(cJSON *messages, cJSON *tools)
{
	cJSON *request = json_new_object();

	json_set(request, "messages", messages);
	if (tools)
		json_set(request, "tools", tools);
	return request;
}

static void add_message(cJSON *request, enum role role, const char *text)
{
	const struct role_name *named = role_names;

	while (named->role != role)
		named++;
	json_push_to(request, "messages", message_new(named->name, text));
}

/*
 * Templates take one system message, and only in first place. The list is copied, since it may be
 * a conversation's own.
 */
static void add_system_text(cJSON *request, const char *text)
{
	struct message first = read_message(json_first(json_array(request, "messages")));
	bool has_one = first.node && first.role == ROLE_SYSTEM;
	cJSON *messages = json_new_array();
	struct buf content = { 0 };

	if (has_one)
		message_add_text(&content, &first);
	buf_separate(&content, "\n\n");
	buf_adds(&content, text);
	json_push(messages,
	          message_new(has_one ? json_string(first.node, "role") : "system", content.data));
	for (const cJSON *rest = has_one ? first.node->next : first.node; rest; rest = rest->next)
		json_push(messages, json_copy(rest));
	json_set(request, "messages", messages);
	buf_release(&content);
}

/* A request's own stream_options stand. vLLM rejects them in one that is not streamed. */
static void ask_usage(cJSON *request, bool wanted)
{
	if (!wanted)
		json_remove(request, "stream_options");
	else if (!json_get(request, "stream_options"))
		json_set_path(request, "stream_options.include_usage", cJSON_CreateTrue());
}

/* Servers refuse the choice of a tool where there is none. */
static void drop_tools(cJSON *request)
{
	json_remove(request, "tools");
	json_remove(request, "functions");
	json_remove(request, "function_call");
	json_remove(request, "tool_choice");
	json_remove(request, "parallel_tool_calls");
}

static void append_text(cJSON *message, const char *text)
{
	cJSON *parts = json_array(message, "content");
	struct buf joined = { 0 };

	if (parts) {
		cJSON *part = json_push(parts, json_new_object());

		json_set_string(part, "type", "text");
		json_set_string(part, "text", text);
		return;
	}
	buf_addf(&joined, "%s%s", json_string_or(message, "content", ""), text);
	json_set_string(message, "content", joined.data);
	buf_release(&joined);
}

static void drop_reasoning(cJSON *message)
{
	message_place_reasoning(message, "");
}

/* Servers keep adding kinds of media, so it is the few kinds of text that are named. */
static void drop_media(cJSON *message)
{
	json_remove(message, "images");
	json_remove(message, "audio");
	json_foreach(part, json_array(message, "content")) {
		json_foreach_safe(field, cJSON_IsObject(part) ? part : NULL) {
			if (!text_is_one_of(field->string,
			                    "type text thinking refusal content name input"))
				json_delete(part, field);
		}
		drop_media(part);
	}
}

const struct protocol chat_protocol = {
	.route = "/chat/completions",

	.is_request = is_request,
	.view = read_request,
	.message = read_message,
	.call = read_call,
	.prose_keys = "content text reasoning reasoning_content description",
	.arguments_key = "arguments",

	.build = build,
	.add_message = add_message,
	.add_system_text = add_system_text,
	.ask_usage = ask_usage,
	.drop_tools = drop_tools,
	.append_text = append_text,
	.drop_reasoning = drop_reasoning,
	.drop_media = drop_media,

	.frame_kind = chat_frame_kind,
	.absorb = chat_absorb,
	.starts_next = chat_starts_next,
	.finish = chat_finish,
	.strip_tokens = chat_strip_tokens,
	.last_event = "[DONE]",
	.reply_key = "\"choices\"",
	.finish_key = "finish_reason",
	.may_open_stream = chat_may_open_stream,

	.join_event = chat_join_event,
	.join_retry = chat_join_retry,
};
