/* The server's side of Ollama's /api/chat. */
#include <time.h>

#include "protocol/ollama.h"
#include "sim/writer.h"

static unsigned signs(const struct wire *w)
{
	(void)w;
	return SIGN_CAP;
}

static cJSON *new_frame(const struct wire *w)
{
	cJSON *frame = json_new_object();
	time_t created = (time_t)w->created;
	char stamp[sizeof("2000-01-01T00:00:00Z")];
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&created, &utc));
	json_set_string(frame, "model", w->model);
	json_set_string(frame, "created_at", stamp);
	json_set(frame, "message", message_new("assistant", ""));
	json_set_bool(frame, "done", false);
	return frame;
}

static void add_part(cJSON *frame, const struct part *part, const char *text)
{
	cJSON *message = json_get(frame, "message");
	const struct call *call = part->call;

	if (!call) {
		json_set_string(message, part->kind == PART_ANSWER ? "content" : "thinking", text);
		return;
	}

	cJSON *entry = ollama_call(call->id, buf_str(&call->name), wire_new_arguments(call));

	json_set_integer(json_get(entry, "function"), "index", call->index);
	json_push_to(message, "tool_calls", entry);
}

static cJSON *new_last_frame(const struct wire *w)
{
	cJSON *frame = new_frame(w);

	json_set_bool(frame, "done", true);
	json_set_string(frame, "done_reason",
	                reply_finish(&w->reply) == FINISH_LENGTH ? "length" : "stop");
	json_set_integer(frame, "prompt_eval_count", w->reply.usage.prompt);
	json_set_integer(frame, "eval_count", w->reply.usage.completion);
	return frame;
}

static cJSON *new_whole(const struct wire *w)
{
	cJSON *frame = w->reply.finish_reason ? new_last_frame(w) : new_frame(w);

	part_foreach(part, w)
		add_part(frame, &part, part.text);
	return frame;
}

static cJSON *new_error(const struct wire *w)
{
	cJSON *body = json_new_object();

	json_set_string(body, "error", w->reply.error);
	return body;
}

/* Frees the frame. */
static void add_line(struct buf *out, cJSON *frame)
{
	json_write(out, frame);
	buf_addc(out, '\n');
	cJSON_Delete(frame);
}

static void add_piece(struct wire *w, const struct part *part, const char *text, bool is_first,
                      struct buf *out)
{
	cJSON *frame = new_frame(w);

	(void)is_first;
	add_part(frame, part, text);
	add_line(out, frame);
}

static void finish(struct wire *w, struct buf *out)
{
	add_line(out, new_last_frame(w));
}

static void fail(struct wire *w, struct buf *out)
{
	add_line(out, new_error(w));
}

const struct writer ollama_writer = {
	.protocol = &ollama_protocol,
	.signs = signs,
	.whole = new_whole,
	.refusal = new_error,
	.add_piece = add_piece,
	.finish = finish,
	.fail = fail,
};
