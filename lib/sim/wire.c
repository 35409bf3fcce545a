#include "sim/wire.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "http/sse.h"
#include "sim/logprobs.h"
#include "sim/tokenizer.h"

enum { QWEN_EOS_TOKEN = 248046, USUAL_CALL_DIGITS = 16 };

char *wire_call_id(const struct dialect *dialect, struct rng *rng)
{
	const cJSON *style = dialect_get(dialect, "sim");
	struct buf id = { 0 };

	buf_adds(&id, json_string_or(style, "call_prefix", ""));
	for (int64_t n = json_integer(style, "call_digits", USUAL_CALL_DIGITS); n > 0; n--)
		buf_addf(&id, "%x", (unsigned)rng_below(rng, 16));
	return buf_detach(&id);
}

void sim_set_error(struct reply *reply, int status, const char *type, const char *message)
{
	reply->status = status;
	xreplace(&reply->error_type, type);
	xreplace(&reply->error, message);
}

bool wire_is_refusal(const struct wire *w)
{
	return w->reply.error && (!w->streamed || w->reply.status < 500 ||
	                          dialect_has(w->dialect, "errors_look_like_cuts"));
}

static const char *error_type(const struct wire *w)
{
	int status = w->reply.status;

	if (!dialect_has(w->dialect, "sim.python_errors"))
		return w->reply.error_type;
	return status >= 500   ? "InternalServerError"
	       : status == 404 ? "NotFoundError"
	                       : "BadRequestError";
}

static cJSON *new_error(const struct wire *w)
{
	const struct reply *reply = &w->reply;
	cJSON *body = json_new_object(), *error = body;

	if (reply->status == 401 && dialect_has(w->dialect, "sim.python_errors")) {
		json_set_string(body, "error", "Unauthorized");
		return body;
	}
	if (dialect_has(w->dialect, "sim.flat_refusals") && wire_is_refusal(w))
		json_set_string(body, "object", "error");
	else
		error = json_set(body, "error", json_new_object());
	json_set_string(error, "message", reply->error);
	json_set_string(error, "type", error_type(w));
	if (!dialect_has(w->dialect, "sim.errors_lack_param"))
		json_set_string(error, "param", NULL);
	if (dialect_has(w->dialect, "sim.null_error_code"))
		json_set_string(error, "code", NULL);
	else
		json_set_integer(error, "code", reply->status);
	return body;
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

void wire_whole(const struct wire *w, struct buf *out)
{
	cJSON *body = w->reply.error ? new_error(w) : new_completion(w, new_message(w));

	if (!w->reply.error) {
		add_finish(w, body);
		add_usage(w, body);
		if (w->stop_odds > 0)
			json_set(json_at(body, "choices.0"), "logprobs",
			         sim_logprobs(&w->reply, w->stop_odds));
	}
	json_write(out, body);
	cJSON_Delete(body);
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

void wire_open(const struct wire *w, struct buf *out)
{
	if (dialect_has(w->dialect, "sim.role_in_every_delta"))
		return;

	cJSON *delta = json_new_object();

	json_set_string(delta, "role", "assistant");
	json_set_string(delta, "content",
	                dialect_has(w->dialect, "sim.opens_with_null") ? NULL : "");
	sse_add_json(out, new_completion(w, delta));
}

/* The next tokens of a field, to be freed. */
static char *next_tokens(const struct buf *field, size_t *sent, int64_t tokens)
{
	const char *start = buf_str(field) + *sent;
	size_t len = sim_token_bytes(start, tokens);

	*sent += len;
	return xstrndup(start, len);
}

static void add_text_piece(cJSON *delta, const char *key, const struct buf *field, size_t *sent,
                           int tokens)
{
	char *piece = next_tokens(field, sent, tokens);

	json_set_string(delta, key, piece);
	free(piece);
}

static void add_call_piece(struct wire *w, cJSON *delta, int tokens)
{
	const struct call *call = &w->reply.calls[w->calls_sent];
	bool whole = dialect_has(w->dialect, "sim.whole_calls");
	int64_t wanted = whole ? INT64_MAX : w->call_named ? tokens : 0;
	char *piece = next_tokens(&call->arguments, &w->arguments_sent, wanted);

	json_push(json_set(delta, "tool_calls", json_new_array()),
	          new_call(w, call, !w->call_named, piece));
	free(piece);
	w->call_named = w->arguments_sent < call->arguments.len;
	if (!w->call_named) {
		w->calls_sent++;
		w->arguments_sent = 0;
	}
}

bool wire_next(struct wire *w, int tokens, struct buf *out)
{
	const struct reply *reply = &w->reply;
	bool thinking = w->reasoning_sent < reply->reasoning.len;
	bool answering = w->content_sent < reply->content.len;

	if (!thinking && !answering && w->calls_sent == reply->call_count)
		return false;

	cJSON *delta = new_delta(w);

	if (thinking)
		add_text_piece(delta, dialect_text(w->dialect, "sim.reasoning_field"),
		               &reply->reasoning, &w->reasoning_sent, tokens);
	else if (answering)
		add_text_piece(delta, "content", &reply->content, &w->content_sent, tokens);
	else
		add_call_piece(w, delta, tokens);
	sse_add_json(out, new_completion(w, delta));
	return true;
}

static void add_last_chunks(const struct wire *w, struct buf *out)
{
	cJSON *chunk = new_completion(w, new_delta(w));

	add_finish(w, chunk);
	sse_add_json(out, chunk);
	if (w->with_usage) {
		chunk = new_envelope(w);
		add_usage(w, chunk);
		sse_add_json(out, chunk);
	}
}

void wire_close(const struct wire *w, struct buf *out)
{
	const struct reply *reply = &w->reply;

	if (reply->error)
		sse_add_json(out, new_error(w));
	else if (reply->finish_reason)
		add_last_chunks(w, out);
	if (reply->error ? !dialect_has(w->dialect, "sim.no_done_after_error")
	                 : reply->finish_reason != NULL)
		buf_adds(out, "data: [DONE]\n\n");
}
