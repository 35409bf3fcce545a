#include "trial/nudge.h"

#include "base/text.h"
#include "protocol/request.h"

#define LOST_CALLS                                                                                 \
	(MODE_BIT(MODE_CALL_IN_THINKING) | MODE_BIT(MODE_CALL_IN_ANSWER) |                         \
	 MODE_BIT(MODE_FINISH_MISMATCH))
#define DECAYS (MODE_BIT(MODE_GARBAGE) | MODE_BIT(MODE_LOOP) | MODE_BIT(MODE_WORD_SALAD))
#define UNSERVED                                                                                   \
	(MODE_BIT(MODE_CONTEXT_OVERFLOW) | MODE_BIT(MODE_REQUEST_REJECTED) |                       \
	 MODE_BIT(MODE_SERVER_PARSE_ERROR) | MODE_BIT(MODE_SERVER_ERROR) |                         \
	 MODE_BIT(MODE_STREAM_CUT) | MODE_BIT(MODE_SETUP_ERROR))

bool nudge_is_due(const cJSON *request, const struct reply *reply, const struct finding *finding)
{
	if (!json_first(json_array(request, "messages")) || json_integer(request, "n", 1) != 1 ||
	    reply->call_count || reply->error)
		return false;
	if (finding->mode == MODE_STOP_IN_THINKING)
		return finding->where == FIELD_THINKING;
	if (MODE_BIT(finding->mode) & LOST_CALLS)
		return request_tools(request) != NULL;
	return MODE_BIT(finding->mode) & (DECAYS | MODE_BIT(MODE_EMPTY_TURN));
}

bool nudge_came_to_nothing(const struct reply *reply, const struct finding *finding)
{
	bool was_shown = reply->streamed && (reply->text_bytes || reply->call_count);

	return (MODE_BIT(finding->mode) & UNSERVED) && !was_shown;
}

void nudge_note_answer(struct buf *shown, const cJSON *request, const struct reply *reply)
{
	struct span answer = reply_split(reply, request).answer;
	struct degeneration degeneration;

	/* Shown its own loop, a model takes it up again. */
	if (garbage_find(answer.text, answer.len, TEXT_DROPPED, &degeneration) ||
	    loop_find(answer.text, answer.len, TEXT_FINISHED, &degeneration) ||
	    salad_find(answer.text, answer.len, TEXT_FINISHED, &degeneration))
		answer.len = utf8_floor(answer.text, MIN(degeneration.start, answer.len));
	if (!text_is_blank(answer.text, answer.len))
		buf_add(shown, answer.text, answer.len);
}

static const char *words_for(enum mode stall, bool has_answered)
{
	if (MODE_BIT(stall) & LOST_CALLS)
		return "Your last tool call was written as text, so it did not run. If you still "
		       "want it, make it now as a real call, after your thinking has ended.";
	if (has_answered)
		return "Your reply broke off. Continue from where it stopped, without repeating "
		       "yourself.";
	return "Keep your thinking short, and be sure to continue to an answer or a tool call.";
}

void nudge_add_note(cJSON *message, const char *words)
{
	cJSON *parts = json_array(message, "content");
	struct buf text = { 0 };

	buf_addf(&text, "%s" NUDGE_NOTE_OPENER "%s]",
	         parts ? "" : json_string_or(message, "content", ""), words);
	if (parts) {
		cJSON *part = json_push(parts, json_new_object());

		json_set_string(part, "type", "text");
		json_set_string(part, "text", text.data);
	} else {
		json_set_string(message, "content", text.data);
	}
	buf_release(&text);
}

cJSON *nudge_request(const cJSON *original, enum mode stall, const char *shown, int number)
{
	cJSON *request = json_copy(original), *messages = json_array(request, "messages");
	const cJSON *last = json_last(messages);
	bool is_greedy = json_number(request, "temperature", 1) == 0 ||
	                 json_number(request, "top_k", 0) == 1;

	if (json_integer(request, "seed", -1) >= 0)
		json_set_integer(request, "seed",
		                 (json_integer(request, "seed", 0) + number) % INT32_MAX);

	/*
	 * The stalled thinking is never handed back, since a model that is given it
	 * tends to stall at the same place. A first nudge just draws again.
	 */
	if (*shown) {
		json_push(messages, message_new("assistant", shown));
		json_push(messages, message_new("user", words_for(stall, true)));
	} else if ((number > 1 || is_greedy) &&
	           (message_is(last, "user") || message_is(last, "tool"))) {
		/* A new user message would make Qwen's template drop this turn's reasoning. */
		nudge_add_note(json_last(messages), words_for(stall, false));
	}
	return request;
}
