/* Responses: its part in joining attempts and delivering recovered calls. */
#include <stdlib.h>

#include "protocol/join_rules.h"
#include "protocol/responses.h"

#define PREFIX "response."

static enum frame_role role_in_stream(const cJSON *frame, const char *name)
{
	if (text_is_one_of(name, "created queued in_progress"))
		return FRAME_IS_PREAMBLE;
	if (text_starts(name, "output_item.") && cJSON_IsObject(json_get(frame, "item")))
		return text_ends(name, ".added") ? FRAME_OPENS : FRAME_CLOSES;
	if (!strchr(name, '.'))
		return FRAME_IS_GENERAL;
	return text_ends(name, "_part.added") ? FRAME_OPENS_TEXT
	       : text_ends(name, ".done")     ? FRAME_CLOSES_TEXT
	                                      : FRAME_CONTINUES;
}

static enum text_kind kind_of(const cJSON *item)
{
	return responses_item_is(item, "reasoning")       ? KIND_THINKING
	       : responses_item_is(item, "message")       ? KIND_ANSWER
	       : responses_item_is(item, RESPONSES_CALLS) ? KIND_CALL
	                                                  : KIND_OTHER;
}

static struct frame_view view(cJSON *frame)
{
	static const char *const deltas[CHANNELS] = { "reasoning_text.delta reasoning.delta",
		                                      "reasoning_summary_text.delta",
		                                      "output_text.delta" };

	if (responses_frame_kind(frame) != FRAME_CHUNK)
		return (struct frame_view){ FRAME_IS_FOREIGN };

	const char *name = json_string(frame, "type") + strlen(PREFIX);
	struct frame_view v = { role_in_stream(frame, name),
		                .index = json_integer(frame, "output_index", -1) };

	v.names_reply = cJSON_IsObject(json_get(frame, "response"));
	v.item = v.role == FRAME_OPENS || v.role == FRAME_CLOSES ? json_get(frame, "item") : NULL;
	v.kind = kind_of(v.item);
	v.id = v.item ? json_string_or(v.item, "id", json_string(v.item, "call_id"))
	              : json_string(frame, "item_id");
	for (enum channel c = 0; c < CHANNELS; c++)
		if (text_is_one_of(name, deltas[c]))
			v.text[c] = frame_text(frame, "delta");
	return v;
}

/* Items */

/* False if the item has no such list, or an empty one. */
static bool set_parts(cJSON *item, const char *key, const char *text)
{
	cJSON *parts = json_array(item, key), *first = json_first(parts);

	if (!cJSON_IsObject(first))
		return false;
	while (first->next)
		json_delete(parts, first->next);
	json_set_string(first, "text", text);
	json_remove(first, "logprobs");
	return true;
}

/* Ollama's encrypted_content is the plain text. Another server's would keep the old one. */
static bool set_item_text(cJSON *item, const char *text)
{
	const char *packed = json_string_or(item, "encrypted_content", "");

	if (*packed && text_equal(packed, part_text(json_at(item, "summary.0"))))
		json_set_string(item, "encrypted_content", text);
	else if (*packed)
		json_remove(item, "encrypted_content");

	bool has_summary = set_parts(item, "summary", text);

	return set_parts(item, "content", text) || has_summary;
}

static cJSON *call_item(const struct call *call, const char *arguments, const char *status)
{
	cJSON *item = responses_call_item(call->id, buf_str(&call->name), arguments);
	char *id = xasprintf("fc_%s", call->id);

	json_set_string(item, "id", id);
	json_set_string(item, "status", status);
	free(id);
	return item;
}

static cJSON *answer_item(const cJSON *response, const char *text)
{
	char *id = xasprintf("msg_%s", json_string_or(response, "id", "joined"));
	cJSON *item = responses_answer_item(id, text);

	free(id);
	return item;
}

/* Streams */

static void fit_to_part(const struct joined_part *part, cJSON *frame)
{
	cJSON *item = view(frame).item;
	const char *text = buf_str(&part->text);

	json_set_integer(frame, "output_index", part->index);
	if (part->id && json_get(item, "id"))
		json_set_string(item, "id", part->id);
	if (part->id && !item)
		json_set_string(frame, "item_id", part->id);
	if (!part->is_edited || !part->piece || view(frame).role < FRAME_CLOSES_TEXT)
		return;
	if (item)
		set_item_text(item, text);
	if (json_string(frame, "text"))
		json_set_string(frame, "text", text);
	if (frame_text(frame, "part.text"))
		json_set_string(json_get(frame, "part"), "text", text);
	responses_strip_tokens(frame);
}

/* vLLM parses the text anew for its last event, and may find calls that it did not stream. */
static void list_output(const struct joined *joined, cJSON *response)
{
	cJSON *output = json_new_array();
	bool has_calls = false;

	for (size_t i = 0; i < joined->part_count; i++) {
		has_calls |= joined->parts[i].kind == KIND_CALL;
		if (joined->parts[i].item && !joined->parts[i].is_left_out)
			json_push(output, json_copy(joined->parts[i].item));
	}
	json_foreach(item, has_calls ? NULL : json_array(response, "output"))
		if (kind_of(item) == KIND_CALL || !joined->part_count)
			json_push(output, json_copy(item));
	json_set(response, "output", output);
}

static void fit_response(const struct joined *joined, cJSON *response)
{
	json_foreach(field, json_get(joined->identity, "response"))
		if (text_is_one_of(field->string, "id created_at") ||
		    !json_get(response, field->string))
			json_set(response, field->string, json_copy(field));
	list_output(joined, response);
	json_remove(response, "output_text");
}

static void fit(const struct joined *joined, struct joined_part *part, cJSON *frame)
{
	int64_t first = json_integer(joined->identity, "sequence_number", -1);

	if (first >= 0)
		json_set_integer(frame, "sequence_number", first + joined->frames);
	if (part)
		fit_to_part(part, frame);
	else if (view(frame).names_reply && view(frame).role == FRAME_IS_GENERAL)
		fit_response(joined, json_get(frame, "response"));
	/* Clients' schemas want the list, even where it is empty. */
	if (responses_item_is(frame, PREFIX "output_text.delta " PREFIX "output_text.done") &&
	    !json_get(frame, "logprobs"))
		json_set(frame, "logprobs", json_new_array());
}

/* The frame that closes what this one opened or continued has its name, but for the last word. */
static cJSON *add_closing(cJSON *frames, const cJSON *model)
{
	const char *type = json_string(model, "type");
	char *done = xasprintf("%.*s.done", (int)(strrchr(type, '.') - type), type);
	cJSON *frame = json_push(frames, json_copy(model));

	json_set_string(frame, "type", done);
	free(done);
	return frame;
}

/* The texts are left for fit() to fill in. */
static cJSON *closing_frames(const struct joined_part *part)
{
	cJSON *frames = json_new_array(), *item = json_copy(part->item);

	if (part->piece) {
		cJSON *done = add_closing(frames, part->piece);
		cJSON *empty = part->kind == KIND_ANSWER ? responses_answer_item(NULL, "")
		               : view(part->piece).text[CHANNEL_ALIAS]
		                       ? responses_reasoning_item(NULL, "", "summary")
		                       : responses_reasoning_item(NULL, "", "content");

		json_remove(done, "delta");
		json_set_string(done, "text", "");
		json_merge(item, empty);
		cJSON_Delete(empty);
	}
	if (part->opener)
		add_closing(frames, part->opener);
	if (json_get(item, "status"))
		json_set_string(item, "status", "completed");
	json_set(frame_add(frames, PREFIX "output_item.done"), "item", item);
	return frames;
}

static cJSON *ending_frames(void)
{
	cJSON *frames = json_new_array();
	cJSON *response =
		json_set(frame_add(frames, PREFIX "incomplete"), "response", json_new_object());
	static const char *const counts[] = { "usage.input_tokens", "usage.output_tokens",
		                              "usage.total_tokens",
		                              "usage.input_tokens_details.cached_tokens",
		                              "usage.output_tokens_details.reasoning_tokens" };

	json_set_string(response, "status", "incomplete");
	json_set_path(response, "incomplete_details.reason", json_new_string("max_output_tokens"));
	for (size_t i = 0; i < ARRAY_LEN(counts); i++)
		json_set_path(response, counts[i], cJSON_CreateNumber(0));
	return frames;
}

static cJSON *call_frames(const struct call *call, int64_t number)
{
	const char *arguments = buf_str(&call->arguments);
	cJSON *frames = json_new_array();

	(void)number;
	json_set(frame_add(frames, PREFIX "output_item.added"), "item",
	         call_item(call, "", "in_progress"));
	json_set_string(frame_add(frames, PREFIX "function_call_arguments.delta"), "delta",
	                arguments);

	cJSON *done = frame_add(frames, PREFIX "function_call_arguments.done");

	json_set_string(done, "name", buf_str(&call->name));
	json_set_string(done, "arguments", arguments);
	json_set(frame_add(frames, PREFIX "output_item.done"), "item",
	         call_item(call, arguments, "completed"));
	return frames;
}

static cJSON *answer_frames(const struct joined *joined, const char *text)
{
	cJSON *frames = json_new_array();
	cJSON *item = json_set(frame_add(frames, PREFIX "output_item.added"), "item",
	                       answer_item(json_get(joined->identity, "response"), ""));
	cJSON *opener = frame_add(frames, PREFIX "content_part.added");
	cJSON *piece = frame_add(frames, PREFIX "output_text.delta");

	json_set_string(item, "status", "in_progress");
	json_set(opener, "part", cJSON_DetachItemFromArray(json_array(item, "content"), 0));
	json_set_integer(opener, "content_index", 0);
	json_set_integer(piece, "content_index", 0);
	json_set_string(piece, "delta", text);
	return frames;
}

static void set_usage(cJSON *frame, const struct usage *usage)
{
	cJSON *own = json_get(frame, "usage") ? json_get(frame, "usage")
	                                      : json_at(frame, "response.usage");

	usage_replace(own, "input_tokens", usage->prompt);
	usage_replace(own, "input_tokens_details.cached_tokens", usage->cached);
	usage_replace(own, "output_tokens", usage->completion);
	usage_replace(own, "output_tokens_details.reasoning_tokens", usage->reasoning);
	usage_replace(own, "total_tokens", usage->prompt + usage->completion);
}

/* Whole replies */

static void set_text(cJSON *whole, enum text_kind kind, const char *text)
{
	cJSON *output = json_array(whole, "output");
	cJSON *item = list_keep_first(output, kind == KIND_THINKING ? "reasoning" : "message");

	json_remove(whole, "output_text");
	if (item && *text && set_item_text(item, text))
		return;
	if (item)
		json_delete(output, item);
	if (kind == KIND_ANSWER && *text)
		list_add_answer(output, "reasoning", answer_item(whole, text));
}

static void add_call(cJSON *whole, const struct call *call, int64_t number)
{
	(void)number;
	json_push_to(whole, "output", call_item(call, buf_str(&call->arguments), "completed"));
}

const struct join_rules responses_join_rules = {
	.names_events = true,
	.view = view,
	.fit = fit,
	.closing_frames = closing_frames,
	.ending_frames = ending_frames,
	.call_frames = call_frames,
	.answer_frames = answer_frames,
	.set_usage = set_usage,
	.set_text = set_text,
	.add_call = add_call,
};
