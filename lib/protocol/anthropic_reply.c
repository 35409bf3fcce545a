/* Messages: reading replies, in the shapes that every server gives them. */
#include "protocol/anthropic.h"

#define EVENTS                                                                                     \
	"content_block_delta content_block_start content_block_stop message_start message_delta "  \
	"message_stop"

static void add_signature(struct reply *reply, const char *text)
{
	if (!text || !*text)
		return;
	if (!reply->reasoning_item)
		reply->reasoning_item = json_new_object();
	json_set_string(reply->reasoning_item, "signature", text);
}

/* A block, or a piece of one. */
static void absorb_text(struct reply *reply, const cJSON *block)
{
	reply_append_reasoning(reply, "thinking", json_string(block, "thinking"));
	reply_append(reply, &reply->content, json_string(block, "text"));
	add_signature(reply, json_string(block, "signature"));
}

/* In a stream, a call opens with an empty input that only holds the place. */
static void absorb_block(struct reply *reply, const cJSON *block, int64_t index, bool whole)
{
	const cJSON *input = json_get(block, "input");
	struct call *call = NULL;

	absorb_text(reply, block);
	if (anthropic_block_is(block, "tool_use"))
		call = reply_add_call(reply, index, json_string(block, "id"),
		                      json_string(block, "name"));
	if (call && (whole || json_first(input)))
		reply_append_json(reply, &call->arguments, input);
}

/* llama.cpp opens a block before it closes the last, so only the index tells them apart. */
static void absorb_delta(struct reply *reply, const cJSON *delta, int64_t index)
{
	absorb_text(reply, delta);
	for (size_t i = reply->call_count; i > 0; i--) {
		if (reply->calls[i - 1].index == index) {
			reply_append(reply, &reply->calls[i - 1].arguments,
			             json_string(delta, "partial_json"));
			return;
		}
	}
}

/* Cached tokens are not among the input tokens. A later event repeats only some of the counts. */
static void absorb_usage(struct usage *usage, const cJSON *given)
{
	int64_t cached = usage_count(given, "cache_read_input_tokens");
	int64_t fresh = usage_count(given, "input_tokens") +
	                usage_count(given, "cache_creation_input_tokens");

	if (cached)
		usage->cached = cached;
	if (cached || fresh)
		usage->prompt = usage->cached + fresh;
	if (usage_count(given, "output_tokens"))
		usage->completion = usage_count(given, "output_tokens");
}

static void absorb_ending(struct reply *reply, const cJSON *ending)
{
	reply_set_word(&reply->finish_reason, json_string(ending, "stop_reason"));
	reply_set_word(&reply->stop_string, json_string(ending, "stop_sequence"));
}

void anthropic_absorb(struct reply *reply, const cJSON *frame)
{
	enum frame_kind kind = anthropic_frame_kind(frame);
	const char *type = json_string(frame, "type");
	int64_t index = json_integer(frame, "index", 0);

	if (!kind)
		return;
	reply->has_choice = true;
	if (kind == FRAME_WHOLE) {
		json_foreach(block, json_array(frame, "content"))
			absorb_block(reply, block, index++, true);
		absorb_ending(reply, frame);
	} else if (text_equal(type, "content_block_delta")) {
		absorb_delta(reply, json_get(frame, "delta"), index);
		return;
	} else if (text_equal(type, "content_block_start")) {
		absorb_block(reply, json_get(frame, "content_block"), index, false);
	} else if (text_equal(type, "message_start")) {
		absorb_usage(&reply->usage, json_at(frame, "message.usage"));
		reply->usage.completion = 0; /* it counts only the first token */
	} else if (text_equal(type, "message_delta")) {
		absorb_ending(reply, json_get(frame, "delta"));
	} else if (text_equal(type, "message_stop")) {
		reply->done = true;
	}
	absorb_usage(&reply->usage, json_get(frame, "usage"));
}

/* An item of Responses has that type and role too, but no counts. */
enum frame_kind anthropic_frame_kind(const cJSON *json)
{
	if (anthropic_block_is(json, EVENTS))
		return FRAME_CHUNK;
	return anthropic_block_is(json, "message") && role_of(json) == ROLE_ASSISTANT &&
	                       (json_get(json, "usage") || json_get(json, "stop_reason"))
	               ? FRAME_WHOLE
	               : FRAME_NONE;
}

bool anthropic_starts_next(const struct reply *reply, const cJSON *chunk)
{
	return reply->has_choice && anthropic_block_is(chunk, "message_start");
}

bool anthropic_may_open_stream(const char *line, size_t len)
{
	return text_find(line, len, "\"message_start\"");
}

enum finish anthropic_finish(const char *reason)
{
	static const char *const reasons[FINISH_OTHER] = {
		[FINISH_STOP] = "end_turn stop_sequence",
		[FINISH_CALLS] = "tool_use",
		[FINISH_LENGTH] = "max_tokens model_context_window_exceeded",
		[FINISH_FILTER] = "refusal",
	};

	return finish_among(reason, reasons);
}

cJSON *anthropic_strip_tokens(cJSON *frame)
{
	return frame;
}
