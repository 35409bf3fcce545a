/* Ollama's own route: its part in joining attempts and delivering recovered calls. */
#include "base/text.h"
#include "protocol/join_rules.h"
#include "protocol/ollama.h"

static struct frame_view view(cJSON *frame)
{
	if (!ollama_protocol.frame_kind(frame))
		return (struct frame_view){ FRAME_IS_FOREIGN };
	return (struct frame_view){
		FRAME_IS_GENERAL,
		.names_reply = true,
		.text[CHANNEL_THINKING] = frame_text(frame, "message.thinking"),
		.text[CHANNEL_ANSWER] = frame_text(frame, "message.content"),
	};
}

static void fit(const struct joined *joined, struct joined_part *part, cJSON *frame)
{
	(void)part;
	json_foreach(field, joined->identity)
		if (text_is_one_of(field->string, "model created_at") &&
		    !json_get(frame, field->string))
			json_set(frame, field->string, json_copy(field));
}

static void unfinish(cJSON *frame)
{
	json_foreach_safe(field, frame)
		if (!text_is_one_of(field->string, "model created_at message logprobs"))
			json_delete(frame, field);
	json_set_bool(frame, "done", false);
}

static cJSON *one_line(bool done)
{
	cJSON *frames = json_new_array(), *frame = frame_add(frames, NULL);

	json_set(frame, "message", message_new("assistant", ""));
	json_set_bool(frame, "done", done);
	return frames;
}

static cJSON *ending_frames(void)
{
	cJSON *frames = one_line(true);

	json_set_string(frames->child, "done_reason", "length");
	json_set_integer(frames->child, "eval_count", 0);
	return frames;
}

static void add_call(cJSON *frame, const struct call *call, int64_t number)
{
	cJSON *message = json_get(frame, "message");
	cJSON *own = ollama_call(call->id, buf_str(&call->name), call_arguments(call));

	json_set_integer(json_get(own, "function"), "index", number);
	if (!json_array(message, "tool_calls"))
		json_set(message, "tool_calls", json_new_array());
	json_push_to(message, "tool_calls", own);
}

static cJSON *call_frames(const struct call *call, int64_t number)
{
	cJSON *frames = one_line(false);

	add_call(frames->child, call, number);
	return frames;
}

static void set_usage(cJSON *frame, const struct usage *usage)
{
	usage_replace(frame, "prompt_eval_count", usage->prompt);
	usage_replace(frame, "eval_count", usage->completion);
}

static void set_text(cJSON *whole, enum text_kind kind, const char *text)
{
	json_set_string(json_get(whole, "message"), kind == KIND_ANSWER ? "content" : "thinking",
	                text);
}

static cJSON *error_body(const char *message)
{
	cJSON *body = json_new_object();

	json_set_string(body, "error", message);
	return body;
}

const struct join_rules ollama_join_rules = {
	.view = view,
	.fit = fit,
	.unfinish = unfinish,
	.ending_frames = ending_frames,
	.call_frames = call_frames,
	.set_usage = set_usage,
	.set_text = set_text,
	.add_call = add_call,
	.error_body = error_body,
};
