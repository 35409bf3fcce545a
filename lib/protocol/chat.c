/* Chat completions: the protocol's table, and its requests. */
#include "protocol/chat.h"

#include "base/text.h"
#include "protocol/join_rules.h"
#include "protocol/message.h"

static bool is_request(const cJSON *json)
{
	return json_get(json, "messages");
}

struct message chat_read_message(cJSON *node)
{
	return (struct message){
		.node = node,
		.role = role_of(node),
		.text = json_string(node, "content"),
		.parts = json_array(node, "content"),
		.calls = json_array(node, "tool_calls"),
		.has_reasoning = *message_reasoning(node) != '\0',
	};
}

struct past_call chat_read_call(const cJSON *node)
{
	if (json_get(node, "role"))
		return (struct past_call){ 0 };
	return (struct past_call){ json_string(node, "id"), tool_name(node),
		                   json_get(tool_function(node), "arguments") };
}

const char *chat_result_id(const cJSON *node)
{
	return json_string(node, "tool_call_id");
}

void chat_add_message(cJSON *request, enum role role, const char *text)
{
	json_push_to(request, "messages", message_new(role_name(role), text));
}

/*
 * Templates take one system message, and only in first place. The list is copied, since it may be
 * a conversation's own.
 */
void chat_add_system_text(cJSON *request, const char *text)
{
	struct message first = chat_read_message(json_first(json_array(request, "messages")));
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

void chat_append_text(cJSON *message, const char *text)
{
	content_append(message, "content", "text", text);
}

static void drop_reasoning(cJSON *history, cJSON *message)
{
	(void)history;
	message_place_reasoning(message, "");
}

/* Servers keep adding kinds of media, so it is the few kinds of text that are named. */
void chat_drop_media(cJSON *message)
{
	json_remove(message, "images");
	json_remove(message, "audio");
	json_foreach(part, json_array(message, "content")) {
		json_foreach_safe(field, cJSON_IsObject(part) ? part : NULL) {
			if (!text_is_one_of(field->string,
			                    "type text thinking refusal content name input"))
				json_delete(part, field);
		}
		chat_drop_media(part);
	}
}

const struct protocol chat_protocol = {
	.name = "chat",
	.title = "chat completions",
	.route = "/chat/completions",

	.is_request = is_request,
	.history_key = "messages",
	.message = chat_read_message,
	.call = chat_read_call,
	.result_id = chat_result_id,
	.prose_keys = "content text reasoning reasoning_content description",
	.arguments_key = "arguments",

	.add_message = chat_add_message,
	.add_system_text = chat_add_system_text,
	.append_text = chat_append_text,
	.drop_reasoning = drop_reasoning,
	.drop_media = chat_drop_media,

	.frame_kind = chat_frame_kind,
	.absorb = chat_absorb,
	.starts_next = chat_starts_next,
	.finish = chat_finish,
	.strip_tokens = chat_strip_tokens,
	.last_event = DONE_EVENT,
	.reply_key = "\"choices\"",
	.finish_key = "finish_reason",
	.may_open_stream = chat_may_open_stream,

	.join = &chat_join_rules,
};
