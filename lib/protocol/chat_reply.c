/* Chat completions: reading replies, in the shapes that every server gives them. */
#include "base/text.h"
#include "protocol/chat.h"
#include "protocol/error_frame.h"
#include "protocol/markup.h"

/* Content is a string, or a list of typed parts. */
static void absorb_content(struct reply *reply, struct buf *field, const cJSON *content)
{
	reply_append(reply, field, cJSON_GetStringValue(content));
	json_foreach(part, cJSON_IsArray(content) ? content : NULL) {
		reply_append(reply, field, json_string(part, "text"));
		absorb_content(reply, &reply->reasoning, json_get(part, "thinking"));
	}
}

static struct call *call_for(struct reply *reply, const cJSON *delta, bool whole)
{
	int64_t index = json_integer(delta, "index", -1);
	const char *id = json_string_or(delta, "id", "");
	struct call *call = NULL;

	for (size_t i = whole ? 0 : reply->call_count; i > 0 && !call; i--)
		if (index < 0 || reply->calls[i - 1].index == index)
			call = &reply->calls[i - 1];
	if (call && *id && call->id && !text_equal(call->id, id)) {
		reply->two_ids_at_one_index |= index >= 0;
		call = NULL;
	}
	if (!call && !(call = reply_add_call(reply, index, NULL, NULL)))
		return NULL;
	if (*id && !call->id)
		call->id = xstrdup(id);
	return call;
}

static void absorb_call(struct reply *reply, const cJSON *delta, const cJSON *function, bool whole)
{
	struct call *call = call_for(reply, delta, whole);
	const char *name = json_string(function, "name");

	if (!call)
		return;
	/* Some servers repeat the name in every delta; a few send it in pieces. */
	if (!text_equal(name, buf_str(&call->name)))
		reply_append(reply, &call->name, name);
	reply_append_json(reply, &call->arguments, json_get(function, "arguments"));
}

static void absorb_message(struct reply *reply, const cJSON *message, bool whole)
{
	/* For some months vLLM sent the same text under both names. */
	static const char *const reasoning_fields[] = { "reasoning_content", "reasoning" };
	const cJSON *legacy_call = json_get(message, "function_call");
	size_t before = reply->text_bytes;

	for (size_t i = 0; i < ARRAY_LEN(reasoning_fields) && reply->text_bytes == before; i++)
		reply_append_reasoning(reply, reasoning_fields[i],
		                       json_string(message, reasoning_fields[i]));
	absorb_content(reply, &reply->content, json_get(message, "content"));
	reply_append(reply, &reply->content, json_string(message, "refusal"));
	reply->refused |= *json_string_or(message, "refusal", "") != '\0';
	json_foreach(call, json_array(message, "tool_calls"))
		absorb_call(reply, call, json_get(call, "function"), whole);
	if (cJSON_IsObject(legacy_call) && !json_first(json_array(message, "tool_calls")))
		absorb_call(reply, NULL, legacy_call, whole);
}

static void absorb_choice(struct reply *reply, const cJSON *choice)
{
	const cJSON *delta = json_get(choice, "delta"), *message = json_get(choice, "message");

	reply->has_choice = true;
	if (cJSON_IsObject(delta))
		absorb_message(reply, delta, false);
	else if (cJSON_IsObject(message))
		absorb_message(reply, message, true);
	else
		reply_append(reply, &reply->content, json_string(choice, "text"));

	reply_set_word(&reply->finish_reason, json_string(choice, "finish_reason"));
	reply_set_word(&reply->stop_string, json_string(choice, "stop_reason"));
	reply_set_word(&reply->stop_string, json_string(choice, "matched_stop"));
	json_foreach(token, json_array(json_get(choice, "logprobs"), "content")) {
		reply->null_logprob |= cJSON_IsNull(json_get(token, "logprob"));
		reply->closed_thinking |=
			text_equal(json_string(token, "token"), markup_think_end());
	}
}

static struct reply *find_other(const struct reply *reply, int64_t index)
{
	for (size_t i = 0; i < reply->other_count; i++)
		if (reply->others[i].index == index)
			return &reply->others[i];
	return NULL;
}

static void absorb_other(struct reply *reply, int64_t index, const cJSON *choice)
{
	struct reply *other = find_other(reply, index);

	if (!other && reply->other_count + 1 == REPLY_MAX_CHOICES)
		return;
	if (!other)
		other = PUSH(reply->others, reply->other_count);
	other->index = index;
	absorb_choice(other, choice);
	reply->text_bytes += other->text_bytes;
	other->text_bytes = 0;
}

/* Returns the error of the first choice that has one, or NULL. */
static const cJSON *absorb_choices(struct reply *reply, const cJSON *choices)
{
	const cJSON *error = NULL;
	int64_t position = 0;
	bool had_first = false;

	json_foreach(choice, choices) {
		if (!cJSON_IsObject(choice))
			continue;

		int64_t index = json_integer(choice, "index", 0);

		/* Whole messages are separate choices, even if they are not numbered. */
		if (!index && had_first && json_get(choice, "message"))
			index = position;
		if (index)
			absorb_other(reply, index, choice);
		else
			absorb_choice(reply, choice);
		if (!error && json_first(json_get(choice, "error")))
			error = json_get(choice, "error");
		had_first |= !index;
		position++;
	}
	return error;
}

static struct usage read_usage(const cJSON *usage)
{
	int64_t reasoning =
		usage_count(json_get(usage, "completion_tokens_details"), "reasoning_tokens");

	return (struct usage){
		.prompt = usage_count(usage, "prompt_tokens"),
		.completion = usage_count(usage, "completion_tokens"),
		.reasoning = reasoning ? reasoning : usage_count(usage, "reasoning_tokens"),
		.cached = usage_count(json_get(usage, "prompt_tokens_details"), "cached_tokens"),
	};
}

/* llama.cpp ends a stream with these even if the client has not asked for usage. */
static struct usage read_timings(const cJSON *timings)
{
	int64_t cached = usage_count(timings, "cache_n");

	return (struct usage){
		.prompt = cached + usage_count(timings, "prompt_n"),
		.completion = usage_count(timings, "predicted_n"),
		.cached = cached,
	};
}

void chat_absorb(struct reply *reply, const cJSON *frame)
{
	const cJSON *usage = json_get(frame, "usage"), *verbose = json_get(frame, "__verbose");

	error_frame_absorb(reply, absorb_choices(reply, json_array(frame, "choices")));
	if (json_first(usage))
		reply->usage = read_usage(usage);
	else if (json_at(frame, "timings.cache_n"))
		reply->usage = read_timings(json_get(frame, "timings"));
	if (verbose) {
		reply_set_word(&reply->stop_string, json_string(verbose, "stopping_word"));
		reply->closed_thinking |=
			text_mentions(json_string(verbose, "content"), markup_think_end());
	}
}

bool chat_starts_next(const struct reply *reply, const cJSON *chunk)
{
	const cJSON *choice = json_at(chunk, "choices.0");
	int64_t index = json_integer(choice, "index", 0);
	const struct reply *same = index ? find_other(reply, index) : reply;

	return choice && same && same->finish_reason;
}

bool chat_may_open_stream(const char *line, size_t len)
{
	return text_find(line, len, "\"role\"") && !text_find(line, len, "\"usage\"");
}

enum frame_kind chat_frame_kind(const cJSON *json)
{
	const char *object = json_string(json, "object");

	if (!json_array(json, "choices"))
		return FRAME_NONE;
	return json_at(json, "choices.0.delta") || text_equal(object, "chat.completion.chunk")
	               ? FRAME_CHUNK
	               : FRAME_WHOLE;
}

enum finish chat_finish(const char *reason)
{
	static const char *const reasons[FINISH_OTHER] = {
		[FINISH_STOP] = "stop",
		[FINISH_CALLS] = "tool_calls function_call",
		[FINISH_LENGTH] = "length max_tokens model_length",
		[FINISH_FILTER] = "content_filter",
		[FINISH_REPETITION] = "repetition",
		[FINISH_ERROR] = "abort error",
	};

	return finish_among(reason, reasons);
}

cJSON *chat_strip_tokens(cJSON *frame)
{
	json_remove(frame, "__verbose");
	json_foreach(choice, json_array(frame, "choices")) {
		json_remove(choice, "logprobs");
		json_remove(choice, "token_ids");
		json_remove(choice, "response_token_ids");
	}
	return json_array(frame, "choices");
}
