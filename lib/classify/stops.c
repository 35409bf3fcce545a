/* Replies that end cleanly, but too soon or in the wrong place. */
#include "base/text.h"
#include "base/units.h"
#include "classify/announcement.h"
#include "classify/detector.h"
#include "classify/format.h"
#include "classify/prose.h"

static bool stopped_silent(const struct subject *s)
{
	return s->stopped && !s->answered && !s->called;
}

static bool seen_to_close_thinking(const struct subject *s)
{
	return s->reply->closed_thinking || s->parts.inline_closed;
}

bool detect_stop_string(const struct subject *s, struct finding *f)
{
	const char *stop = s->reply->stop_string;

	/* Some servers list the model's end-of-turn token among their stop strings. */
	return stopped_silent(s) && stop && !text_starts(stop, "<|") &&
	       !text_equal(stop, "NaN happened") &&
	       found(f, last_field(s), "the stop string '%s' fired before any answer", stop);
}

bool detect_answer_in_thinking(const struct subject *s, struct finding *f)
{
	return stopped_silent(s) && s->thought && s->reply->reasoning.len &&
	       s->asked.thinking_off && !s->asked.thinking_off_unsure &&
	       found(f, FIELD_THINKING, "only reasoning came, though thinking was off");
}

/*
 * Without a reasoning parser, and with the <think> in the prompt, thinking that
 * breaks off has no tag at all. Only the server's habits or the wording can tell.
 */
static bool is_unmarked_thinking(const struct subject *s, struct finding *f)
{
	if (!s->stopped || s->called || s->thought || s->parts.inline_closed ||
	    s->reply->usage.reasoning || s->asked.thinking_off || s->asked.hides_reasoning)
		return false;
	/* Without a reasoning parser, a format's grammar holds from the first token. */
	if (s->facts->thinks_inline && !format_asked(s->request).is_json)
		return found(f, FIELD_ANSWER,
		             "this server leaves thinking in the content, and this "
		             "reply never reaches its </think>");
	return prose_is_broken_thought(s->parts.answer) &&
	       found(f, FIELD_ANSWER,
	             "the content reads as thinking and breaks off mid-sentence; "
	             "with a reasoning parser on the server this would be certain");
}

/* What else a stop in thinking could be, on a route that does not tell. */
static const char *other_reading(const struct subject *s)
{
	if (may_hide_cap(s))
		return s->facts->request
		               ? "; on this route, a cap of the server's own looks the same"
		               : "; on this route a token cap looks the same, which --request "
		                 "would show";
	return s->asked.thinking_off ? "; thinking was off, which the server has ignored, unless "
	                               "this is the answer"
	                             : "";
}

bool detect_stop_in_thinking(const struct subject *s, struct finding *f)
{
	if (s->answered)
		return is_unmarked_thinking(s, f);
	if (!stopped_silent(s) || seen_to_close_thinking(s))
		return false;
	if (s->parts.inline_open)
		return found(f, FIELD_THINKING,
		             "the content opens a think block and never closes it");

	int64_t length = (int64_t)utf8_count(s->parts.thinking.text, s->parts.thinking.len);

	/* vLLM and SGLang pass on the line breaks that follow </think>; the others trim them. */
	return s->thought &&
	       found(f, FIELD_THINKING, "%s characters of thinking, then %s%s",
	             format_count(length).s,
	             s->reply->content.len
	                     ? "only white space, as if it stopped just after </think>"
	                     : "no answer and no call",
	             other_reading(s));
}

bool detect_empty_turn(const struct subject *s, struct finding *f)
{
	if (!stopped_silent(s))
		return false;
	if (s->thought)
		return seen_to_close_thinking(s) &&
		       found(f, FIELD_THINKING, "the thinking is closed, and nothing follows it");
	return found(f, FIELD_ANSWER, "nothing but white space came");
}

bool detect_stop_mid_task(const struct subject *s, struct finding *f)
{
	struct span sentence;

	if (!s->stopped || !s->answered || s->called || !s->asked.offers_tools)
		return false;
	if (s->facts->work_undone)
		return found(f, FIELD_ANSWER, "the model answered, but %s", s->facts->work_undone);
	if (s->asked.requires_call)
		return found(f, FIELD_ANSWER, "tool_choice requires a call, and none came");
	return announcement_find(s->parts.answer, &sentence) &&
	       found(f, FIELD_ANSWER, "the answer ends in '%.*s', and no call follows",
	             (int)sentence.len, sentence.text);
}

bool detect_content_filter(const struct subject *s, struct finding *f)
{
	return s->finish == FINISH_FILTER &&
	       found(f, last_field(s), "%s is '%s'", finish_key(s), s->reply->finish_reason);
}

bool detect_wrong_answer(const struct subject *s, struct finding *f)
{
	const char *why = s->facts->wrong_answer ? s->facts->wrong_answer : s->facts->work_undone;

	return s->stopped && why && found(f, FIELD_ANSWER, "%s", why);
}
