/* The server's side of Responses. */
#include <inttypes.h>
#include <stdlib.h>

#include "http/sse.h"
#include "protocol/responses.h"
#include "sim/tokenizer.h"
#include "sim/writer.h"

/* The request's fields that a response repeats. */
#define REPEATED                                                                                   \
	"instructions max_output_tokens parallel_tool_calls temperature tool_choice tools top_p"

/* How the text of an item is streamed. */
struct channel {
	const char *text_event;
	const char *part_event, *part_type, *index_key; /* NULL if the text stands in no part */
};

static const struct channel thoughts = { "reasoning_text", "content_part", "reasoning_text",
	                                 "content_index" },
			    summary = { "reasoning_summary_text", "reasoning_summary_part",
	                                "summary_text", "summary_index" },
			    answer = { "output_text", "content_part", "output_text",
	                               "content_index" },
			    arguments = { "function_call_arguments" };

static unsigned signs(const struct wire *w)
{
	return SIGN_FILTER | SIGN_ARGUMENT_TEXT |
	       (dialect_has(w->dialect, "sim.responses.hides_cap") ? 0 : SIGN_CAP);
}

static const char *reasoning_fields(const struct wire *w)
{
	return text_or(dialect_text(w->dialect, "sim.responses.writes_reasoning"), "content");
}

static const struct channel *channel_of(const struct wire *w, const struct part *part)
{
	if (part->kind != PART_REASONING)
		return part->call ? &arguments : &answer;
	return text_is_one_of("content", reasoning_fields(w)) ? &thoughts : &summary;
}

static void set_item_id(cJSON *object, const char *key, const struct wire *w,
                        const struct part *part)
{
	static const char *const prefixes[] = {
		[PART_REASONING] = "rs", [PART_ANSWER] = "msg", [PART_CALL] = "fc"
	};
	char *id = xasprintf("%s_%016" PRIx64 "%" PRIx64, prefixes[part->kind], w->id,
	                     (uint64_t)part->number);

	json_set_string(object, key, id);
	free(id);
}

/* As it is announced, before any of its text; or else finished. */
static cJSON *new_item(const struct wire *w, const struct part *part, bool finished)
{
	const struct call *call = part->call;
	const char *text = finished ? part->text : "";
	cJSON *item =
		call ? responses_call_item(call->id, buf_str(&call->name), text)
		: part->kind == PART_ANSWER
			? responses_answer_item(NULL, text)
			: responses_reasoning_item(NULL, text, finished ? reasoning_fields(w) : "");

	set_item_id(item, "id", w, part);
	json_set_string(item, "status", finished ? "completed" : "in_progress");
	if (!finished && !call)
		json_set(item, "content", json_new_array());
	return item;
}

static cJSON *new_response(const struct wire *w, const char *status)
{
	cJSON *response = json_new_object();
	char *id = xasprintf("resp_%016" PRIx64, w->id);

	json_set_string(response, "id", id);
	json_set_string(response, "object", "response");
	json_set_integer(response, "created_at", w->created);
	json_set_string(response, "model", w->model);
	json_set_string(response, "status", status);
	json_set(response, "output", json_new_array());
	json_set(response, "tools", json_new_array());
	json_set_string(response, "tool_choice", "auto");
	json_set_bool(response, "parallel_tool_calls", true);
	json_foreach(field, dialect_has(w->dialect, "sim.responses.terse") ? NULL : w->settings)
		if (json_present(field) && text_is_one_of(field->string, REPEATED))
			json_set(response, field->string, json_copy(field));
	free(id);
	return response;
}

/* A server that has given up counts nothing. */
static cJSON *new_usage(const struct wire *w)
{
	struct usage counts = w->reply.finish_reason ? w->reply.usage : (struct usage){ 0 };
	cJSON *usage = json_new_object(), *input = json_new_object();

	if (dialect_has(w->dialect, "sim.counts_reasoning_tokens"))
		counts.reasoning = sim_count_tokens(buf_str(&w->reply.reasoning));
	json_set_integer(usage, "input_tokens", counts.prompt);
	json_set(usage, "input_tokens_details", input);
	json_set_integer(input, "cached_tokens", counts.cached);
	json_set_integer(input, "cache_write_tokens", 0);
	json_set_integer(usage, "output_tokens", counts.completion);
	json_set_integer(json_set(usage, "output_tokens_details", json_new_object()),
	                 "reasoning_tokens", counts.reasoning);
	json_set_integer(usage, "total_tokens", counts.prompt + counts.completion);
	return usage;
}

/* Why the response is incomplete, or NULL if the server does not say that it is. */
static const char *shortfall(const struct wire *w)
{
	enum finish finish = reply_finish(&w->reply);

	if (finish == FINISH_LENGTH && wire_signs(w) & SIGN_CAP)
		return "max_output_tokens";
	return finish == FINISH_FILTER ? "content_filter" : NULL;
}

static cJSON *new_whole(const struct wire *w)
{
	const char *reason = shortfall(w);
	cJSON *response = new_response(w, reason ? "incomplete" : "completed");

	if (reason)
		json_set_path(response, "incomplete_details.reason", json_new_string(reason));
	part_foreach(part, w)
		json_push_to(response, "output", new_item(w, &part, true));
	json_set(response, "usage", new_usage(w));
	return response;
}

/* Streams */

/* The stage may be NULL. */
static cJSON *new_event(struct wire *w, const char *name, const char *stage)
{
	cJSON *event = json_new_object();
	char *type = xasprintf("response.%s%s%s", name, stage ? "." : "", text_or(stage, ""));

	json_set_string(event, "type", type);
	json_set_integer(event, "sequence_number", w->events++);
	free(type);
	return event;
}

/* Takes the response. */
static void add_response_event(struct wire *w, const char *name, cJSON *response, struct buf *out)
{
	cJSON *event = new_event(w, name, NULL);

	json_set(event, "response", response);
	wire_add_event(out, event);
}

static void add_item_event(struct wire *w, const struct part *part, bool finished, struct buf *out)
{
	cJSON *event = new_event(w, "output_item", finished ? "done" : "added");

	json_set_integer(event, "output_index", part->number);
	json_set(event, "item", new_item(w, part, finished));
	wire_add_event(out, event);
}

/* An event about what is inside an item. */
static cJSON *new_inner_event(struct wire *w, const struct part *part, const char *name,
                              const char *stage)
{
	cJSON *event = new_event(w, name, stage);

	set_item_id(event, "item_id", w, part);
	json_set_integer(event, "output_index", part->number);
	if (channel_of(w, part)->index_key)
		json_set_integer(event, channel_of(w, part)->index_key, 0);
	return event;
}

static void add_part_event(struct wire *w, const struct part *part, bool finished, struct buf *out)
{
	const struct channel *channel = channel_of(w, part);

	if (!channel->part_event)
		return;

	cJSON *event = new_inner_event(w, part, channel->part_event, finished ? "done" : "added");
	cJSON *inner =
		json_set(event, "part", part_new(channel->part_type, finished ? part->text : ""));

	if (channel == &answer)
		json_set(inner, "annotations", json_new_array());
	wire_add_event(out, event);
}

/* A piece of the item's text, or for NULL all of it. */
static void add_text_event(struct wire *w, const struct part *part, const char *piece,
                           struct buf *out)
{
	const struct channel *channel = channel_of(w, part);
	cJSON *event = new_inner_event(w, part, channel->text_event, piece ? "delta" : "done");

	if (piece)
		json_set_string(event, "delta", piece);
	else
		json_set_string(event, part->call ? "arguments" : "text", part->text);
	if (part->call && !piece)
		json_set_string(event, "name", buf_str(&part->call->name));
	if (channel == &answer)
		json_set(event, "logprobs", json_new_array());
	wire_add_event(out, event);
}

static void open_stream(struct wire *w, struct buf *out)
{
	add_response_event(w, "created", new_response(w, "in_progress"), out);
	add_response_event(w, "in_progress", new_response(w, "in_progress"), out);
}

static void add_piece(struct wire *w, const struct part *part, const char *text, bool is_first,
                      struct buf *out)
{
	if (is_first) {
		add_item_event(w, part, false, out);
		add_part_event(w, part, false, out);
	}
	if (*text)
		add_text_event(w, part, text, out);
}

static void end_part(struct wire *w, const struct part *part, struct buf *out)
{
	add_text_event(w, part, NULL, out);
	add_part_event(w, part, true, out);
	add_item_event(w, part, true, out);
}

static void finish(struct wire *w, struct buf *out)
{
	bool says_so = shortfall(w) && !dialect_has(w->dialect, "sim.responses.always_completes");

	add_response_event(w, says_so ? "incomplete" : "completed", new_whole(w), out);
}

static void fail(struct wire *w, struct buf *out)
{
	if (dialect_has(w->dialect, "sim.responses.chat_errors")) {
		sse_add_json(out, wire_new_error(w));
		return;
	}

	cJSON *response = new_response(w, "failed");

	json_set_path(response, "error.code", json_new_string("server_error"));
	json_set_path(response, "error.message", json_new_string(w->reply.error));
	add_response_event(w, "failed", response, out);
}

const struct writer responses_writer = {
	.protocol = &responses_protocol,
	.signs = signs,
	.whole = new_whole,
	.refusal = wire_new_error,
	.open = open_stream,
	.add_piece = add_piece,
	.end_part = end_part,
	.finish = finish,
	.fail = fail,
};
