#include "sim/wire.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "sim/logprobs.h"
#include "sim/tokenizer.h"

enum { QWEN_EOS_TOKEN = 248046 };

const struct wire_style wire_styles[DIALECT_COUNT] = {
	[DIALECT_GENERIC] = {
		.owner = "qwendiag",
		.context_path = "context_length",
		.reasoning_field = "reasoning_content",
		.stop_field = "stop_reason",
		.call_prefix = "call_",
		.call_digits = 16,
	},
	[DIALECT_VLLM] = {
		.context_path = "max_model_len",
		.reasoning_field = "reasoning",
		.stop_field = "stop_reason",
		.fingerprint = "vllm-simulated",
		.call_prefix = "chatcmpl-tool-",
		.call_digits = 16,
		.null_content = true,
		.counts_max_tokens = true,
	},
	[DIALECT_SGLANG] = {
		.context_path = "max_model_len",
		.reasoning_field = "reasoning_content",
		.stop_field = "matched_stop",
		.call_prefix = "call_",
		.call_digits = 24,
		.counts_max_tokens = true,
	},
	[DIALECT_LLAMA_CPP] = {
		.context_path = "meta.n_ctx",
		.reasoning_field = "reasoning_content",
		.stop_field = "__verbose.stopping_word",
		.fingerprint = "simulated",
		.call_prefix = "",
		.call_digits = 32,
	},
	[DIALECT_OLLAMA] = {
		.owner = "library",
		.reasoning_field = "reasoning",
		.fingerprint = "fp_ollama",
		.call_prefix = "call_",
		.call_digits = 8,
		.whole_calls = true,
	},
	[DIALECT_OPENAI] = {
		.owner = "system",
		/* The real one keeps this to itself, but then --context could not be found out. */
		.context_path = "context_length",
		.call_prefix = "call_",
		.call_digits = 24,
		.null_content = true,
		.counts_max_tokens = true,
	},
};

static const struct wire_style *wire_style_of(const struct wire *w)
{
	return &wire_styles[w->dialect->id];
}

static bool speaks(const struct wire *w, enum dialect_id id)
{
	return w->dialect->id == id;
}

char *wire_call_id(const struct dialect *dialect, struct rng *rng)
{
	struct buf id = { 0 };

	buf_adds(&id, wire_styles[dialect->id].call_prefix);
	for (int i = 0; i < wire_styles[dialect->id].call_digits; i++)
		buf_addf(&id, "%x", (unsigned)rng_below(rng, 16));
	return buf_detach(&id);
}

void sim_set_error(struct reply *reply, int status, const char *type, const char *message)
{
	reply->status = status;
	xreplace(&reply->error_type, type);
	xreplace(&reply->error, message);
}

/* Ollama cannot report an error inside a stream: it would look like a cut. */
bool wire_is_refusal(const struct wire *w)
{
	return w->reply.error &&
	       (!w->streamed || w->reply.status < 500 || speaks(w, DIALECT_OLLAMA));
}

/* vLLM and SGLang name errors after Python's exceptions. */
static const char *error_type(const struct wire *w)
{
	int status = w->reply.status;

	if (!speaks(w, DIALECT_VLLM) && !speaks(w, DIALECT_SGLANG))
		return w->reply.error_type;
	return status >= 500   ? "InternalServerError"
	       : status == 404 ? "NotFoundError"
	                       : "BadRequestError";
}

static cJSON *new_error(const struct wire *w)
{
	const struct reply *reply = &w->reply;
	cJSON *body = json_new_object(), *error = body;

	if (reply->status == 401 && (speaks(w, DIALECT_VLLM) || speaks(w, DIALECT_SGLANG))) {
		json_set_string(body, "error", "Unauthorized");
		return body;
	}
	if (speaks(w, DIALECT_SGLANG) && wire_is_refusal(w))
		json_set_string(body, "object", "error");
	else
		error = json_set(body, "error", json_new_object());
	json_set_string(error, "message", reply->error);
	json_set_string(error, "type", error_type(w));
	if (!speaks(w, DIALECT_LLAMA_CPP))
		json_set_string(error, "param", NULL);
	if (speaks(w, DIALECT_OLLAMA) || speaks(w, DIALECT_OPENAI))
		json_set_string(error, "code", NULL);
	else
		json_set_integer(error, "code", reply->status);
	return body;
}

static cJSON *new_envelope(const struct wire *w)
{
	cJSON *body = json_new_object();
	char *id = xasprintf("chatcmpl-%016" PRIx64, w->id);

	json_set_string(body, "id", id);
	json_set_string(body, "object", w->streamed ? "chat.completion.chunk" : "chat.completion");
	json_set_integer(body, "created", w->created);
	json_set_string(body, "model", w->model);
	/* vLLM sends it once, with the usage. */
	if (wire_style_of(w)->fingerprint && !speaks(w, DIALECT_VLLM))
		json_set_string(body, "system_fingerprint", wire_style_of(w)->fingerprint);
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
	const char *field = wire_style_of(w)->stop_field;
	cJSON *choice = json_at(body, "choices.0");

	json_set_string(choice, "finish_reason", reply->finish_reason);
	if (field && reply->stop_string)
		json_set_path(speaks(w, DIALECT_LLAMA_CPP) ? body : choice, field,
		              json_new_string(reply->stop_string));
	else if (speaks(w, DIALECT_SGLANG) &&
	         text_is_one_of(reply->finish_reason, w->streamed ? "stop tool_calls" : "stop"))
		json_set_integer(choice, field, QWEN_EOS_TOKEN);
	else if (speaks(w, DIALECT_SGLANG) || speaks(w, DIALECT_VLLM))
		json_set_string(choice, field, NULL);
}

static void add_usage(const struct wire *w, cJSON *body)
{
	const struct usage *counts = &w->reply.usage;
	cJSON *usage = json_set(body, "usage", json_new_object());

	json_set_integer(usage, "prompt_tokens", counts->prompt);
	json_set_integer(usage, "completion_tokens", counts->completion);
	json_set_integer(usage, "total_tokens", counts->prompt + counts->completion);
	if (speaks(w, DIALECT_SGLANG))
		json_set_integer(usage, "reasoning_tokens",
		                 sim_count_tokens(buf_str(&w->reply.reasoning)));
	if (speaks(w, DIALECT_VLLM))
		json_set_string(body, "system_fingerprint", wire_style_of(w)->fingerprint);
}

static cJSON *new_call(const struct wire *w, const struct call *call, bool named,
                       const char *arguments)
{
	cJSON *json = json_new_object();

	if (w->streamed || speaks(w, DIALECT_OLLAMA) || speaks(w, DIALECT_SGLANG))
		json_set_integer(json, "index", call->index);
	if (named || speaks(w, DIALECT_SGLANG)) {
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
	                reply->content.len || !wire_style_of(w)->null_content
	                        ? buf_str(&reply->content)
	                        : NULL);
	if (reply->reasoning.len)
		json_set_string(message, wire_style_of(w)->reasoning_field, reply->reasoning.data);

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

/* Takes ownership of the data. */
static void add_event(struct buf *out, cJSON *data)
{
	buf_adds(out, "data: ");
	json_write(out, data);
	buf_adds(out, "\n\n");
	cJSON_Delete(data);
}

/* Ollama repeats the role in every delta; the others send it once, in one of its own. */
static cJSON *new_delta(const struct wire *w)
{
	cJSON *delta = json_new_object();

	if (speaks(w, DIALECT_OLLAMA)) {
		json_set_string(delta, "role", "assistant");
		json_set_string(delta, "content", "");
	}
	return delta;
}

void wire_open(const struct wire *w, struct buf *out)
{
	if (speaks(w, DIALECT_OLLAMA))
		return;

	cJSON *delta = json_new_object();

	json_set_string(delta, "role", "assistant");
	json_set_string(delta, "content", speaks(w, DIALECT_LLAMA_CPP) ? NULL : "");
	add_event(out, new_completion(w, delta));
}

/* The next tokens of a field, to be freed. */
static char *take(const struct buf *field, size_t *sent, int64_t tokens)
{
	const char *start = buf_str(field) + *sent;
	size_t len = sim_token_bytes(start, tokens);

	*sent += len;
	return xstrndup(start, len);
}

static void add_text_piece(cJSON *delta, const char *key, const struct buf *field, size_t *sent,
                           int tokens)
{
	char *piece = take(field, sent, tokens);

	json_set_string(delta, key, piece);
	free(piece);
}

static void add_call_piece(struct wire *w, cJSON *delta, int tokens)
{
	const struct call *call = &w->reply.calls[w->calls_sent];
	int64_t wanted = wire_style_of(w)->whole_calls ? INT64_MAX : w->call_named ? tokens : 0;
	char *piece = take(&call->arguments, &w->arguments_sent, wanted);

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
		add_text_piece(delta, wire_style_of(w)->reasoning_field, &reply->reasoning,
		               &w->reasoning_sent, tokens);
	else if (answering)
		add_text_piece(delta, "content", &reply->content, &w->content_sent, tokens);
	else
		add_call_piece(w, delta, tokens);
	add_event(out, new_completion(w, delta));
	return true;
}

static void add_last_chunks(const struct wire *w, struct buf *out)
{
	cJSON *chunk = new_completion(w, new_delta(w));

	add_finish(w, chunk);
	add_event(out, chunk);
	if (w->with_usage) {
		chunk = new_envelope(w);
		add_usage(w, chunk);
		add_event(out, chunk);
	}
}

void wire_close(const struct wire *w, struct buf *out)
{
	const struct reply *reply = &w->reply;

	if (reply->error)
		add_event(out, new_error(w));
	else if (reply->finish_reason)
		add_last_chunks(w, out);
	if (reply->error ? !speaks(w, DIALECT_LLAMA_CPP) : reply->finish_reason != NULL)
		buf_adds(out, "data: [DONE]\n\n");
}
