/* Responses: the protocol's table, and its requests. */
#include "protocol/responses.h"

#include "protocol/chat.h"
#include "protocol/join_rules.h"

/* A log's record may have an input too, with the reply beside it. */
static bool is_request(const cJSON *json)
{
	const cJSON *input = json_get(json, "input");

	if (!input || json_get(json, "messages") || json_get(json, "output") ||
	    json_get(json, "response"))
		return false;
	if (cJSON_IsArray(input) &&
	    (json_string(input->child, "role") || json_string(input->child, "type")))
		return true;
	return (cJSON_IsString(input) || cJSON_IsArray(input)) &&
	       (json_get(json, "model") || json_get(json, "tools") ||
	        json_get(json, "instructions") || json_get(json, "max_output_tokens"));
}

void responses_expand_input(cJSON *request)
{
	cJSON *input = json_get(request, "input");

	if (!cJSON_IsString(input))
		return;
	json_wrap(input, "content");
	json_set_string(input, "role", "user");
	json_wrap(input, NULL);
}

static struct past_call read_call(const cJSON *item)
{
	if (!responses_item_is(item, RESPONSES_CALLS))
		return (struct past_call){ 0 };
	return (struct past_call){ json_string(item, "call_id"),
		                   json_string_or(item, "name", json_string(item, "type")),
		                   json_get(item, "arguments") };
}

static const char *result_id(const cJSON *item)
{
	return text_ends(json_string(item, "type"), "_output") ? json_string_or(item, "call_id", "")
	                                                       : NULL;
}

static const char *content_key(const cJSON *item)
{
	return result_id(item) ? "output" : "content";
}

static struct message read_item(cJSON *item)
{
	bool is_reasoning = responses_item_is(item, "reasoning");
	enum role role = result_id(item) ? ROLE_TOOL
	                 : is_reasoning || text_ends(json_string(item, "type"), "_call")
	                         ? ROLE_ASSISTANT
	                         : role_of(item);

	return (struct message){
		.node = item,
		.role = role,
		.text = json_string(item, content_key(item)),
		.parts = is_reasoning ? NULL : json_array(item, content_key(item)),
		.has_reasoning = is_reasoning,
		.is_fragment = role == ROLE_ASSISTANT,
	};
}

static void add_message(cJSON *request, enum role role, const char *text)
{
	json_push_to(request, "input",
	             role == ROLE_ASSISTANT ? responses_answer_item("msg_shown", text)
	                                    : message_new(role_name(role), text));
}

/* Beside a system item, instructions would be a second system message, which templates refuse. */
static void add_system_text(cJSON *request, const char *text)
{
	cJSON *first = json_first(json_array(request, "input"));

	if (role_of(first) == ROLE_SYSTEM && !json_string(request, "instructions")) {
		content_append(first, "content", "input_text", "\n\n");
		content_append(first, "content", "input_text", text);
	} else {
		message_add_paragraph(request, "instructions", text);
	}
}

static void append_text(cJSON *item, const char *text)
{
	content_append(item, content_key(item), "input_text", text);
}

static void drop_reasoning(cJSON *history, cJSON *item)
{
	json_delete(history, item);
}

static void drop_media(cJSON *item)
{
	chat_drop_media(item);
	json_foreach(part, json_array(item, "output"))
		json_remove(part, "image_url");
	/* Reasoning may stand in an item three times, and is read once. */
	if (json_first(json_get(item, "content")))
		json_remove(item, "summary");
	json_remove(item, "encrypted_content");
}

const struct protocol responses_protocol = {
	.name = "responses",
	.title = "Responses",
	.route = "/responses",
	.hides_cap = true,
	.doubts_thinking_switch = true,

	.is_request = is_request,
	.history_key = "input",
	.system_key = "instructions",
	.message = read_item,
	.call = read_call,
	.result_id = result_id,
	.prose_keys = "content text output input encrypted_content description",
	.arguments_key = "arguments",

	.spellings = responses_spellings,
	.own_fields = "input instructions store include truncation background previous_response_id "
		      "prompt_cache_key prompt_cache_retention max_tool_calls client_metadata",
	.history_to_chat = responses_history_to_chat,
	.history_from_chat = responses_history_from_chat,

	.add_message = add_message,
	.add_system_text = add_system_text,
	.append_text = append_text,
	.drop_reasoning = drop_reasoning,
	.drop_media = drop_media,

	.frame_kind = responses_frame_kind,
	.absorb = responses_absorb,
	.starts_next = responses_starts_next,
	.finish = responses_finish,
	.strip_tokens = responses_strip_tokens,
	.last_event = "response.completed",
	.reply_key = "\"resp_",
	.finish_key = "status",
	.may_open_stream = responses_may_open_stream,

	.join = &responses_join_rules,
};
