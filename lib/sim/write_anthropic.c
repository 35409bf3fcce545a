/* The server's side of Messages. */
#include <inttypes.h>
#include <stdlib.h>

#include "http/sse.h"
#include "protocol/anthropic.h"
#include "sim/writer.h"

/* Ollama's guess leaves out the tools and the template, and so is far too low. */
enum { GUESS_DIVISOR = 10 };

static unsigned signs(const struct wire *w)
{
	return SIGN_CAP | SIGN_CALLS | SIGN_FILTER | (w->streamed ? SIGN_ARGUMENT_TEXT : 0) |
	       (dialect_has(w->dialect, "sim.messages.stop_string_reason") ? SIGN_STOP_STRING : 0);
}

static cJSON *typed(const char *type)
{
	cJSON *object = json_new_object();

	json_set_string(object, "type", type);
	return object;
}

static const char *signature(const struct wire *w)
{
	return dialect_text(w->dialect, "sim.messages.signature");
}

/* As a stream announces it, or else finished. Broken arguments become an empty object. */
static cJSON *new_block(const struct wire *w, const struct part *part, bool finished)
{
	const char *text = finished ? part->text : "";

	if (part->call)
		return anthropic_call_block(part->call->id, buf_str(&part->call->name),
		                            finished ? wire_new_arguments(part->call)
		                                     : json_new_object());
	if (part->kind == PART_ANSWER)
		return part_new("text", text);
	return anthropic_thinking_block(text, finished ? text_or(signature(w), "") : "");
}

static void set_ending(const struct wire *w, cJSON *object)
{
	static const char *const reasons[FINISH_OTHER + 1] = {
		[FINISH_STOP] = "end_turn",
		[FINISH_CALLS] = "tool_use",
		[FINISH_LENGTH] = "max_tokens",
		[FINISH_FILTER] = "refusal",
	};
	const char *stop = w->reply.stop_string;

	json_set_string(object, "stop_reason",
	                stop ? dialect_text(w->dialect, "sim.messages.stop_string_reason")
	                     : reasons[reply_finish(&w->reply)]);
	json_set_string(object, "stop_sequence", stop);
}

static cJSON *new_usage(struct usage counts)
{
	cJSON *usage = json_new_object();

	if (counts.cached)
		json_set_integer(usage, "cache_read_input_tokens", counts.cached);
	json_set_integer(usage, "input_tokens", counts.prompt - counts.cached);
	json_set_integer(usage, "output_tokens", counts.completion);
	return usage;
}

static cJSON *new_message(const struct wire *w, struct usage counts)
{
	cJSON *message = typed("message");
	char *id = xasprintf("msg_%016" PRIx64, w->id);

	json_set_string(message, "id", id);
	json_set_string(message, "role", "assistant");
	json_set_string(message, "model", w->model);
	json_set(message, "content", json_new_array());
	json_set_string(message, "stop_reason", NULL);
	json_set_string(message, "stop_sequence", NULL);
	json_set(message, "usage", new_usage(counts));
	free(id);
	return message;
}

/* A server that has given up counts nothing. */
static cJSON *new_whole(const struct wire *w)
{
	cJSON *message =
		new_message(w, w->reply.finish_reason ? w->reply.usage : (struct usage){ 0 });

	part_foreach(part, w)
		json_push_to(message, "content", new_block(w, &part, true));
	set_ending(w, message);
	return message;
}

static cJSON *new_error(const struct wire *w)
{
	cJSON *body = typed("error");

	json_set_string(json_set(body, "error", typed(wire_error_type(w))), "message",
	                w->reply.error);
	return body;
}

/* The key is checked before a request comes to its route. */
static cJSON *new_refusal(const struct wire *w)
{
	return w->reply.status == 401 || dialect_has(w->dialect, "sim.messages.chat_errors")
	               ? wire_new_error(w)
	               : new_error(w);
}

/* Streams */

static void open_stream(struct wire *w, struct buf *out)
{
	struct usage counts = { .prompt = w->reply.usage.prompt, .cached = w->reply.usage.cached };
	cJSON *event = typed("message_start");

	if (dialect_has(w->dialect, "sim.messages.guesses_prompt"))
		counts = (struct usage){ .prompt = counts.prompt / GUESS_DIVISOR + 1 };
	json_set(event, "message", new_message(w, counts));
	wire_add_event(out, event);
}

static cJSON *new_block_event(const char *type, const struct part *part)
{
	cJSON *event = typed(type);

	json_set_integer(event, "index", part->number);
	return event;
}

static void add_delta(const struct part *part, const char *type, const char *key, const char *text,
                      struct buf *out)
{
	cJSON *event = new_block_event("content_block_delta", part);

	json_set_string(json_set(event, "delta", typed(type)), key, text);
	wire_add_event(out, event);
}

static void add_piece(struct wire *w, const struct part *part, const char *text, bool is_first,
                      struct buf *out)
{
	static const struct {
		const char *type, *key;
	} deltas[] = {
		[PART_REASONING] = { "thinking_delta", "thinking" },
		[PART_ANSWER] = { "text_delta", "text" },
		[PART_CALL] = { "input_json_delta", "partial_json" },
	};

	if (is_first) {
		cJSON *event = new_block_event("content_block_start", part);

		json_set(event, "content_block", new_block(w, part, false));
		wire_add_event(out, event);
	}
	if (*text)
		add_delta(part, deltas[part->kind].type, deltas[part->kind].key, text, out);
}

static void end_part(struct wire *w, const struct part *part, struct buf *out)
{
	if (part->kind == PART_REASONING && signature(w))
		add_delta(part, "signature_delta", "signature", signature(w), out);
	wire_add_event(out, new_block_event("content_block_stop", part));
}

static void finish(struct wire *w, struct buf *out)
{
	cJSON *event = typed("message_delta"), *usage = new_usage(w->reply.usage);

	if (dialect_has(w->dialect, "sim.messages.counts_prompt_once")) {
		json_remove(usage, "input_tokens");
		json_remove(usage, "cache_read_input_tokens");
	}
	set_ending(w, json_set(event, "delta", json_new_object()));
	json_set(event, "usage", usage);
	wire_add_event(out, event);
	wire_add_event(out, typed("message_stop"));
}

static void fail(struct wire *w, struct buf *out)
{
	if (!dialect_has(w->dialect, "sim.messages.chat_errors")) {
		wire_add_event(out, new_error(w));
		return;
	}

	cJSON *body = wire_new_error(w);

	buf_adds(out, "event: error\n");
	sse_add_json(out, json_copy(json_get(body, "error")));
	cJSON_Delete(body);
}

const struct writer anthropic_writer = {
	.protocol = &anthropic_protocol,
	.signs = signs,
	.whole = new_whole,
	.refusal = new_refusal,
	.open = open_stream,
	.add_piece = add_piece,
	.end_part = end_part,
	.finish = finish,
	.fail = fail,
};
