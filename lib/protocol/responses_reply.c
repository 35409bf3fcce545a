/* Responses: reading replies, in the shapes that every server gives them. */
#include <string.h>

#include "protocol/error_frame.h"
#include "protocol/responses.h"

#define LAST_EVENTS "response.completed response.incomplete response.failed response.done"

/* Ollama gives two calls one output_index, and llama.cpp gives a call no id but its call_id. */
static const char *key_of(const cJSON *item)
{
	return json_string_or(item, "id", json_string_or(item, "call_id", ""));
}

static struct call *find_call(const struct reply *reply, const char *key)
{
	for (size_t i = reply->call_count; *key && i > 0; i--) {
		struct call *call = &reply->calls[i - 1];

		if (text_equal(call->item_id, key) || text_equal(call->id, key))
			return call;
	}
	return NULL;
}

static struct call *add_call(struct reply *reply, const cJSON *item)
{
	struct past_call given = responses_protocol.call(item);
	bool is_freeform = !responses_item_is(item, "function_call");
	struct call *call = reply_add_call(reply, (int64_t)reply->call_count, given.id,
	                                   is_freeform ? given.name : json_string(item, "name"));

	if (call) {
		call->item_id = xstrdup(key_of(item));
		call->is_freeform = is_freeform;
	}
	return call;
}

/* The call that an event is about. One that names none that is known is about the latest. */
static struct call *call_for(struct reply *reply, const char *key)
{
	struct call *call = find_call(reply, key);

	if (call || reply->call_count)
		return call ? call : &reply->calls[reply->call_count - 1];
	return reply_add_call(reply, 0, NULL, NULL);
}

/* Takes what the deltas have not brought. */
static void complete_call(struct reply *reply, struct call *call, const cJSON *item)
{
	if (call && !call->name.len)
		reply_append(reply, &call->name, json_string(item, "name"));
	if (call && !call->arguments.len)
		reply_append_json(reply, &call->arguments,
		                  json_get(item, call->is_freeform ? "input" : "arguments"));
}

static void absorb_reasoning(struct reply *reply, const cJSON *item)
{
	size_t before = reply->reasoning.len;

	json_foreach(part, json_array(item, "content"))
		reply_append_reasoning(reply, "content", part_text(part));
	json_foreach(part, reply->reasoning.len > before ? NULL : json_array(item, "summary"))
		reply_append_reasoning(reply, "summary", part_text(part));
}

static void keep_reasoning_item(struct reply *reply, const cJSON *item)
{
	cJSON_Delete(reply->reasoning_item);
	reply->reasoning_item = json_copy(item);
	json_remove(reply->reasoning_item, "status"); /* which some servers refuse in a request */
}

static void absorb_answer(struct reply *reply, const cJSON *item)
{
	reply_append(reply, &reply->content, json_string(item, "content"));
	json_foreach(part, json_array(item, "content")) {
		reply_append(reply, &reply->content,
		             json_string_or(part, "text", json_string(part, "refusal")));
		reply->refused |= responses_item_is(part, "refusal");
	}
}

/* What a reply has had so far. Finished items repeat the deltas, so they only fill what is empty.
 */
struct had {
	bool reasoning, answer, calls;
};

static struct had had_so_far(const struct reply *reply)
{
	return (struct had){ reply->reasoning.len > 0, reply->content.len > 0,
		             reply->call_count > 0 };
}

static void absorb_item(struct reply *reply, const cJSON *item, struct had had)
{
	if (responses_item_is(item, "reasoning")) {
		keep_reasoning_item(reply, item);
		if (!had.reasoning)
			absorb_reasoning(reply, item);
	} else if (responses_item_is(item, "message") && !had.answer) {
		absorb_answer(reply, item);
	} else if (responses_item_is(item, RESPONSES_CALLS) && !had.calls) {
		complete_call(reply, add_call(reply, item), item);
	}
}

static void absorb_ending(struct reply *reply, const cJSON *response)
{
	const cJSON *usage = json_get(response, "usage");
	struct had had = had_so_far(reply);

	json_foreach(item, json_array(response, "output"))
		absorb_item(reply, item, had);
	reply_set_word(&reply->finish_reason, json_string(response, "status"));
	reply_set_word(&reply->finish_reason,
	               json_string(json_get(response, "incomplete_details"), "reason"));
	reply->cap = usage_count(response, "max_output_tokens");
	reply->usage = (struct usage){
		.prompt = usage_count(usage, "input_tokens"),
		.completion = usage_count(usage, "output_tokens"),
		.reasoning =
			usage_count(json_get(usage, "output_tokens_details"), "reasoning_tokens"),
		.cached = usage_count(json_get(usage, "input_tokens_details"), "cached_tokens"),
	};
	error_frame_absorb(reply, json_get(response, "error"));
	/* When Ollama gives up on a whole reply, it still says "completed", but counts no token. */
	if (!reply->streamed && json_first(usage) && !reply->usage.prompt &&
	    !reply->usage.completion && text_equal(reply->finish_reason, "completed"))
		xreplace(&reply->finish_reason, NULL);
}

/* A server may send the reasoning both as it is and as its summary, so the first kind is kept. */
static void absorb_reasoning_delta(struct reply *reply, const char *field, const char *text)
{
	if (!reply->reasoning_field || text_equal(reply->reasoning_field, field))
		reply_append_reasoning(reply, field, text);
}

static void absorb_delta(struct reply *reply, const char *name, const cJSON *event)
{
	const char *text = json_string(event, "delta");

	if (text_is_one_of(name, "output_text.delta refusal.delta")) {
		reply_append(reply, &reply->content, text);
		reply->refused |= text_equal(name, "refusal.delta");
	} else if (text_is_one_of(name, "reasoning_text.delta reasoning.delta")) {
		absorb_reasoning_delta(reply, "content", text);
	} else if (text_equal(name, "reasoning_summary_text.delta")) {
		absorb_reasoning_delta(reply, "summary", text);
	} else if (text_is_one_of(name,
	                          "function_call_arguments.delta custom_tool_call_input.delta")) {
		struct call *call = call_for(reply, json_string_or(event, "item_id", ""));

		if (call)
			reply_append(reply, &call->arguments, text);
	}
}

static void absorb_finished_item(struct reply *reply, const cJSON *item)
{
	struct had had = had_so_far(reply);
	struct call *call = NULL;

	if (responses_item_is(item, RESPONSES_CALLS)) {
		call = find_call(reply, key_of(item));
		call = call ? call : find_call(reply, json_string_or(item, "call_id", ""));
	}
	had.calls = call != NULL;
	complete_call(reply, call, item);
	absorb_item(reply, item, had);
}

void responses_absorb(struct reply *reply, const cJSON *frame)
{
	enum frame_kind kind = responses_frame_kind(frame);

	reply->has_choice |= kind != FRAME_NONE;
	if (kind == FRAME_WHOLE)
		absorb_ending(reply, frame);
	if (kind != FRAME_CHUNK)
		return;

	const char *type = json_string(frame, "type"), *name = type + strlen("response.");

	if (text_ends(name, ".delta")) {
		absorb_delta(reply, name, frame);
	} else if (text_equal(name, "output_item.added")) {
		if (responses_item_is(json_get(frame, "item"), RESPONSES_CALLS))
			add_call(reply, json_get(frame, "item"));
	} else if (text_equal(name, "output_item.done")) {
		absorb_finished_item(reply, json_get(frame, "item"));
	} else if (text_is_one_of(type, LAST_EVENTS)) {
		reply_set_word(&reply->finish_reason, name);
		absorb_ending(reply, json_get(frame, "response"));
		reply->done = true;
	}
}

enum frame_kind responses_frame_kind(const cJSON *json)
{
	if (text_starts(json_string(json, "type"), "response."))
		return FRAME_CHUNK;
	return json_array(json, "output") && (text_equal(json_string(json, "object"), "response") ||
	                                      text_starts(json_string(json, "id"), "resp"))
	               ? FRAME_WHOLE
	               : FRAME_NONE;
}

bool responses_starts_next(const struct reply *reply, const cJSON *chunk)
{
	return reply->has_choice && text_equal(json_string(chunk, "type"), "response.created");
}

bool responses_may_open_stream(const char *line, size_t len)
{
	return text_find(line, len, "\"response.created\"");
}

enum finish responses_finish(const char *reason)
{
	static const char *const reasons[FINISH_OTHER] = {
		[FINISH_STOP] = "completed done",
		[FINISH_LENGTH] = "max_output_tokens max_tokens length incomplete",
		[FINISH_FILTER] = "content_filter",
		[FINISH_REPETITION] = "repetition",
		[FINISH_ERROR] = "failed cancelled",
	};

	return finish_among(reason, reasons);
}

cJSON *responses_strip_tokens(cJSON *frame)
{
	if (cJSON_IsObject(frame))
		json_remove(frame, "logprobs");
	json_foreach(child, frame)
		responses_strip_tokens(child);
	return frame;
}
