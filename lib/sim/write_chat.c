/* The server's side of chat completions. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "http/sse.h"
#include "protocol/chat.h"
#include "sim/logprobs.h"
#include "sim/tokenizer.h"
#include "sim/writer.h"

enum { QWEN_EOS_TOKEN = 248046 };

static unsigned signs(const struct wire *w)
{
	return SIGN_CAP | SIGN_CALLS | SIGN_FILTER | SIGN_ARGUMENT_TEXT |
	       (dialect_has(w->dialect, "sim.stop_field") ? SIGN_STOP_STRING : 0);
}

static cJSON *new_envelope(const struct wire *w)
{
	const char *fingerprint = dialect_text(w->dialect, "sim.fingerprint");
	cJSON *body = json_new_object();
	char *id = xasprintf("chatcmpl-%016" PRIx64, w->id);

	json_set_string(body, "id", id);
	json_set_string(body, "object", w->streamed ? "chat.completion.chunk" : "chat.completion");
	json_set_integer(body, "created", w->created);
	json_set_string(body, "model", w->model);
	if (fingerprint && !dialect_has(w->dialect, "sim.fingerprint_with_usage"))
		json_set_string(body, "system_fingerprint", fingerprint);
	json_set(body, "choices", json_new_array());
	free(id);
	return body;
}

/* Takes ownership of the message, which in a stream is a delta. */
static cJSON *new_completion(const struct wire *w, cJSON *message)
{
	cJSON *body = new_envelope(w);
	cJSON *choice = json_push(json_get(body, "choices"), json_new_object());

	json_set_integer(choice, "index", 0);
	json_set(choice, w->streamed ? "delta" : "message", message);
	json_set_string(choice, "finish_reason", NULL);
	return body;
}

static void add_finish(const struct wire *w, cJSON *body)
{
	const struct reply *reply = &w->reply;
	const char *field = dialect_text(w->dialect, "sim.stop_field");
	cJSON *choice = json_at(body, "choices.0");

	json_set_string(choice, "finish_reason", reply->finish_reason);
	if (field && reply->stop_string)
		json_set_path(dialect_has(w->dialect, "sim.stop_field_in_body") ? body : choice,
		              field, json_new_string(reply->stop_string));
	else if (field && dialect_has(w->dialect, "sim.stop_field_names_eos") &&
	         text_is_one_of(reply->finish_reason, w->streamed ? "stop tool_calls" : "stop"))
		json_set_integer(choice, field, QWEN_EOS_TOKEN);
	else if (field && dialect_has(w->dialect, "sim.stop_field_always"))
		json_set_string(choice, field, NULL);
}

static void add_usage(const struct wire *w, cJSON *body)
{
	const struct usage *counts = &w->reply.usage;
	cJSON *usage = json_set(body, "usage", json_new_object());

	json_set_integer(usage, "prompt_tokens", counts->prompt);
	json_set_integer(usage, "completion_tokens", counts->completion);
	json_set_integer(usage, "total_tokens", counts->prompt + counts->completion);
	if (dialect_has(w->dialect, "sim.counts_reasoning_tokens"))
		json_set_integer(usage, "reasoning_tokens",
		                 sim_count_tokens(buf_str(&w->reply.reasoning)));
	if (dialect_has(w->dialect, "sim.fingerprint_with_usage"))
		json_set_string(body, "system_fingerprint",
		                dialect_text(w->dialect, "sim.fingerprint"));
}

static cJSON *new_call(const struct wire *w, const struct call *call, bool named,
                       const char *arguments)
{
	cJSON *json = json_new_object();

	if (w->streamed || dialect_has(w->dialect, "sim.indexes_whole_calls"))
		json_set_integer(json, "index", call->index);
	if (named || dialect_has(w->dialect, "sim.nulls_in_call_deltas")) {
		json_set_string(json, "id", named ? call->id : NULL);
		json_set_string(json, "type", "function");
		json_set_path(json, "function.name",
		              json_new_string(named ? buf_str(&call->name) : NULL));
	}
	json_set_path(json, "function.arguments", json_new_string(arguments));
	return json;
}

static cJSON *new_message(const struct wire *w)
{
	const struct reply *reply = &w->reply;
	cJSON *message = json_new_object();

	json_set_string(message, "role", "assistant");
	json_set_string(message, "content",
	                reply->content.len || !dialect_has(w->dialect, "sim.null_content")
	                        ? buf_str(&reply->content)
	                        : NULL);
	if (reply->reasoning.len)
		json_set_string(message, dialect_text(w->dialect, "sim.reasoning_field"),
		                reply->reasoning.data);

	cJSON *calls = reply->call_count ? json_set(message, "tool_calls", json_new_array()) : NULL;

	for (size_t i = 0; i < reply->call_count; i++)
		json_push(calls,
		          new_call(w, &reply->calls[i], true, buf_str(&reply->calls[i].arguments)));
	return message;
}

static cJSON *new_whole(const struct wire *w)
{
	cJSON *body = new_completion(w, new_message(w));

	add_finish(w, body);
	add_usage(w, body);
	if (w->stop_odds > 0)
		json_set(json_at(body, "choices.0"), "logprobs",
		         sim_logprobs(&w->reply, w->stop_odds));
	return body;
}

static cJSON *new_delta(const struct wire *w)
{
	cJSON *delta = json_new_object();

	if (dialect_has(w->dialect, "sim.role_in_every_delta")) {
		json_set_string(delta, "role", "assistant");
		json_set_string(delta, "content", "");
	}
	return delta;
}

static void open_stream(struct wire *w, struct buf *out)
{
	if (dialect_has(w->dialect, "sim.role_in_every_delta"))
		return;

	cJSON *delta = json_new_object();

	json_set_string(delta, "role", "assistant");
	json_set_string(delta, "content",
	                dialect_has(w->dialect, "sim.opens_with_null") ? NULL : "");
	sse_add_json(out, new_completion(w, delta));
}

static void add_piece(struct wire *w, const struct part *part, const char *text, bool is_first,
                      struct buf *out)
{
	cJSON *delta = new_delta(w);

	if (part->call)
		json_push_to(delta, "tool_calls", new_call(w, part->call, is_first, text));
	else if (part->kind == PART_REASONING)
		json_set_string(delta, dialect_text(w->dialect, "sim.reasoning_field"), text);
	else
		json_set_string(delta, "content", text);
	sse_add_json(out, new_completion(w, delta));
}

static void finish(struct wire *w, struct buf *out)
{
	cJSON *chunk = new_completion(w, new_delta(w));

	add_finish(w, chunk);
	sse_add_json(out, chunk);
	if (w->with_usage) {
		chunk = new_envelope(w);
		add_usage(w, chunk);
		sse_add_json(out, chunk);
	}
	buf_adds(out, "data: " DONE_EVENT "\n\n");
}

static void fail(struct wire *w, struct buf *out)
{
	sse_add_json(out, wire_new_error(w));
	if (!dialect_has(w->dialect, "sim.no_done_after_error"))
		buf_adds(out, "data: " DONE_EVENT "\n\n");
}

const struct writer chat_writer = {
	.protocol = &chat_protocol,
	.signs = signs,
	.whole = new_whole,
	.refusal = wire_new_error,
	.open = open_stream,
	.add_piece = add_piece,
	.finish = finish,
	.fail = fail,
};
