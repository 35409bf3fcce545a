/* Messages: its part in joining attempts and delivering recovered calls. */
#include "protocol/anthropic.h"
#include "protocol/join_rules.h"

#define CALLS_REASON "tool_use"

static enum frame_role role_in_stream(const cJSON *frame)
{
	if (anthropic_block_is(frame, "content_block_delta"))
		return anthropic_block_is(json_get(frame, "delta"), "signature_delta")
		               ? FRAME_CLOSES_TEXT
		               : FRAME_CONTINUES;
	return anthropic_block_is(frame, "content_block_start")          ? FRAME_OPENS
	       : anthropic_block_is(frame, "content_block_stop")         ? FRAME_CLOSES
	       : anthropic_block_is(frame, "message_start")              ? FRAME_IS_PREAMBLE
	       : anthropic_block_is(frame, "message_delta message_stop") ? FRAME_IS_GENERAL
	                                                                 : FRAME_IS_FOREIGN;
}

static struct frame_view view(cJSON *frame)
{
	const cJSON *block = json_get(frame, "content_block");
	struct frame_view v = { role_in_stream(frame), .index = json_integer(frame, "index", -1) };

	v.names_reply = v.role == FRAME_IS_PREAMBLE;
	v.kind = anthropic_block_is(block, "thinking") ? KIND_THINKING
	         : anthropic_block_is(block, "text")   ? KIND_ANSWER
	                                               : KIND_OTHER;
	/* A block that opens with text cannot be continued by leaving its opening out. */
	if (*json_string_or(block, "thinking", "") || *json_string_or(block, "text", ""))
		v.kind = KIND_OTHER;
	if (v.role == FRAME_CONTINUES) {
		v.text[CHANNEL_THINKING] = frame_text(frame, "delta.thinking");
		v.text[CHANNEL_ANSWER] = frame_text(frame, "delta.text");
	}
	return v;
}

static void fit(const struct joined *joined, struct joined_part *part, cJSON *frame)
{
	(void)joined;
	if (part)
		json_set_integer(frame, "index", part->index);
}

static cJSON *closing_frames(const struct joined_part *part)
{
	cJSON *frames = json_new_array();

	(void)part;
	frame_add(frames, "content_block_stop");
	return frames;
}

static cJSON *ending_frames(void)
{
	cJSON *frames = json_new_array(), *frame = frame_add(frames, "message_delta");

	json_set_path(frame, "delta.stop_reason", json_new_string("max_tokens"));
	json_set_path(frame, "delta.stop_sequence", json_new_string(NULL));
	json_set_path(frame, "usage.output_tokens", cJSON_CreateNumber(0));
	frame_add(frames, "message_stop");
	return frames;
}

static cJSON *call_frames(const struct call *call, int64_t number)
{
	cJSON *frames = json_new_array();

	(void)number;
	json_set(frame_add(frames, "content_block_start"), "content_block",
	         anthropic_call_block(call->id, buf_str(&call->name), json_new_object()));

	cJSON *delta =
		json_set(frame_add(frames, "content_block_delta"), "delta", json_new_object());

	json_set_string(delta, "type", "input_json_delta");
	json_set_string(delta, "partial_json", buf_str(&call->arguments));
	frame_add(frames, "content_block_stop");
	return frames;
}

static void finish_with_calls(cJSON *frame)
{
	cJSON *ending = anthropic_block_is(frame, "message") ? frame : json_get(frame, "delta");

	if (!json_string(ending, "stop_reason"))
		return;
	json_set_string(ending, "stop_reason", CALLS_REASON);
	json_set_string(ending, "stop_sequence", NULL);
}

static void set_usage(cJSON *frame, const struct usage *usage)
{
	cJSON *own = json_get(frame, "usage");

	usage_replace(own, "input_tokens", usage->prompt - usage->cached);
	usage_replace(own, "cache_read_input_tokens", usage->cached);
	usage_replace(own, "cache_creation_input_tokens", 0);
	usage_replace(own, "output_tokens", usage->completion);
}

/* Ollama's empty turn has a null here. */
static cJSON *blocks_of(cJSON *whole)
{
	cJSON *blocks = json_array(whole, "content");

	return blocks ? blocks : json_set(whole, "content", json_new_array());
}

static void set_text(cJSON *whole, enum text_kind kind, const char *text)
{
	const char *type = kind == KIND_THINKING ? "thinking" : "text";
	cJSON *blocks = blocks_of(whole), *block = list_keep_first(blocks, type);

	if (block && *text)
		json_set_string(block, type, text);
	else if (block)
		json_delete(blocks, block);
	else if (kind == KIND_ANSWER && *text)
		list_add_answer(blocks, "thinking", part_new("text", text));
}

static void add_call(cJSON *whole, const struct call *call, int64_t number)
{
	(void)number;
	json_push(blocks_of(whole),
	          anthropic_call_block(call->id, buf_str(&call->name), call_arguments(call)));
}

static cJSON *error_body(const char *message)
{
	cJSON *body = json_new_object();

	json_set_string(body, "type", "error");
	json_set_path(body, "error.type", json_new_string("api_error"));
	json_set_path(body, "error.message", json_new_string(message));
	return body;
}

const struct join_rules anthropic_join_rules = {
	.names_events = true,
	.calls_reason = CALLS_REASON,
	.view = view,
	.fit = fit,
	.closing_frames = closing_frames,
	.ending_frames = ending_frames,
	.call_frames = call_frames,
	.finish_with_calls = finish_with_calls,
	.set_usage = set_usage,
	.set_text = set_text,
	.add_call = add_call,
	.error_body = error_body,
};
