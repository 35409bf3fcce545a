#include "classify/prose.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

enum { INLINE_CODE_MAX = 1000, FEWEST_WORDS = 5 };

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

struct span prose_last_sentence(struct span text)
{
	text = span_trim(text);

	const char *end = text.text + text.len, *start = end;

	for (; start > text.text && start[-1] != '\n'; start--) {
		struct span before = { text.text, (size_t)(start - text.text) };

		if (start < end &&
		    ((*start == ' ' && strchr(".!?", start[-1])) || span_ends(before, "。") ||
		     span_ends(before, "！") || span_ends(before, "？")))
			break;
	}
	return span_trim((struct span){ start, (size_t)(end - start) });
}

size_t prose_phrase_at(const char *s, const char *phrases)
{
	while (*phrases) {
		size_t len = strcspn(phrases, "|");

		if (strncasecmp(s, phrases, len) == 0 && !is_alnum(s[len]))
			return len;
		phrases += len + (phrases[len] == '|');
	}
	return 0;
}

bool prose_is_broken_thought(struct span text)
{
	static const char openers[] =
		"the user|okay, so|okay, let|okay, the user|okay, i|alright, so|"
		"alright, let|hmm|let me|i need to|we need to|i will|"
		"thinking process|here's a thinking process";
	struct span whole = span_trim(text), sentence = prose_last_sentence(whole);

	if (sentence.text == whole.text || sentence.len > SENTENCE_MAX ||
	    !prose_phrase_at(whole.text, openers))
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
