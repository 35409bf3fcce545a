#include "classify/classify.h"

#include <stdio.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "classify/detector.h"
#include "protocol/request.h"

static detector *const detectors[MODE_COUNT] = {
	[MODE_GARBAGE] = detect_garbage,
	[MODE_LOOP] = detect_loop,
	[MODE_WORD_SALAD] = detect_word_salad,
	[MODE_CONTEXT_OVERFLOW] = detect_context_overflow,
	[MODE_REQUEST_REJECTED] = detect_request_rejected,
	[MODE_SERVER_PARSE_ERROR] = detect_server_parse_error,
	[MODE_SERVER_ERROR] = detect_server_error,
	[MODE_HANG] = detect_hang,
	[MODE_STREAM_CUT] = detect_stream_cut,
	[MODE_TOKEN_LIMIT] = detect_token_limit,
	[MODE_CALL_IN_THINKING] = detect_call_in_thinking,
	[MODE_CALL_IN_ANSWER] = detect_call_in_answer,
	[MODE_BAD_CALL_STREAM] = detect_bad_call_stream,
	[MODE_BAD_CALL_NAME] = detect_bad_call_name,
	[MODE_BAD_CALL_JSON] = detect_bad_call_json,
	[MODE_BAD_CALL_ARGS] = detect_bad_call_args,
	[MODE_FINISH_MISMATCH] = detect_finish_mismatch,
	[MODE_STOP_STRING] = detect_stop_string,
	[MODE_OUTPUT_SWALLOWED] = detect_output_swallowed,
	[MODE_ANSWER_IN_THINKING] = detect_answer_in_thinking,
	[MODE_STOP_IN_THINKING] = detect_stop_in_thinking,
	[MODE_EMPTY_TURN] = detect_empty_turn,
	[MODE_MARKUP_LEAK] = detect_markup_leak,
	[MODE_TOOL_LOOP] = detect_tool_loop,
	[MODE_STOP_MID_TASK] = detect_stop_mid_task,
	[MODE_CONTEXT_TRUNCATED] = detect_context_truncated,
	[MODE_CONTENT_FILTER] = detect_content_filter,
	[MODE_SETUP_ERROR] = detect_setup_error,
	[MODE_WRONG_ANSWER] = detect_wrong_answer,
};

static const char *const field_names[] = { NULL, "thinking", "answer", "call" };

const char *field_name(enum field field)
{
	return field_names[field];
}

enum field field_named(const char *name)
{
	for (enum field field = FIELD_THINKING; field <= FIELD_CALL; field++)
		if (text_equal(name, field_names[field]))
			return field;
	return FIELD_NONE;
}

bool found(struct finding *f, enum field where, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	/* Before the cut, which could leave half a key that nothing would recognise. */
	secret_redact(&text);
	if (text.len >= sizeof(f->evidence)) {
		buf_truncate(&text, utf8_floor(text.data, sizeof(f->evidence) - sizeof("…")));
		buf_adds(&text, "…");
	}
	snprintf(f->evidence, sizeof(f->evidence), "%s", buf_str(&text));
	buf_release(&text);
	f->where = where;
	return true;
}

enum field last_field(const struct subject *s)
{
	return s->called     ? FIELD_CALL
	       : s->answered ? FIELD_ANSWER
	       : s->thought  ? FIELD_THINKING
	                     : FIELD_NONE;
}

static void keep_tail(const struct subject *s, struct finding *f)
{
	enum { LONGEST_SECRET = 4096 };
	struct span text = f->where == FIELD_THINKING ? s->parts.thinking : s->parts.answer;
	struct buf tail = { 0 };

	if (f->where == FIELD_CALL && s->called) {
		const struct call *call = &s->reply->calls[s->reply->call_count - 1];

		text = (struct span){ buf_str(&call->arguments), call->arguments.len };
	}

	size_t len = MIN(text.len, sizeof(f->tail) + LONGEST_SECRET);

	buf_add(&tail, text.text + text.len - len, len);
	secret_redact(&tail);

	const char *start = tail.data + tail.len - MIN(tail.len, sizeof(f->tail) - 1);

	while ((*start & 0xC0) == 0x80)
		start++;
	snprintf(f->tail, sizeof(f->tail), "%s", start);
	buf_release(&tail);
}

static struct subject examine(const struct facts *facts)
{
	const struct reply *reply = facts->reply;
	struct subject s = {
		.facts = facts,
		.reply = reply,
		.request = facts->request,
		.parts = reply_split(reply, facts->request),
		.refusal = refusal_of(reply, facts->request),
		.called = reply->call_count > 0,
	};

	s.thought = !text_is_blank(s.parts.thinking.text, s.parts.thinking.len);
	s.answered = !text_is_blank(s.parts.answer.text, s.parts.answer.len);
	s.finished = !s.refusal && reply->has_choice && (reply->finish_reason || reply->done);
	s.at_cap = s.finished && reached_cap(facts);
	s.stopped = s.finished && !s.at_cap &&
	            !text_is_one_of(reply->finish_reason, "content_filter repetition");
	return s;
}

static void classify_choice(const struct facts *facts, struct finding *finding)
{
	struct subject s = examine(facts);

	*finding = (struct finding){ .mode = MODE_OK };
	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		struct finding match = { .mode = mode };

		if (!detectors[mode](&s, &match))
			continue;
		if (finding->mode == MODE_OK)
			*finding = match;
		else if (mode != MODE_WRONG_ANSWER)
			finding->also |= MODE_BIT(mode);
	}
	if (finding->where)
		keep_tail(&s, finding);
}

/* A server may ignore n, so a choice that never began counts only if the transfer failed. */
static size_t count_choices(const struct facts *facts)
{
	const struct reply *reply = facts->reply;
	size_t seen = reply->other_count + 1;
	bool failed = reply->ending == ENDING_BROKEN || reply->ending == ENDING_TIMEOUT;

	return seen + (failed && !reply->done && (int64_t)seen < request_choices(facts->request));
}

static void classify_other(const struct facts *facts, size_t number, struct finding *worst)
{
	struct reply choice = reply_choice(facts->reply, number);
	struct facts own = *facts;
	struct finding f;

	/* A scenario goes on with the first choice, and has seen no other. */
	own.reply = &choice;
	own.work_undone = own.wrong_answer = own.wrong_arguments = NULL;
	own.out_of_steps = false;
	classify_choice(&own, &f);

	mode_set all = worst->also | MODE_BIT(worst->mode) | f.also | MODE_BIT(f.mode);

	if (f.mode < worst->mode) {
		*worst = f;
		worst->choice = number;
		found(worst, f.where, "in the choice with index %lld, %s", (long long)choice.index,
		      f.evidence);
	}
	worst->also =
		all & ~(MODE_BIT(worst->mode) | MODE_BIT(MODE_WRONG_ANSWER) | MODE_BIT(MODE_OK));
}

void classify(const struct facts *facts, struct finding *finding)
{
	classify_choice(facts, finding);
	for (size_t i = 1; i < count_choices(facts); i++)
		classify_other(facts, i, finding);
}
