/* What the token counts give away. */
#include "base/text.h"
#include "base/units.h"
#include "classify/detector.h"
#include "protocol/markup.h"
#include "protocol/translate.h"

enum {
	/* Tokens that rightly yield no text: think tags and the end of turn; a call's markup. */
	SILENT_TOKENS = 48,
	SILENT_TOKENS_PER_CALL = 48,
	/* No server has a smaller context, so a shorter prompt was not truncated. */
	SMALLEST_CONTEXT = 1024,
};

/* With several choices, the count of output tokens is their sum. */
static bool counts_several_choices(const struct subject *s)
{
	return s->reply->other_count || s->asked.choices > 1;
}

static int64_t context_of(const struct subject *s)
{
	return s->asked.context ? s->asked.context : s->facts->context;
}

static bool fills_context(const struct subject *s)
{
	const struct usage *usage = &s->reply->usage;

	return context_of(s) && !counts_several_choices(s) &&
	       usage->prompt + usage->completion >= context_of(s) - 1;
}

static int64_t cap_of(const struct subject *s)
{
	return s->asked.max_tokens ? s->asked.max_tokens : s->reply->cap;
}

static bool uses_max_tokens(const struct subject *s)
{
	return cap_of(s) && !counts_several_choices(s) && s->reply->usage.completion >= cap_of(s);
}

/* A prompt that fills the context by itself was truncated, and that is no limit on the reply. */
bool reached_cap(const struct subject *s)
{
	const struct usage *usage = &s->reply->usage;

	return s->finish == FINISH_LENGTH || uses_max_tokens(s) ||
	       (reply_protocol(s->reply)->hides_cap && usage->completion && fills_context(s) &&
	        usage->prompt < s->facts->context);
}

bool may_hide_cap(const struct subject *s)
{
	return reply_protocol(s->reply)->hides_cap && !cap_of(s);
}

bool detect_token_limit(const struct subject *s, struct finding *f)
{
	const char *reason = s->reply->finish_reason ? s->reply->finish_reason : "";

	if (!s->at_cap)
		return false;
	if (fills_context(s))
		return found(f, last_field(s), "the server's context of %s tokens is full",
		             format_count(context_of(s)).s);
	if (uses_max_tokens(s))
		return found(f, last_field(s), "all %s tokens of %s are used; %s is '%s'",
		             format_count(cap_of(s)).s,
		             protocol_field(reply_protocol(s->reply), "max_tokens"), finish_key(s),
		             reason);
	return found(f, last_field(s), "%s is '%s'", finish_key(s), reason);
}

bool detect_output_swallowed(const struct subject *s, struct finding *f)
{
	const struct reply *reply = s->reply;
	int64_t counted = reply->usage.completion - reply->usage.reasoning;
	/* Every other token yields at least a byte, in any tokenizer and any language. */
	int64_t explained =
		(int64_t)(reply->text_bytes + reply->call_count * SILENT_TOKENS_PER_CALL) +
		SILENT_TOKENS;

	return s->stopped && counted > explained && !s->asked.hides_reasoning &&
	       !counts_several_choices(s) &&
	       found(f, last_field(s),
	             "%s tokens were generated, but only %s bytes of text arrived",
	             format_count(counted).s, format_count((int64_t)reply->text_bytes).s);
}

/* Tokenizers hardly ever join words, so this is a floor for tokens. */
static int64_t count_words(const char *s)
{
	int64_t words = 0;

	for (const char *p = s; *p; p++) {
		unsigned char c = (unsigned char)*p;

		/* Of the scripts that do without spaces, take every third character. */
		if (c >= 0xE3 && c <= 0xE9)
			words += 1;
		else if (is_alnum(*p) && (p == s || is_space(p[-1])))
			words += 3;
	}
	return words / 3;
}

/* Templates may drop what an assistant thought, even from its content, so that is left out. */
static int64_t prompt_words(const struct request_view *request)
{
	struct buf text = { 0 };
	int64_t words = 0;

	message_foreach(m, request) {
		message_add_text(&text, &m);

		const char *thought = text_find_last(text.data, text.len, markup_think_end());

		words += count_words(thought ? thought : text.data);
		buf_truncate(&text, 0);
	}
	buf_release(&text);
	return words;
}

bool detect_context_truncated(const struct subject *s, struct finding *f)
{
	const struct facts *facts = s->facts;
	const struct usage *usage = &s->reply->usage;
	/* A few servers leave cached tokens out of the count. */
	int64_t prompt = usage->prompt, at_most = prompt + usage->cached;

	if (!s->finished || !prompt)
		return false;
	if (context_of(s) && prompt >= context_of(s))
		return found(f, FIELD_NONE, "prompt_tokens is %s, the server's whole context",
		             format_count(prompt).s);
	/* Only within a turn: a new user message may make the template drop earlier reasoning. */
	if (facts->previous_prompt >= SMALLEST_CONTEXT &&
	    message_last(&s->conversation).role == ROLE_TOOL &&
	    (usage->cached > prompt ? at_most : prompt) <= facts->previous_prompt)
		return found(f, FIELD_NONE, "the prompt grew, yet prompt_tokens went from %s to %s",
		             format_count(facts->previous_prompt).s, format_count(prompt).s);

	int64_t least = MAX(prompt_words(&s->conversation) * 3 / 4, facts->expected_prompt * 3 / 5);

	return least > SMALLEST_CONTEXT && at_most < least &&
	       found(f, FIELD_NONE, "prompt_tokens is %s for a prompt of well over %s",
	             format_count(prompt).s, format_count(least).s);
}
