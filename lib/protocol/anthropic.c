/* Messages: the protocol's table, and its requests. */
#include "protocol/anthropic.h"

#include "protocol/chat.h"
#include "protocol/join_rules.h"

#define THINKING_BLOCKS "thinking redacted_thinking"

static cJSON *last_block(const cJSON *message, const char *types)
{
	cJSON *found = NULL;

	json_foreach(block, json_array(message, "content"))
		if (anthropic_block_is(block, types))
			found = block;
	return found;
}

/* Some chat APIs have taken over its `thinking`, so that is no sign. */
static bool is_request(const cJSON *json)
{
	const cJSON *messages = json_array(json, "messages"), *tool = json_at(json, "tools.0");

	if (!messages || json_get(tool, "function"))
		return false;
	if (json_get(tool, "input_schema"))
		return true;
	json_foreach(message, messages) {
		if (last_block(message, "tool_use tool_result") ||
		    json_get(last_block(message, "thinking"), "signature"))
			return true;
		if (role_of(message) == ROLE_TOOL || json_get(message, "tool_calls"))
			return false;
	}
	return json_get(json, "max_tokens") &&
	       (json_get(json, "system") || json_get(json, "stop_sequences"));
}

static struct message read_message(cJSON *node)
{
	struct message m = chat_read_message(node);

	if (last_block(node, "tool_result"))
		m.role = ROLE_TOOL;
	m.calls = m.parts;
	m.has_reasoning = last_block(node, THINKING_BLOCKS);
	return m;
}

static struct past_call read_call(const cJSON *block)
{
	if (!anthropic_block_is(block, "tool_use"))
		return (struct past_call){ 0 };
	return (struct past_call){ json_string(block, "id"), json_string_or(block, "name", ""),
		                   json_get(block, "input") };
}

static const char *result_id(const cJSON *block)
{
	return anthropic_block_is(block, "tool_result") ? json_string_or(block, "tool_use_id", "")
	                                                : NULL;
}

static void add_system_text(cJSON *request, const char *text)
{
	message_add_paragraph(request, "system", text);
}

/* A block of its own after a result would be a new user turn to the template. */
static void append_text(cJSON *message, const char *text)
{
	cJSON *last = json_last(json_array(message, "content"));

	chat_append_text(result_id(last) ? last : message, text);
}

static void drop_reasoning(cJSON *history, cJSON *message)
{
	cJSON *blocks = json_array(message, "content");

	json_foreach_safe(block, blocks)
		if (anthropic_block_is(block, THINKING_BLOCKS))
			json_delete(blocks, block);
	if (!json_first(blocks))
		json_delete(history, message);
}

const struct protocol anthropic_protocol = {
	.name = "messages",
	.title = "Messages",
	.route = "/messages",
	.header = "anthropic-version: 2023-06-01",
	.needs_cap = true,
	.doubts_thinking_switch = true,

	.is_request = is_request,
	.history_key = "messages",
	.system_key = "system",
	.message = read_message,
	.call = read_call,
	.result_id = result_id,
	.prose_keys = "content text thinking description",
	.arguments_key = "input",

	.spellings = anthropic_spellings,
	.own_fields =
		"messages system metadata context_management container mcp_servers cache_control",
	.history_to_chat = anthropic_history_to_chat,
	.history_from_chat = anthropic_history_from_chat,

	.add_message = chat_add_message,
	.add_system_text = add_system_text,
	.append_text = append_text,
	.drop_reasoning = drop_reasoning,
	.drop_media = chat_drop_media,

	.frame_kind = anthropic_frame_kind,
	.absorb = anthropic_absorb,
	.starts_next = anthropic_starts_next,
	.finish = anthropic_finish,
	.strip_tokens = anthropic_strip_tokens,
	.last_event = "message_stop",
	.reply_key = "\"message\",",
	.finish_key = "stop_reason",
	.may_open_stream = anthropic_may_open_stream,

	.join = &anthropic_join_rules,
};
