#include "protocol/reply.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { ERROR_MAX_BYTES = 4096, TYPICAL_BYTES_PER_TOKEN = 4 };

static const char *const ending_names[] = {
	[ENDING_COMPLETE] = "complete",       [ENDING_BROKEN] = "broken",
	[ENDING_UNREACHABLE] = "unreachable", [ENDING_TIMEOUT] = "timeout",
	[ENDING_CUT_SHORT] = "cut-short",     [ENDING_TOO_LARGE] = "too-large",
};

const char *ending_name(enum ending ending)
{
	return ending_names[ending];
}

enum ending ending_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(ending_names); i++)
		if (text_equal(name, ending_names[i]))
			return (enum ending)i;
	return ENDING_COMPLETE;
}

/* The ten bits of the surrogate at s, if it is of the kind that `half` (A0 or B0) starts. */
static int surrogate_bits(const char *s, int half)
{
	const unsigned char *p = (const unsigned char *)s;

	if (p[0] != 0xED || (p[1] & 0xF0) != half || !p[2])
		return -1;
	return (p[1] & 0x0F) << 6 | (p[2] & 0x3F);
}

static void append(struct reply *reply, struct buf *field, const char *text)
{
	if (!text || !*text)
		return;
	reply->text_bytes += strlen(text);

	/* Some servers cut an emoji between its two UTF-16 halves. */
	int low = surrogate_bits(text, 0xB0);
	int high = low >= 0 && field->len >= 3 ? surrogate_bits(field->data + field->len - 3, 0xA0)
	                                       : -1;

	if (high >= 0) {
		buf_truncate(field, field->len - 3);
		utf8_add(field, (uint32_t)(0x10000 + (high << 10 | low)));
		text += 3;
	}
	buf_adds(field, text);
}

/* Content is a string, or a list of typed parts. */
static void absorb_content(struct reply *reply, struct buf *field, const cJSON *content)
{
	append(reply, field, cJSON_GetStringValue(content));
	json_foreach(part, cJSON_IsArray(content) ? content : NULL) {
		append(reply, field, json_string(part, "text"));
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
	if (!call) {
		if (reply->call_count == REPLY_MAX_CALLS)
			return NULL;
		call = PUSH(reply->calls, reply->call_count);
		call->index = index;
	}
	if (*id && !call->id)
		call->id = xstrdup(id);
	return call;
}

static void absorb_call(struct reply *reply, const cJSON *delta, const cJSON *function, bool whole)
{
	struct call *call = call_for(reply, delta, whole);
	const cJSON *arguments = json_get(function, "arguments");
	const char *name = json_string(function, "name");

	if (!call)
		return;
	/* Some servers repeat the name in every delta; a few send it in pieces. */
	if (!text_equal(name, buf_str(&call->name)))
		append(reply, &call->name, name);
	if (json_present(arguments) && !cJSON_IsString(arguments)) {
		char *text = json_text(arguments);

		append(reply, &call->arguments, text);
		free(text);
	} else {
		append(reply, &call->arguments, cJSON_GetStringValue(arguments));
	}
}

static void absorb_message(struct reply *reply, const cJSON *message, bool whole)
{
	/* For some months vLLM sent the same text under both names. */
	static const char *const reasoning_fields[] = { "reasoning_content", "reasoning" };
	const cJSON *legacy_call = json_get(message, "function_call");
	size_t before = reply->text_bytes;

	for (size_t i = 0; i < ARRAY_LEN(reasoning_fields) && reply->text_bytes == before; i++) {
		append(reply, &reply->reasoning, json_string(message, reasoning_fields[i]));
		if (reply->text_bytes > before)
			reply->reasoning_field = reasoning_fields[i];
	}
	absorb_content(reply, &reply->content, json_get(message, "content"));
	append(reply, &reply->content, json_string(message, "refusal"));
	json_foreach(call, json_array(message, "tool_calls"))
		absorb_call(reply, call, json_get(call, "function"), whole);
	if (cJSON_IsObject(legacy_call) && !json_first(json_array(message, "tool_calls")))
		absorb_call(reply, NULL, legacy_call, whole);
	reply->pieces += reply->text_bytes > before;
}

static void keep(char **slot, const char *text)
{
	if (text && *text)
		xreplace(slot, text);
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
		append(reply, &reply->content, json_string(choice, "text"));

	keep(&reply->finish_reason, json_string(choice, "finish_reason"));
	keep(&reply->stop_string, json_string(choice, "stop_reason"));
	keep(&reply->stop_string, json_string(choice, "matched_stop"));
	json_foreach(token, json_array(json_get(choice, "logprobs"), "content")) {
		reply->null_logprob |= cJSON_IsNull(json_get(token, "logprob"));
		reply->closed_thinking |= text_equal(json_string(token, "token"), "</think>");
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
	reply->pieces += other->pieces;
	other->text_bytes = other->pieces = 0;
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

/* The part of a body that describes an error, in any server's shape; or NULL. */
static const cJSON *find_error(const cJSON *object)
{
	const cJSON *error = json_get(object, "error");

	if (json_first(error) || *json_string_or(object, "error", ""))
		return error;
	if (json_get(object, "choices"))
		return NULL;
	if (text_equal(json_string(object, "object"), "error") || json_string(object, "message"))
		return object;
	return json_get(object, "detail");
}

static void absorb_error(struct reply *reply, const cJSON *error)
{
	const char *message =
		cJSON_IsString(error) ? cJSON_GetStringValue(error) : json_string(error, "message");
	/* OpenRouter says "Provider returned error", and has the provider's own words here. */
	const char *raw = json_string(json_get(error, "metadata"), "raw");
	char *text = !message ? json_text(error)
	             : raw    ? xasprintf("%s: %s", message, raw)
	                      : xstrdup(message);
	int64_t code = json_integer(error, "code", 0);

	reply->error = xstrndup(text, MIN(strlen(text), ERROR_MAX_BYTES));
	reply->error_type = xasprintf("%.100s %.100s", json_string_or(error, "type", ""),
	                              json_string_or(error, "code", ""));
	reply->error_code = code >= 100 && code < 600 ? (int)code : 0;
	free(text);
}

static int64_t token_count(const cJSON *object, const char *key)
{
	int64_t count = json_integer(object, key, 0);

	return count > 0 && count <= INT32_MAX ? count : 0;
}

static struct usage read_usage(const cJSON *usage)
{
	int64_t reasoning =
		token_count(json_get(usage, "completion_tokens_details"), "reasoning_tokens");

	return (struct usage){
		.prompt = token_count(usage, "prompt_tokens"),
		.completion = token_count(usage, "completion_tokens"),
		.reasoning = reasoning ? reasoning : token_count(usage, "reasoning_tokens"),
		.cached = token_count(json_get(usage, "prompt_tokens_details"), "cached_tokens"),
	};
}

/* llama.cpp ends a stream with these even if the client has not asked for usage. */
static struct usage read_timings(const cJSON *timings)
{
	int64_t cached = token_count(timings, "cache_n");

	return (struct usage){
		.prompt = cached + token_count(timings, "prompt_n"),
		.completion = token_count(timings, "predicted_n"),
		.cached = cached,
	};
}

void reply_absorb(struct reply *reply, const cJSON *object)
{
	const cJSON *usage = json_get(object, "usage"), *verbose = json_get(object, "__verbose");
	const cJSON *in_choice = absorb_choices(reply, json_array(object, "choices"));
	const cJSON *error = find_error(object);

	if (!error)
		error = in_choice;
	if (json_first(usage))
		reply->usage = read_usage(usage);
	else if (json_at(object, "timings.cache_n"))
		reply->usage = read_timings(json_get(object, "timings"));
	if (json_present(error) && !reply->error)
		absorb_error(reply, error);
	if (verbose) {
		keep(&reply->stop_string, json_string(verbose, "stopping_word"));
		reply->closed_thinking |=
			text_mentions(json_string(verbose, "content"), "</think>");
	}
}

struct reply reply_choice(const struct reply *reply, size_t number)
{
	static const struct reply absent;
	struct reply view = *reply;

	if (!number)
		return view;

	const struct reply *own =
		number <= reply->other_count ? &reply->others[number - 1] : &absent;

	view.has_choice = own->has_choice;
	view.reasoning = own->reasoning;
	view.content = own->content;
	view.reasoning_field = own->reasoning_field;
	view.calls = own->calls;
	view.call_count = own->call_count;
	view.finish_reason = own->finish_reason;
	view.stop_string = own->stop_string;
	view.two_ids_at_one_index = own->two_ids_at_one_index;
	view.null_logprob = own->null_logprob;
	view.closed_thinking = own->closed_thinking;
	view.index = own->has_choice ? own->index : (int64_t)number;
	return view;
}

bool reply_is_finished(const struct reply *reply, int64_t choices)
{
	for (size_t i = 0; i < reply->other_count; i++)
		if (!reply->others[i].finish_reason)
			return false;
	return reply->finish_reason && (int64_t)reply->other_count + 1 >= choices;
}

bool reply_precedes(const struct reply *reply, const cJSON *chunk)
{
	const cJSON *choice = json_at(chunk, "choices.0");
	int64_t index = json_integer(choice, "index", 0);
	const struct reply *same = index ? find_other(reply, index) : reply;

	return choice && same && same->finish_reason;
}

int64_t reply_output_tokens(const struct reply *reply)
{
	if (reply->usage.completion)
		return reply->usage.completion;
	return (int64_t)MAX(reply->pieces, reply->text_bytes / TYPICAL_BYTES_PER_TOKEN);
}

void reply_release(struct reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		free(reply->calls[i].id);
		buf_release(&reply->calls[i].name);
		buf_release(&reply->calls[i].arguments);
	}
	free(reply->calls);
	for (size_t i = 0; i < reply->other_count; i++)
		reply_release(&reply->others[i]);
	free(reply->others);
	buf_release(&reply->reasoning);
	buf_release(&reply->content);
	free(reply->ending_detail);
	free(reply->unreadable);
	free(reply->finish_reason);
	free(reply->stop_string);
	free(reply->error);
	free(reply->error_type);
	*reply = (struct reply){ 0 };
}
