#include "classify/classify.h"

#include <stdio.h>

#include "base/secret.h"
#include "base/text.h"
#include "classify/detector.h"
#include "protocol/translate.h"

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
	/* Redact before cutting, which could leave half a key that nothing would recognise. */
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

struct span field_text(const struct subject *s, enum field field)
{
	if (field != FIELD_CALL || !s->called)
		return field == FIELD_THINKING ? s->parts.thinking : s->parts.answer;

	const struct buf *arguments = &s->reply->calls[s->reply->call_count - 1].arguments;

	return (struct span){ buf_str(arguments), arguments->len };
}

static void keep_tail(const struct subject *s, struct finding *f)
{
	struct span text = field_text(s, f->where);
	struct buf tail = { 0 };
	size_t len = MIN(text.len, sizeof(f->tail) + SECRET_LONGEST);

	buf_add(&tail, text.text + text.len - len, len);
	secret_redact(&tail);

	const char *start = tail.data + tail.len - MIN(tail.len, sizeof(f->tail) - 1);

	while ((*start & 0xC0) == 0x80)
		start++;
	snprintf(f->tail, sizeof(f->tail), "%s", start);
	buf_release(&tail);
}

static struct subject examine(const struct facts *facts, const cJSON *chat_request)
{
	const struct reply *reply = facts->reply;
	struct subject s = {
		.facts = facts,
		.reply = reply,
		.request = request_has_inferred_tools(chat_request) ? NULL : chat_request,
		.asked = request_view(facts->request),
		.conversation = request_view(chat_request),
		.finish = reply_finish(reply),
		.parts = reply_split(reply, facts->request),
		.refusal = refusal_of(reply, facts->request),
		.called = reply->call_count > 0,
	};

	s.thought = !text_is_blank(s.parts.thinking.text, s.parts.thinking.len);
	s.answered = !text_is_blank(s.parts.answer.text, s.parts.answer.len);
	s.finished = !s.refusal && reply->has_choice && (reply->finish_reason || reply->done);
	s.at_cap = s.finished && reached_cap(&s);
	s.stopped = s.finished && !s.at_cap && s.finish != FINISH_FILTER &&
	            s.finish != FINISH_REPETITION;
	s.junk = junk_of(&s);
	return s;
}

static void classify_choice(const struct facts *facts, struct finding *finding)
{
	cJSON *copy;
	struct subject s = examine(facts, request_as_chat(facts->request, &copy));

	*finding = (struct finding){ .mode = MODE_OK };
	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		struct finding match = { .mode = mode };

		if (!modes[mode].detect(&s, &match))
			continue;
		if (finding->mode == MODE_OK)
			*finding = match;
		else if (mode != MODE_WRONG_ANSWER)
			finding->also |= MODE_BIT(mode);
	}
	if (finding->where)
		keep_tail(&s, finding);
	cJSON_Delete(copy);
}

/* A server may ignore n, so a choice that never began counts only if the transfer failed. */
static size_t count_choices(const struct facts *facts)
{
	const struct reply *reply = facts->reply;
	size_t seen = reply->other_count + 1;
	bool failed = reply->ending == ENDING_BROKEN || reply->ending == ENDING_TIMEOUT;

	return seen +
	       (failed && !reply->done && (int64_t)seen < request_view(facts->request).choices);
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
