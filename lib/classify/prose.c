#include "classify/prose.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

enum { INLINE_CODE_MAX = 1000, SENTENCE_MAX = 400, FEWEST_WORDS = 5 };

struct span span_trim(struct span s)
{
	text_trim(&s.text, &s.len);
	return s;
}

bool span_starts(struct span s, const char *prefix)
{
	return s.len >= strlen(prefix) && memcmp(s.text, prefix, strlen(prefix)) == 0;
}

bool span_ends(struct span s, const char *suffix)
{
	return s.len >= strlen(suffix) &&
	       span_starts(span_from(s, s.text + s.len - strlen(suffix)), suffix);
}

static size_t run_of(struct span s, char c)
{
	size_t len = 0;

	while (len < s.len && s.text[len] == c)
		len++;
	return len;
}

/* Takes a line, with its end, off the text. */
static struct span take_line(struct span *text)
{
	const char *end = memchr(text->text, '\n', text->len);
	struct span line = { text->text, end ? (size_t)(end - text->text) + 1 : text->len };

	*text = span_from(*text, line.text + line.len);
	return line;
}

void prose_follow_fence(struct fence *fence, struct span line)
{
	line = span_trim(line);
	if (fence->width) {
		if (run_of(line, fence->mark) >= fence->width)
			fence->width = 0;
		return;
	}

	char mark = line.len && line.text[0] == '~' ? '~' : '`';
	size_t width = run_of(line, mark);

	if (width >= 3 && !memchr(line.text + width, mark, line.len - width))
		*fence = (struct fence){ mark, width };
}

/* Steps over a fenced block, if one starts here. One that is never closed runs to the end. */
static bool skip_fence(struct span *text)
{
	struct span rest = *text;
	struct fence fence = { 0 };

	prose_follow_fence(&fence, take_line(&rest));
	if (!fence.width)
		return false;
	while (rest.len && fence.width)
		prose_follow_fence(&fence, take_line(&rest));
	*text = rest;
	return true;
}

/* The length of the inline code that starts here, or else of its unmatched backticks. */
static size_t inline_code_length(struct span s)
{
	size_t width = run_of(s, '`');

	s.len = MIN(s.len, width + INLINE_CODE_MAX);
	for (size_t i = width; i < s.len && s.text[i] != '\n';) {
		size_t run = run_of(span_from(s, s.text + i), '`');

		if (run == width)
			return i + run;
		i += MAX(run, 1);
	}
	return width;
}

bool prose_next(struct prose_reader *r, struct span *plain)
{
	while (r->rest.len) {
		if (!r->mid_line && skip_fence(&r->rest))
			continue;
		r->mid_line = true;
		if (r->rest.text[0] == '`') {
			r->rest = span_from(r->rest, r->rest.text + inline_code_length(r->rest));
			continue;
		}
		*plain = (struct span){ r->rest.text, 0 };
		while (r->mid_line && plain->len < r->rest.len && plain->text[plain->len] != '`')
			r->mid_line = plain->text[plain->len++] != '\n';
		r->rest = span_from(r->rest, plain->text + plain->len);
		return true;
	}
	return false;
}

bool prose_is_code(struct span text, const char *at)
{
	struct prose_reader reader = { .rest = text };
	struct span plain;

	while (prose_next(&reader, &plain) && plain.text <= at)
		if (at < plain.text + plain.len)
			return false;
	return true;
}

static struct span last_sentence(struct span text)
{
	text = span_trim(text);

	const char *end = text.text + text.len, *start = end;

	for (; start > text.text && start[-1] != '\n'; start--) {
		struct span before = { text.text, (size_t)(start - text.text) };

		if (start < end &&
		    ((*start == ' ' && strchr(".!?", start[-1])) || span_ends(before, "。")))
			break;
	}
	return span_trim((struct span){ start, (size_t)(end - start) });
}

/* The length of the '|'-separated phrase that starts s as whole words, in either case; or 0. */
static size_t phrase_at(const char *s, const char *phrases)
{
	while (*phrases) {
		size_t len = strcspn(phrases, "|");

		if (strncasecmp(s, phrases, len) == 0 && !is_alnum(s[len]))
			return len;
		phrases += len + (phrases[len] == '|');
	}
	return 0;
}

/* "Now let me" speaks of the speaker; "this will let me" and a quoted phrase do not. */
static bool is_own_clause(struct span before, const char *s)
{
	static const char links[] = "so|now|first|next|then|but|finally|okay|ok|actually|instead";

	if (span_ends(before, "'") || span_ends(before, "`") || span_ends(before, "“") ||
	    span_ends(before, "‘"))
		return false;
	before = span_trim(before);

	size_t start = before.len;

	while (start && is_alnum(before.text[start - 1]))
		start--;
	return !phrase_at(s, "let") || start == before.len || phrase_at(before.text + start, links);
}

static bool states_intent_to_act(const char *s)
{
	static const char intents[] = "let me|let's|let us|i'll|i will|i'm going to|i am going to|"
				      "i'm about to|i need to|i now need to|i must";
	static const char fillers[] = "now|first|next|then|also|just|quickly|actually|go ahead and|"
				      "try to|proceed to|need to|have to";
	/* Things done with a tool, unlike "let me know" or "I will leave it there". */
	static const char actions[] =
		"read|re-read|open|check|double-check|look|take a|have a look|examine|inspect|"
		"explore|view|review|see what|see how|search|grep|find|locate|list|run|rerun|"
		"re-run|execute|test|verify|confirm|build|rebuild|compile|install|edit|update|"
		"modify|change|fix|patch|apply|replace|rename|remove|delete|add|create|write|"
		"rewrite|save|implement|refactor|make the|make these|make this|make that|call|"
		"invoke|use the|fetch|query|get the|retrieve|investigate|debug|dig into|start|"
		"begin|continue|proceed|move on|try|do that|do this|do it|set up";
	/* The same verbs, where they need no tool. */
	static const char idioms[] = "call it|call this|call that|add that the|add that this|"
				     "add that it|continue to|take a break|try my best|try not";
	size_t len = phrase_at(s, intents);

	if (!len)
		return false;
	do
		s = text_skip_space(s + len);
	while ((len = phrase_at(s, fillers)));
	/* "Let me check: 6 * 7 = 42." does on the spot what it announces. */
	return phrase_at(s, actions) && !phrase_at(s, idioms) && !strstr(s, ": ");
}

bool prose_announces_action(struct span text, struct span *sentence)
{
	/* These hand the turn to the user, or speak of another day. */
	static const char deferrals[] =
		"?|？|if you|if it|if that|if there|if any|if needed|once |when you|"
		"after you|whenever|as soon as|unless|let me know|tell me|"
		"send me|give me|please|say the word|from now on|next time|"
		"in future|in the future|going forward|later|tomorrow|"
		"your approval|your confirmation|your go-ahead| and i'll|"
		" and i will|should you|on request|cannot|can't|unable|no access|don't have|"
		"如果|请";
	struct buf words = { 0 };

	*sentence = last_sentence(text);
	if (!sentence->len || sentence->len > SENTENCE_MAX ||
	    prose_is_code(text, sentence->text + sentence->len - 1) != span_ends(*sentence, "`") ||
	    strchr("\">|", sentence->text[0]))
		return false;
	buf_add(&words, sentence->text, sentence->len);
	buf_replace(&words, "’", "'");
	/* These ifs are questions to a tool, not conditions. */
	buf_replace(&words, "see if", "see what");
	buf_replace(&words, "check if", "check what");
	buf_replace(&words, "verify if", "verify what");

	bool colon = span_ends(*sentence, ":") || span_ends(*sentence, "：");
	bool announces =
		text_mentions(words.data, "让我先|让我来|让我查看|让我检查|接下来我将|我现在来");

	for (const char *s = words.data; *s && *s != '"' && !announces; s++)
		if ((s == words.data || !is_alnum(s[-1])) &&
		    is_own_clause((struct span){ words.data, (size_t)(s - words.data) }, s))
			announces = states_intent_to_act(s) ||
			            (colon && phrase_at(s, "let me|let's|i'll|i will|now|next"));
	announces &= colon || !text_mentions(words.data, deferrals);
	buf_release(&words);
	return announces;
}

bool prose_is_broken_thought(struct span text)
{
	static const char openers[] =
		"the user|okay, so|okay, let|okay, the user|okay, i|alright, so|"
		"alright, let|hmm|let me|i need to|we need to|i will|"
		"thinking process|here's a thinking process";
	struct span whole = span_trim(text), sentence = last_sentence(whole);

	if (sentence.text == whole.text || sentence.len > SENTENCE_MAX ||
	    !phrase_at(whole.text, openers))
		return false;

	/* The "1." of a numbered step or move ends no sentence, so look at the whole line. */
	const char *line = sentence.text;

	while (line > whole.text && line[-1] != '\n')
		line--;

	char *words = xstrndup(sentence.text, sentence.len);
	char last = words[sentence.len - 1];
	size_t count = 1;

	for (const char *s = words; *s; s++)
		count += *s == ' ';

	/* A result, a label or a list item may well do without its full stop. */
	bool broken = (is_alnum(last) || last == ',') && count >= FEWEST_WORDS && is_alpha(*line) &&
	              !strpbrk(words, ":=/") &&
	              !text_mentions(words, "answer|result|total|final| is | are |you") &&
	              !prose_is_code(whole, sentence.text);

	free(words);
	return broken;
}
