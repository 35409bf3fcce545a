#include "trial/nudge.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "classify/announcement.h"
#include "classify/recovery.h"
#include "protocol/translate.h"

bool nudge_rescues(enum mode mode)
{
	return mode_has(mode, TRAIT_LOST_CALL | TRAIT_DEGENERATE) ||
	       mode == MODE_STOP_IN_THINKING || mode == MODE_EMPTY_TURN ||
	       mode == MODE_STOP_MID_TASK;
}

bool nudge_may_help(const cJSON *request, const struct reply *reply, const struct finding *finding)
{
	struct request_view view = request_view(request);
	struct span sentence;

	if (!json_first(view.history) || view.choices != 1 || reply->call_count || reply->error)
		return false;
	if (finding->mode == MODE_STOP_IN_THINKING)
		return finding->where == FIELD_THINKING;
	/* The finding may rest on a scenario's expectations, which no proxy would know. */
	if (finding->mode == MODE_STOP_MID_TASK)
		return view.requires_call ||
		       announcement_find(reply_split(reply, request).answer, &sentence);
	if (mode_has(finding->mode, TRAIT_LOST_CALL))
		return view.offers_tools && !recovery_is_only_shown(reply, request);
	return nudge_rescues(finding->mode);
}

bool nudge_came_to_nothing(const struct reply *reply, const struct finding *finding)
{
	bool was_shown = reply->streamed && (reply->text_bytes || reply->call_count);

	return mode_has(finding->mode, TRAIT_UNSERVED) && !was_shown;
}

bool nudge_keeps_answer(const struct reply *reply, enum mode stall)
{
	return reply->streamed || stall == MODE_STOP_MID_TASK;
}

void nudge_note_answer(struct buf *shown, const cJSON *request, const struct reply *reply)
{
	struct span answer = reply_split(reply, request).answer;
	struct degeneration hit;

	/* Shown its own loop, a model takes it up again. */
	if (degeneration_find(answer.text, answer.len, TEXT_DROPPED, &hit) != MODE_OK)
		answer.len = utf8_floor(answer.text, MIN(hit.start, answer.len));
	if (text_is_blank(answer.text, answer.len))
		return;
	buf_separate(shown, "\n\n");
	buf_add(shown, answer.text, answer.len);
}

static const char *words_for(enum mode stall, bool has_answered)
{
	if (mode_has(stall, TRAIT_LOST_CALL))
		return "Your last tool call was written as text, so it did not run. If you still "
		       "want it, and need no approval for it, make it now as a real call, after "
		       "your thinking has ended.";
	if (stall == MODE_STOP_MID_TASK)
		return "Your reply ended without a tool call. If your next step needs a tool, "
		       "call it now. If you have finished, or need my answer or approval first, "
		       "say so in one line.";
	if (has_answered)
		return "Your reply broke off. Continue from where it stopped, without repeating "
		       "yourself.";
	return "Keep your thinking short, and be sure to continue to an answer or a tool call.";
}

void nudge_add_note(const struct protocol *protocol, cJSON *message, const char *words)
{
	char *note = xasprintf(NUDGE_NOTE_OPENER "%s]", words);

	protocol->append_text(message, note);
	free(note);
}

cJSON *nudge_request(const cJSON *original, enum mode stall, const char *shown, int number)
{
	cJSON *request = json_copy(original);
	struct request_view view = request_view(request);
	struct message last = message_last(&view);
	bool is_greedy = request_number(request, "temperature", 1) == 0 ||
	                 request_number(request, "top_k", 0) == 1;
	double seed = request_number(request, "seed", -1);

	if (seed >= 0)
		request_set_integer(request, "seed",
		                    ((int64_t)fmin(seed, 0x1p53) + number) % INT32_MAX);

	/*
	 * The stalled thinking is never handed back, since a model that is given it
	 * tends to stall at the same place. A first nudge just draws again.
	 */
	if (*shown) {
		char *notice = xasprintf(NUDGE_NOTICE "%s", words_for(stall, true));

		view.protocol->add_message(request, ROLE_ASSISTANT, shown);
		view.protocol->add_message(request, ROLE_USER, notice);
		free(notice);
	} else if ((number > 1 || is_greedy) &&
	           (last.role == ROLE_USER || last.role == ROLE_TOOL)) {
		/* A new user message would make Qwen's template drop this turn's reasoning. */
		nudge_add_note(view.protocol, last.node, words_for(stall, false));
	}
	return request;
}
