/* Prose that stops forming sentences. docs/detectors.md gives the reasons for the thresholds. */
#include <string.h>

#include "classify/tail.h"

enum {
	WINDOW = 8192, /* bytes */
	MAX_FULL_STOP = 4,
	SAMPLE_WORDS = 100,
	STREAMING_WORDS = 300,
	WALK_STEPS = 200, /* more than any alphabet that one might list */
	CJK_FACTOR = 2,   /* characters that weigh as much as a word */
	NEW_PERCENT = 80,
	CJK_NEW_PERCENT = 60,
	MAX_GRAMMAR_PERCENT = 10,
	OPENING_WORDS = 24,
	OPENING_GRAMMAR = 3,
	SORTED_PERCENT = 85,
	SHORT_WORD = 3, /* bytes */
	LIST_CAPITALS_PERCENT = 50,

	CHAIN_WINDOW = 1536, /* bytes */
	CHAIN_WORDS = 40,
	CHAIN_VOCABULARY = 20,
	CHAIN_REPEAT_PERCENT = 10,
	SLIGHT_WORD = 4, /* bytes */
	WEIGHTY_WORDS = 32,
	WORDS_PER_SLIGHT = 4,
};

/* The last stretch of a line in which no sentence or clause ends. */
struct stretch {
	size_t start, end;
	size_t words, cjk, commas;
	size_t steps;   /* from a character to the next one in Unicode */
	uint32_t after; /* the character before it, or 0 if that is out of sight */
};

struct sample {
	size_t grammar, sorted, capitals;
	struct distinct_set vocabulary;
};

static bool ends_in_letter(const char *text, size_t len)
{
	size_t last = len ? utf8_floor(text, len - 1) : 0;

	return len && glyph_next(text, len, &last).script;
}

/*
 * Punctuation ends something only if it is attached to it: in "a ; b" it is one more symbol. But
 * after a word, a space may come before '.', '!' or '?', as it does in French.
 */
static bool ascii_ends_a_stretch(const char *text, size_t at)
{
	char c = text[at];

	if (is_alnum(c) || is_among(c, " -'/&,()"))
		return false;
	return c < ' ' || c == '\\' || !at || text[at - 1] != ' ' ||
	       (is_among(c, ".!?") && ends_in_letter(text, at - 1));
}

/* Thai and its neighbours need no punctuation, and so they can never lack any. */
static bool wide_ends_a_stretch(struct glyph g)
{
	if (g.script)
		return g.script == SCRIPT_THAI;
	return (g.code >= 0x500 && g.code < 0x1E00) || (g.code >= 0x3000 && g.code < 0x3040) ||
	       (g.code >= 0xFF00 && g.code < 0xFF20);
}

/* Do the two letters that follow `code` in its alphabet follow it at `at`? */
static bool is_recited(const char *text, size_t len, size_t at, uint32_t code)
{
	for (uint32_t next = code + 1; next <= code + 2; next++)
		if (at == len || glyph_next(text, len, &at).code != next)
			return false;
	return true;
}

/* Reads a word, or a symbol that stands for one. Returns its hash, or 0 for anything else. */
static uint32_t unit_next(const char *text, size_t len, size_t *at)
{
	size_t start = *at;
	struct glyph g = glyph_next(text, len, at);

	if (g.script) {
		uint32_t hash = word_next(text, len, &start);

		/* The letters of "αβγ" are recited, not spelled. */
		if (g.script != SCRIPT_CJK && is_recited(text, len, *at, g.code))
			return g.code;
		*at = start;
		return hash;
	}
	if (g.code < 0x80)
		return start && text[start - 1] == ' ' && g.code > ' ' && !is_digit((char)g.code)
		               ? g.code
		               : 0;
	return g.code == 0x200D || g.code == 0xFE0F ? 0 : g.code;
}

/* Passes over the bytes that cannot end a stretch, to spare decoding most of the window. */
static size_t earliest_start(const char *text, size_t len)
{
	size_t floor = tail_start(text, len, WINDOW),
	       at = len > MAX_FULL_STOP ? len - MAX_FULL_STOP : 0;

	for (; at > floor; at--)
		if (!(text[at - 1] & 0x80) && ascii_ends_a_stretch(text, at - 1))
			return at - 1;
	return floor;
}

static struct stretch last_stretch(const char *text, size_t len)
{
	size_t at = earliest_start(text, len);
	struct stretch s = { .start = at, .end = at, .after = at ? 0 : '\n' };
	uint32_t previous = 0;

	while (at < len) {
		size_t start = at;
		struct glyph g = glyph_next(text, len, &at);

		if (g.code < 0x80 ? ascii_ends_a_stretch(text, start) : wide_ends_a_stretch(g)) {
			if (len - start <= MAX_FULL_STOP)
				break;
			s = (struct stretch){ .start = at, .end = at, .after = g.code };
			continue;
		}
		at = start;
		s.words += unit_next(text, len, &at) != 0;
		s.cjk += g.script == SCRIPT_CJK;
		s.commas += g.code == ',';
		s.steps += g.code >= 0x80 && g.code == previous + 1;
		previous = g.code == ' ' ? previous : g.code;
		s.end = at;
	}
	return s;
}

static void read_sample(const char *text, const struct stretch *s, size_t skip, size_t count,
                        struct sample *sample)
{
	char initial = 0;

	for (size_t at = s->start, n = 0; at < s->end && n < skip + count;) {
		size_t start = at;
		uint32_t hash = unit_next(text, s->end, &at);
		char c = text[start];

		if (!hash || n++ < skip)
			continue;
		distinct_set_add(&sample->vocabulary, hash);
		sample->grammar += word_is_grammar(text + start, at - start);
		sample->sorted += is_alpha(c) && to_lower(c) >= initial && at - start > SHORT_WORD;
		sample->capitals += c != to_lower(c);
		initial = to_lower(c);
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

	if (!s->after || s->after == 0xFF0C || s->after == 0x3001 || s->after == 0x3002)
		return true;
	if (s->after != ':' && in_sentence_case(text + s->start, s->end - s->start))
		return true;
	read_sample(text, s, 0, OPENING_WORDS, &opening);
	return opening.grammar >= (s->after == '.' ? 1 : OPENING_GRAMMAR);
}

static bool find_endless(const char *text, struct stretch s, enum text_end end,
                         struct degeneration *out)
{
	bool cjk = s.cjk > s.words / 2;
	size_t needed = end == TEXT_STREAMING ? STREAMING_WORDS : SAMPLE_WORDS;

	/* A chain with commas may be a list, and so it must be twice as long. */
	if (s.words < MIN(s.commas, needed) + needed * (cjk ? CJK_FACTOR : 1) ||
	    (s.steps < WALK_STEPS && !grows_from_prose(text, &s)))
		return false;

	struct sample last = { 0 };

	read_sample(text, &s, s.words - SAMPLE_WORDS, SAMPLE_WORDS, &last);
	if (last.vocabulary.count * 100 < SAMPLE_WORDS * (cjk ? CJK_NEW_PERCENT : NEW_PERCENT) ||
	    last.grammar * 100 > SAMPLE_WORDS * MAX_GRAMMAR_PERCENT ||
	    last.sorted * 100 >= SAMPLE_WORDS * SORTED_PERCENT ||
	    (s.commas * 4 > s.words && last.capitals * 100 > SAMPLE_WORDS * LIST_CAPITALS_PERCENT))
		return false;
	return degeneration_report(
		out, s.start, "%zu %s without a full stop, %zu of the last %d different", s.words,
		cjk ? "characters" : "words", last.vocabulary.count, SAMPLE_WORDS);
}

/* Words with nothing but single spaces or hyphens between them. */
struct chain {
	size_t start, end;
	size_t words, slight, capitals;
	struct distinct_set vocabulary;
};

static void read_chain(const char *text, size_t len, size_t at, struct chain *c)
{
	*c = (struct chain){ .start = at };
	do {
		size_t start = at;

		distinct_set_add(&c->vocabulary, word_next(text, len, &at));
		c->words++;
		c->slight += at - start <= SLIGHT_WORD;
		c->capitals += text[start] != to_lower(text[start]);
		c->end = at++;
	} while (at < len && is_among(text[c->end], " -") && is_alpha(text[at]));
}

/* A sentence in any language needs short words, and a list has no need to repeat its own. */
static bool is_aimless(const struct chain *c)
{
	size_t different = c->vocabulary.count;

	return c->words >= CHAIN_WORDS && different >= CHAIN_VOCABULARY &&
	       c->slight * WORDS_PER_SLIGHT <= c->words - WEIGHTY_WORDS &&
	       c->capitals * 100 <= c->words * LIST_CAPITALS_PERCENT &&
	       (c->words - different) * 100 >= c->words * CHAIN_REPEAT_PERCENT;
}

/* A model often finds its way out of a chain, so this one need not reach the end. */
static bool find_chain(const char *text, size_t len, struct degeneration *out)
{
	struct chain c;

	for (size_t at = tail_start(text, len, CHAIN_WINDOW); at < len; at++) {
		if (!is_alpha(text[at]))
			continue;
		read_chain(text, len, at, &c);
		if (is_aimless(&c))
			return degeneration_report(out, c.start, "%zu words form no sentence: '%s'",
			                           c.words, excerpt_of(text, len, at, c.end).text);
		if (c.words >= SAMPLE_WORDS && c.slight * WORDS_PER_SLIGHT <= c.words &&
		    find_endless(text, last_stretch(text, c.end), TEXT_FINISHED, out))
			return true;
		at = c.end;
	}
	return false;
}

bool salad_is_list(const char *text, size_t len)
{
	struct stretch s = last_stretch(text, len);

	while (s.end > s.start && (is_alpha(text[s.end - 1]) || text[s.end - 1] == ' '))
		s.end--;
	return s.start && s.end == s.start && s.words >= OPENING_WORDS &&
	       (s.after == ':' || s.after == '\n');
}

bool salad_find(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	len = tail_end(text, len);

	if (end == TEXT_STREAMING && len - earliest_start(text, len) < STREAMING_WORDS)
		return false;
	return find_endless(text, last_stretch(text, len), end, out) ||
	       (end != TEXT_STREAMING && find_chain(text, len, out));
}
