/* Prose that stops forming sentences. docs/detectors.md gives the reasons for the thresholds. */
#include <string.h>

#include "classify/tail.h"

enum {
	WINDOW = 8192, /* bytes */
	MAX_FULL_STOP = 4,
	SAMPLE_WORDS = 100,
	STREAMING_WORDS = 300,
	CJK_FACTOR = 2, /* characters that weigh as much as a word */
	NEW_PERCENT = 80,
	CJK_NEW_PERCENT = 60,
	MAX_GRAMMAR_PERCENT = 10,
	OPENING_WORDS = 24,
	OPENING_GRAMMAR = 3,
	SORTED_PERCENT = 95,
};

/* The last stretch of words that no punctuation, digit or line break interrupts. */
struct stretch {
	size_t start, end;
	size_t words, cjk;
	uint32_t after; /* the character before it, or 0 if that is out of sight */
};

struct sample {
	size_t grammar, sorted;
	struct distinct_set vocabulary;
};

static bool joins_words(uint32_t code)
{
	return code == ' ' || code == '-' || code == '\'' || code == '/' || code == '&' ||
	       code == 0x2019;
}

/* Passes over the bytes that cannot end a stretch, to spare decoding most of the window. */
static size_t earliest_start(const char *text, size_t len)
{
	size_t floor = tail_start(text, len, WINDOW),
	       at = len > MAX_FULL_STOP ? len - MAX_FULL_STOP : 0;

	for (; at > floor; at--) {
		char c = text[at - 1];

		if (!(c & 0x80) && !is_alpha(c) && !joins_words((uint32_t)c))
			return at - 1;
	}
	return floor;
}

static struct stretch last_stretch(const char *text, size_t len)
{
	size_t at = earliest_start(text, len);
	struct stretch s = { .start = at, .end = at, .after = at ? 0 : '\n' };

	while (at < len) {
		size_t start = at;
		struct glyph g = glyph_next(text, len, &at);

		/* Thai needs no punctuation, and so it can never lack any. */
		if (g.script && g.script != SCRIPT_THAI) {
			at = start;
			word_next(text, len, &at);
			s.end = at;
			s.words++;
			s.cjk += g.script == SCRIPT_CJK;
		} else if (!joins_words(g.code)) {
			if (len - start <= MAX_FULL_STOP)
				break;
			s = (struct stretch){ .start = at, .end = at, .after = g.code };
		}
	}
	return s;
}

static bool is_grammar(const char *word, size_t len)
{
	char lower[8] = "";

	for (size_t i = 0; i < len && len < sizeof(lower); i++)
		lower[i] = to_lower(word[i]);
	return *lower && text_is_one_of(lower, "the a an of to and in is it that for with as was "
	                                       "on are be by this i we you he she they");
}

static void read_sample(const char *text, const struct stretch *s, size_t skip, size_t count,
                        struct sample *sample)
{
	char initial = 0;

	for (size_t at = s->start, n = 0; at < s->end && n < skip + count;) {
		size_t start = at;

		if (!glyph_next(text, s->end, &at).script)
			continue;
		at = start;

		uint32_t hash = word_next(text, s->end, &at);

		if (n++ < skip)
			continue;
		distinct_set_add(&sample->vocabulary, hash);
		sample->grammar += is_grammar(text + start, at - start);
		sample->sorted += is_alpha(text[start]) && to_lower(text[start]) >= initial;
		initial = to_lower(text[start]);
	}
}

/* "Thus concluding", where a list has "apple banana" or "Apple Banana". */
static bool in_sentence_case(const char *s, size_t len)
{
	text_trim(&s, &len);

	const char *space = memchr(s, ' ', len);

	return space && s[0] >= 'A' && s[0] <= 'Z' && space[1] >= 'a' && space[1] <= 'z';
}

/* A list starts on a line of its own or after a colon; a salad grows out of a sentence. */
static bool grows_from_prose(const char *text, const struct stretch *s)
{
	struct sample opening = { 0 };

	if (!s->after || s->after == ',' || s->after == 0xFF0C || s->after == 0x3001 ||
	    s->after == 0x3002)
		return true;
	if (s->after != ':' && in_sentence_case(text + s->start, s->end - s->start))
		return true;
	read_sample(text, s, 0, OPENING_WORDS, &opening);
	return opening.grammar >= (s->after == '.' ? 1 : OPENING_GRAMMAR);
}

bool salad_find(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	struct stretch s = last_stretch(text, tail_end(text, len));
	bool cjk = s.cjk > s.words / 2;
	size_t needed = end == TEXT_STREAMING ? STREAMING_WORDS : SAMPLE_WORDS;

	if (s.words < needed * (cjk ? CJK_FACTOR : 1) || !grows_from_prose(text, &s))
		return false;

	struct sample last = { 0 };

	read_sample(text, &s, s.words - SAMPLE_WORDS, SAMPLE_WORDS, &last);
	if (last.vocabulary.count * 100 < SAMPLE_WORDS * (cjk ? CJK_NEW_PERCENT : NEW_PERCENT) ||
	    last.grammar * 100 > SAMPLE_WORDS * MAX_GRAMMAR_PERCENT ||
	    last.sorted * 100 >= SAMPLE_WORDS * SORTED_PERCENT)
		return false;
	return degeneration_report(
		out, s.start, "%zu %s without punctuation, %zu of the last %d different", s.words,
		cjk ? "characters" : "words", last.vocabulary.count, SAMPLE_WORDS);
}
