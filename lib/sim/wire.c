#include "sim/wire.h"

#include <stdlib.h>

#include "http/sse.h"
#include "sim/tokenizer.h"
#include "sim/writer.h"

enum { USUAL_CALL_DIGITS = 16 };

static const struct writer *writer_of(const struct wire *w)
{
	static const struct writer *const others[] = { &responses_writer, &anthropic_writer,
		                                       &ollama_writer };

	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		if (others[i]->protocol == w->protocol)
			return others[i];
	return &chat_writer;
}

void wire_release(struct wire *w)
{
	cJSON_Delete(w->settings);
	reply_release(&w->reply);
}

unsigned wire_signs(const struct wire *w)
{
	return writer_of(w)->signs(w);
}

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
	                          dialect_has(w->dialect, "errors_look_like_cuts") ||
	                          dialect_has(w->dialect, "errors_break_streams"));
}

const char *wire_error_type(const struct wire *w)
{
	int status = w->reply.status;

	if (!dialect_has(w->dialect, "sim.python_errors"))
		return w->reply.error_type;
	return status >= 500   ? "InternalServerError"
	       : status == 404 ? "NotFoundError"
	                       : "BadRequestError";
}

cJSON *wire_new_error(const struct wire *w)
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
	json_set_string(error, "type", wire_error_type(w));
	if (!dialect_has(w->dialect, "sim.errors_lack_param"))
		json_set_string(error, "param", NULL);
	if (dialect_has(w->dialect, "sim.null_error_code"))
		json_set_string(error, "code", NULL);
	else
		json_set_integer(error, "code", reply->status);
	return body;
}

void wire_whole(const struct wire *w, struct buf *out)
{
	cJSON *body = (w->reply.error ? writer_of(w)->refusal : writer_of(w)->whole)(w);

	json_write(out, body);
	cJSON_Delete(body);
}

struct part wire_part(const struct wire *w, size_t number)
{
	const struct reply *reply = &w->reply;
	size_t answer_at = reply->reasoning.len > 0;
	size_t calls_at = answer_at + (reply->content.len > 0);

	if (number < answer_at)
		return (struct part){ PART_REASONING, (int64_t)number, reply->reasoning.data };
	if (number < calls_at)
		return (struct part){ PART_ANSWER, (int64_t)number, reply->content.data };
	if (number - calls_at >= reply->call_count)
		return (struct part){ 0 };

	const struct call *call = &reply->calls[number - calls_at];

	return (struct part){ PART_CALL, (int64_t)number, buf_str(&call->arguments), call };
}

cJSON *wire_new_arguments(const struct call *call)
{
	cJSON *text = json_new_string(buf_str(&call->arguments));
	cJSON *arguments = arguments_as_object(text);

	cJSON_Delete(text);
	return arguments;
}

void wire_add_event(struct buf *out, cJSON *event)
{
	buf_addf(out, "event: %s\n", json_string(event, "type"));
	sse_add_json(out, event);
}

void wire_open(struct wire *w, struct buf *out)
{
	if (writer_of(w)->open)
		writer_of(w)->open(w, out);
}

static void end_sent_parts(struct wire *w, struct buf *out)
{
	while (writer_of(w)->end_part && w->parts_ended < w->parts_sent) {
		struct part part = wire_part(w, w->parts_ended++);

		writer_of(w)->end_part(w, &part, out);
	}
}

/* A call's name comes before any of its arguments, unless it must come whole. */
static int64_t call_piece_tokens(const struct wire *w, bool is_first, int tokens)
{
	if (dialect_has(w->dialect, "sim.whole_calls") || !(wire_signs(w) & SIGN_ARGUMENT_TEXT))
		return INT64_MAX;
	return is_first ? 0 : tokens;
}

bool wire_next(struct wire *w, int tokens, struct buf *out)
{
	struct part part = wire_part(w, w->parts_sent);

	if (!part.text)
		return false;

	bool is_first = w->parts_begun == w->parts_sent;
	const char *rest = part.text + w->bytes_sent;
	size_t len =
		sim_token_bytes(rest, part.call ? call_piece_tokens(w, is_first, tokens) : tokens);
	char *piece = xstrndup(rest, len);

	if (is_first && !dialect_has(w->dialect, "sim.ends_parts_last"))
		end_sent_parts(w, out);
	writer_of(w)->add_piece(w, &part, piece, is_first, out);
	free(piece);
	w->parts_begun += is_first;
	w->parts_sent += !rest[len];
	w->bytes_sent = rest[len] ? w->bytes_sent + len : 0;
	return true;
}

void wire_close(struct wire *w, struct buf *out)
{
	if (w->reply.error) {
		writer_of(w)->fail(w, out);
	} else if (w->reply.finish_reason) {
		end_sent_parts(w, out);
		writer_of(w)->finish(w, out);
	}
}
