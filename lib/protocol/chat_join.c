/* Chat completions: its part in joining attempts and delivering recovered calls. */
#include "base/text.h"
#include "protocol/chat.h"
#include "protocol/join_rules.h"

#define CALLS_REASON "tool_calls"

static const char *const text_keys[CHANNELS] = { "reasoning_content", "reasoning", "content" };

static cJSON *choice_of(const cJSON *frame)
{
	cJSON *choice = json_first(json_array(frame, "choices"));

	return cJSON_IsObject(choice) ? choice : NULL;
}

/* Azure opens with a frame that has no choice and an empty id. */
static struct frame_view view(cJSON *frame)
{
	const cJSON *choice = choice_of(frame), *delta = json_get(choice, "delta");
	struct frame_view v = { .names_reply = choice != NULL };

	if (json_get(frame, "choices") || json_get(frame, "usage"))
		v.role = FRAME_IS_GENERAL;
	for (enum channel c = 0; c < CHANNELS; c++)
		v.text[c] = frame_text(delta, text_keys[c]);
	return v;
}

static void fit(const struct joined *joined, struct joined_part *part, cJSON *frame)
{
	(void)part;
	json_foreach(field, joined->identity)
		if (text_is_one_of(field->string, "id object created model"))
			json_set(frame, field->string, json_copy(field));
	if (joined->identity)
		json_remove(json_get(choice_of(frame), "delta"), "role");
}

static void unfinish(cJSON *frame)
{
	if (choice_of(frame))
		json_set_string(choice_of(frame), "finish_reason", NULL);
	json_remove(frame, "usage");
}

/* Returns its delta. */
static cJSON *add_chunk(cJSON *frames, const char *finish_reason)
{
	cJSON *choice = json_push_to(frame_add(frames, NULL), "choices", json_new_object());

	json_set_integer(choice, "index", 0);
	json_set_string(choice, "finish_reason", finish_reason);
	return json_set(choice, "delta", json_new_object());
}

static cJSON *ending_frames(void)
{
	cJSON *frames = json_new_array();

	add_chunk(frames, "length");
	json_push(frames, json_new_string("data: " DONE_EVENT "\n\n"));
	return frames;
}

static void put_call(cJSON *message, const struct call *call)
{
	if (!json_array(message, "tool_calls"))
		json_set(message, "tool_calls", json_new_array());
	message_add_call(message, call->id, buf_str(&call->name), buf_str(&call->arguments));
}

static cJSON *call_frames(const struct call *call, int64_t number)
{
	cJSON *frames = json_new_array(), *delta = add_chunk(frames, NULL);

	put_call(delta, call);
	json_set_integer(json_at(delta, "tool_calls.0"), "index", number);
	return frames;
}

static void finish_with_calls(cJSON *frame)
{
	if (json_string(choice_of(frame), "finish_reason"))
		json_set_string(choice_of(frame), "finish_reason", CALLS_REASON);
}

static void set_usage(cJSON *frame, const struct usage *usage)
{
	cJSON *own = json_get(frame, "usage");

	usage_replace(own, "prompt_tokens", usage->prompt);
	usage_replace(own, "prompt_tokens_details.cached_tokens", usage->cached);
	usage_replace(own, "completion_tokens", usage->completion);
	usage_replace(own, "completion_tokens_details.reasoning_tokens", usage->reasoning);
	usage_replace(own, "reasoning_tokens", usage->reasoning);
	usage_replace(own, "total_tokens", usage->prompt + usage->completion);
}

static cJSON *message_of(cJSON *whole)
{
	cJSON *choice = json_first(json_array(whole, "choices"));

	while (!cJSON_IsObject(choice))
		choice = choice->next;
	if (!cJSON_IsObject(json_get(choice, "message")))
		json_set(choice, "message", message_new("assistant", ""));
	return json_get(choice, "message");
}

static void set_text(cJSON *whole, enum text_kind kind, const char *text)
{
	cJSON *message = message_of(whole);

	if (kind == KIND_ANSWER)
		json_set_string(message, "content", *text ? text : NULL);
	for (enum channel c = 0; kind == KIND_THINKING && c < CHANNEL_ANSWER; c++)
		if (json_string(message, text_keys[c]))
			json_set_string(message, text_keys[c], text);
}

static void add_call(cJSON *whole, const struct call *call, int64_t number)
{
	(void)number;
	put_call(message_of(whole), call);
}

const struct join_rules chat_join_rules = {
	.calls_reason = CALLS_REASON,
	.view = view,
	.fit = fit,
	.unfinish = unfinish,
	.ending_frames = ending_frames,
	.call_frames = call_frames,
	.finish_with_calls = finish_with_calls,
	.set_usage = set_usage,
	.set_text = set_text,
	.add_call = add_call,
};
