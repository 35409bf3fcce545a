/* Chat completions: making the frames of a later attempt continue those of the first. */
#include "protocol/chat.h"
#include "protocol/stream_join.h"

static const char *const identity_keys[] = { "id", "object", "created", "model" };

static const struct text_field {
	const char *name;
	enum stream_join_part part;
} text_fields[] = {
	{ "reasoning", PART_THINKING },
	{ "reasoning_content", PART_THINKING },
	{ "content", PART_ANSWER },
};

/* The JSON of an event, or NULL for a comment or [DONE]. */
static cJSON *frame_of(const char *event, size_t len)
{
	struct sse_reader reader = { 0 };
	struct sse_line line;
	struct buf data = { 0 };

	while (sse_next(&reader, &event, &len, &line) || sse_rest(&reader, &line))
		if (line.field == SSE_DATA)
			buf_add(&data, line.value, line.len);

	cJSON *frame = json_parse(buf_str(&data), data.len, JSON_LENIENT, NULL);

	buf_release(&data);
	sse_release(&reader);
	if (json_get(frame, "choices") || json_get(frame, "usage"))
		return frame;
	cJSON_Delete(frame);
	return NULL;
}

/* A new attempt's text starts a paragraph of its own. */
static void separate_from_earlier(struct stream_join *s, cJSON *delta)
{
	/* A copy, since one delta may bring the thinking under both its names. */
	bool separated[] = { s->separated[PART_THINKING], s->separated[PART_ANSWER] };

	for (size_t i = 0; i < ARRAY_LEN(text_fields); i++) {
		const struct text_field *field = &text_fields[i];
		const char *text = json_string_or(delta, field->name, "");
		struct buf joined = { 0 };

		if (!*text || separated[field->part] || !s->wrote[field->part])
			continue;
		s->separated[field->part] = true;
		buf_addf(&joined, "\n\n%s", text);
		json_set_string(delta, field->name, joined.data);
		buf_release(&joined);
	}
}

/* The client's prompt was the first one, and its turn is all that was generated. */
static void total_usage(const struct stream_join *s, cJSON *usage)
{
	int64_t prompt =
		s->earlier.prompt ? s->earlier.prompt : json_integer(usage, "prompt_tokens", 0);
	int64_t completion = s->earlier.completion + json_integer(usage, "completion_tokens", 0);
	cJSON *details = json_get(usage, "completion_tokens_details");
	int64_t reasoning = json_integer(details, "reasoning_tokens", -1);

	if (reasoning >= 0)
		json_set_integer(details, "reasoning_tokens", s->earlier.reasoning + reasoning);
	json_set_integer(usage, "prompt_tokens", prompt);
	json_set_integer(usage, "completion_tokens", completion);
	json_set_integer(usage, "total_tokens", prompt + completion);
	if (json_integer(json_get(usage, "prompt_tokens_details"), "cached_tokens", 0) > prompt)
		json_set_integer(json_get(usage, "prompt_tokens_details"), "cached_tokens", prompt);
}

static void make_continuation(struct stream_join *s, cJSON *frame)
{
	cJSON *delta = json_at(frame, "choices.0.delta");

	json_merge(frame, s->identity);
	json_remove(delta, "role");
	if (cJSON_IsObject(delta))
		separate_from_earlier(s, delta);
	if (cJSON_IsObject(json_get(frame, "usage")))
		total_usage(s, json_get(frame, "usage"));
}

void chat_join_event(struct stream_join *s, struct buf *out)
{
	cJSON *frame = s->attempt || !s->identity ? frame_of(s->event.data, s->event.len) : NULL;

	/* Azure opens with a frame that has no choice and an empty id. */
	if (!s->identity && json_at(frame, "choices.0")) {
		s->identity = json_new_object();
		for (size_t i = 0; i < ARRAY_LEN(identity_keys); i++)
			if (json_get(frame, identity_keys[i]))
				json_set(s->identity, identity_keys[i],
				         json_copy(json_get(frame, identity_keys[i])));
	}
	if (frame && s->attempt) {
		make_continuation(s, frame);
		sse_add_json(out, frame);
	} else {
		cJSON_Delete(frame);
		buf_add(out, s->event.data, s->event.len);
	}
}

static bool has_text(const cJSON *delta)
{
	for (size_t i = 0; i < ARRAY_LEN(text_fields); i++)
		if (*json_string_or(delta, text_fields[i].name, ""))
			return true;
	return false;
}

/* Some servers put the finish reason in one frame with the last token, or with the role. */
static void release_last_text(const struct stream_join *s, struct buf *out)
{
	cJSON *frame = frame_of(buf_str(&s->held), stream_join_first_held(s));

	if (!has_text(json_at(frame, "choices.0.delta")) &&
	    !json_at(frame, "choices.0.delta.role")) {
		cJSON_Delete(frame);
		return;
	}
	json_set_string(json_at(frame, "choices.0"), "finish_reason", NULL);
	json_remove(frame, "usage");
	sse_add_json(out, frame);
}

static void add_usage_so_far(const struct stream_join *s, struct buf *out)
{
	cJSON *frame = json_new_object();

	json_merge(frame, s->identity);
	json_set(frame, "choices", json_new_array());
	total_usage(s, json_set(frame, "usage", json_new_object()));
	sse_add_json(out, frame);
}

static void prepare_fallback(struct stream_join *s, const struct reply *reply)
{
	cJSON *frame = json_new_object(), *choice = json_new_object();

	json_merge(frame, s->identity);
	json_set_integer(choice, "index", 0);
	json_set(choice, "delta", json_new_object());
	json_set_string(choice, "finish_reason",
	                reply->finish_reason ? reply->finish_reason : "length");
	json_push(json_set(frame, "choices", json_new_array()), choice);
	buf_truncate(&s->fallback, 0);
	sse_add_json(&s->fallback, frame);
	if (s->earlier.prompt)
		add_usage_so_far(s, &s->fallback);
	buf_adds(&s->fallback, "data: [DONE]\n\n");
}

void chat_join_retry(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	release_last_text(s, out);
	prepare_fallback(s, reply);
}
