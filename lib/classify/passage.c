/*
 * Running text whose words do not behave as those of any language do.
 * docs/detectors.md gives the reasons for the thresholds.
 */
#include <stdlib.h>

#include "classify/tail.h"

enum {
	PASSAGE = 1024, /* bytes */
	MIN_WORDS = 50,
	SPACED_PERCENT = 60,
	MAX_WIDE_PERCENT = 12,
	STARVED_PERCENT = 8,
	FREE_WORDS = 45, /* so many may all differ by chance */
	WORDS_PER_REPEAT = 10,
	BABBLE_PERCENT = 40,
	SCATTERED_PERCENT = 35,
	MIN_DOUBLES = 6,
	MIN_DOUBLED = 3,
	ECHO_PERCENT = 25,
	MIN_VOCABULARY = 20,
	ECHO_LINES = 5,
	HOLLOW_PERCENT = 65,
	HOLLOW_VOCABULARY = 12,

	MIN_SCORED_WORDS = 20,
	MAX_SCORED_WIDE_PERCENT = 25,
	MIN_SCORED_SPACED_PERCENT = 10, /* keys and minified code have fewer */
	MIN_SHAPES = 6,                 /* strings over a small alphabet have fewer */
	SHORT_WORD = 3,                 /* letters */
	FUSED_WORD = 20,
	MIN_ONE_OFFS = 24,
	DISORDER = 140, /* points */
};

/*
 * Healthy text of any kind has habits: it sets its marks in a few ways, returns to its
 * words and ends its sentences. Junk differs from one fault to the next, but has none.
 */
enum trait {
	TRAIT_ONE_OFF,  /* a pair of neighbouring shapes that occurs once */
	TRAIT_SHAPE,    /* a different shape: the more there are, the more pairs are rare */
	TRAIT_RUN_ON,   /* a new word in the sentence that has most */
	TRAIT_REUSED,   /* a word that is not short, and is used again */
	TRAIT_GRAMMAR,  /* a function word: lists and other languages may well lack habits */
	TRAIT_FUSED,    /* "breakingapartintomore" */
	TRAIT_HUMPED,   /* "diRsar" */
	TRAIT_ADRIFT,   /* "once . Once" */
	TRAIT_GAPING,   /* "the   here" */
	TRAIT_TORN,     /* a lone invalid character, or a letter of another alphabet */
	TRAIT_UNPAIRED, /* a bracket */
	TRAIT_SENTENCE, /* one that ends in a word, and is followed by another */
	TRAIT_ENDED,    /* the text ends with a sentence, a line or a code fence */
	TRAIT_COUNT,
};

/* Healthy text may abound in any one trait, so each counts only so many times. */
static const struct {
	int points, most;
} weights[TRAIT_COUNT] = {
	[TRAIT_ONE_OFF] = { 6, 40 }, [TRAIT_SHAPE] = { -8, 24 },   [TRAIT_RUN_ON] = { 2, 100 },
	[TRAIT_REUSED] = { -8, 20 }, [TRAIT_GRAMMAR] = { 2, 60 },  [TRAIT_FUSED] = { 60, 2 },
	[TRAIT_HUMPED] = { 10, 3 },  [TRAIT_ADRIFT] = { 26, 2 },   [TRAIT_GAPING] = { 60, 1 },
	[TRAIT_TORN] = { 44, 3 },    [TRAIT_UNPAIRED] = { 14, 2 }, [TRAIT_SENTENCE] = { -9, 10 },
	[TRAIT_ENDED] = { -62, 1 },
};

struct passage {
	size_t start;
	size_t words, grammar, lines;
	size_t wide;    /* words that are not ASCII */
	size_t spaced;  /* words that only a space parts from the word before */
	size_t glue;    /* function words that cannot be variables, as "a" can */
	size_t echoes;  /* words in lower case that are said again at once */
	size_t doubles; /* function words among the echoes */
	struct distinct_set vocabulary, doubled;
	int traits[TRAIT_COUNT];
};

/* Greek touches Latin in formulas, and scripts without spaces touch anything. */
static bool breaks_the_text(const char *s, size_t len, size_t start, size_t end, struct glyph g)
{
	return g.code == UTF8_INVALID ||
	       (g.script >= SCRIPT_CYRILLIC && g.script <= SCRIPT_INDIC &&
	        ((start && is_alpha(s[start - 1])) || (end < len && is_alpha(s[end]))));
}

static bool is_invalid(const char *s, size_t len, size_t at)
{
	return at < len && glyph_next(s, len, &at).code == UTF8_INVALID;
}

/* A server that splits a character between chunks leaves several invalid ones in a row. */
static bool is_split(const char *s, size_t len, size_t start, size_t end)
{
	return is_invalid(s, len, end) || (start && is_invalid(s, len, utf8_floor(s, start - 1)));
}

static bool is_small(char c)
{
	return c >= 'a' && c <= 'z';
}

/* Base64, keys and paths are no words, and may have any shape. */
static bool is_encoded(const char *s, size_t len, size_t start, size_t end)
{
	static const char neighbours[] = "0123456789+/_";

	return (start && is_among(s[start - 1], neighbours)) ||
	       (end < len && is_among(s[end], neighbours));
}

/* Reads an ASCII word of `size` bytes at the start of `s`, and what follows it. */
static void count_flaws(const char *s, size_t len, size_t size, int traits[TRAIT_COUNT])
{
	const char *after = s + size;
	size_t left = len - size, spaces = 0, small = 0;
	bool humped = false;

	for (size_t i = 1; i < size; i++)
		humped |= is_small(s[i - 1]) && !is_small(s[i]);
	for (size_t i = 0; i < size && small < FUSED_WORD; i++)
		small = is_small(s[i]) ? small + 1 : 0;
	while (spaces < left && after[spaces] == ' ')
		spaces++;
	traits[TRAIT_FUSED] += small == FUSED_WORD;
	traits[TRAIT_HUMPED] += humped;
	traits[TRAIT_ADRIFT] +=
		left > 2 && spaces == 1 && is_among(after[1], ".,") && after[2] == ' ';
	traits[TRAIT_GAPING] += spaces > 1 && spaces < left && is_small(after[spaces]);
}

/* Each ASCII mark is a shape of its own, and other characters share a few. */
static unsigned char shape_of(struct glyph g)
{
	if (g.code >= 0x80)
		return g.script ? 'a' : g.code == UTF8_INVALID ? 'x' : 's';

	char c = (char)g.code;

	if (g.script)
		return is_small(c) ? 'a' : 'A';
	return is_digit(c) ? '0' : c == '\r' ? '\n' : c == '\t' ? ' ' : (unsigned char)c;
}

static void read_shapes(const char *s, size_t len, int traits[TRAIT_COUNT])
{
	unsigned char uses[128][128] = { 0 }, last = ' ';
	bool seen[128] = { 0 };
	int depth[3] = { 0 }; /* of each kind of bracket */

	for (size_t at = 0; at < len;) {
		size_t start = at;
		struct glyph g = glyph_next(s, len, &at);
		unsigned char shape = shape_of(g), *pair = &uses[last][shape];

		traits[TRAIT_TORN] +=
			breaks_the_text(s, len, start, at, g) && !is_split(s, len, start, at);
		for (size_t i = 0; i < ARRAY_LEN(depth); i++)
			depth[i] += (s[start] == "([{"[i]) - (s[start] == ")]}"[i]);
		if (shape != last && *pair < 2)
			traits[TRAIT_ONE_OFF] += ++*pair == 1 ? 1 : -1;
		traits[TRAIT_SHAPE] += !seen[shape];
		seen[shape] = true;
		last = shape;
	}
	traits[TRAIT_UNPAIRED] = abs(depth[0]) + abs(depth[1]) + abs(depth[2]);
	traits[TRAIT_ENDED] = is_among((char)last, ".!?\n`");
}

static bool ends_a_sentence(const char *s, size_t len, size_t at)
{
	return at && at + 2 < len && is_small(s[at - 1]) && is_among(s[at], ".!?") &&
	       (s[at + 1] == '\n' ||
	        (s[at + 1] == ' ' && is_alpha(s[at + 2]) && !is_small(s[at + 2])));
}

static void read_words(const char *s, size_t len, struct passage *p)
{
	uint32_t last = 0;
	int run_on = 0;

	for (size_t at = 0, last_end = 0; at < len;) {
		size_t start = at;
		struct glyph g = glyph_next(s, len, &at);

		p->lines += g.code == '\n';
		if (g.code == '\n' || (is_among(s[start], ".!?:") && at < len && s[at] == ' '))
			run_on = 0;
		p->traits[TRAIT_SENTENCE] += ends_a_sentence(s, len, start);
		if (!g.script)
			continue;
		at = start;

		uint32_t hash = word_next(s, len, &at);
		size_t size = at - start, known = p->vocabulary.count;
		bool grammar = word_is_grammar(s + start, size),
		     ascii = utf8_count(s + start, size) == size;
		bool spaced = start == last_end + 1 && s[last_end] == ' ';
		bool echo = hash == last && s[start] == to_lower(s[start]) && s[start - 1] == ' ' &&
		            start <= last_end + 2;

		p->words++;
		p->grammar += grammar;
		p->glue += grammar && size > 1;
		p->wide += !ascii;
		p->spaced += spaced;
		p->echoes += echo;
		distinct_set_add(&p->vocabulary, hash);

		/* A flaw counts at a word's first use, since a name recurs. */
		bool fresh = p->vocabulary.count > known;

		if (fresh && ascii && !is_encoded(s, len, start, at))
			count_flaws(s + start, len - start, size, p->traits);
		run_on += fresh && spaced;
		p->traits[TRAIT_RUN_ON] = MAX(p->traits[TRAIT_RUN_ON], run_on);
		p->traits[TRAIT_REUSED] += !fresh && size > SHORT_WORD;
		p->traits[TRAIT_GRAMMAR] += grammar;
		if (echo && spaced && grammar && size > 1) {
			p->doubles++;
			distinct_set_add(&p->doubled, hash);
		}
		last = hash;
		last_end = at;
	}
}

static size_t percent(const struct passage *p, size_t words)
{
	return words * 100 / p->words;
}

static void read_tail(const char *text, size_t len, struct passage *p)
{
	*p = (struct passage){ .start = tail_start(text, len, PASSAGE) };
	read_words(text + p->start, len - p->start, p);
	read_shapes(text + p->start, len - p->start, p->traits);
}

/* The thresholds hold for languages that are spelled mostly in ASCII. */
static bool has_enough_words(const struct passage *p)
{
	return p->words >= MIN_WORDS && percent(p, p->wide) <= MAX_WIDE_PERCENT;
}

static bool is_hollow(const struct passage *p)
{
	size_t glue = percent(p, p->glue), different = p->vocabulary.count;

	if (glue >= HOLLOW_PERCENT && different >= HOLLOW_VOCABULARY)
		return true;
	return glue >= BABBLE_PERCENT && different >= MIN_VOCABULARY &&
	       percent(p, p->spaced) < SPACED_PERCENT && percent(p, p->lines) >= SCATTERED_PERCENT;
}

static bool is_disordered(const struct passage *p)
{
	const int *n = p->traits;
	int score = 0;

	/* Good prose may have long sentences and ever new words, but it is cleanly set. */
	if (n[TRAIT_ONE_OFF] < MIN_ONE_OFFS && !n[TRAIT_FUSED] && !n[TRAIT_ADRIFT] &&
	    !n[TRAIT_GAPING] && !n[TRAIT_TORN])
		return false;
	for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
		score += weights[trait].points * MIN(n[trait], weights[trait].most);
	return score >= DISORDER && n[TRAIT_SHAPE] >= MIN_SHAPES && p->words >= MIN_SCORED_WORDS &&
	       percent(p, p->wide) <= MAX_SCORED_WIDE_PERCENT &&
	       percent(p, p->spaced) >= MIN_SCORED_SPACED_PERCENT;
}

static const char *sign_of_junk(const struct passage *p)
{
	if (is_disordered(p))
		return "and punctuation follow no pattern";
	if (!has_enough_words(p))
		return NULL;
	if (is_hollow(p))
		return "are mostly such as 'the', and form no phrases";
	if (p->doubles >= MIN_DOUBLES && p->doubled.count >= MIN_DOUBLED)
		return "such as 'the' are doubled again and again";
	if (percent(p, p->echoes) >= ECHO_PERCENT && p->vocabulary.count >= MIN_VOCABULARY &&
	    p->lines <= ECHO_LINES)
		return "keep echoing the one before";
	return NULL;
}

bool passage_find_junk(const char *text, size_t len, struct degeneration *out)
{
	struct passage p;

	read_tail(text, len, &p);

	const char *sign = sign_of_junk(&p);

	return sign && degeneration_report(out, p.start, "words %s: '%s'", sign,
	                                   excerpt_of(text + p.start, len - p.start).text);
}

bool passage_find_novelty(const char *text, size_t len, struct degeneration *out)
{
	struct passage p;

	read_tail(text, len, &p);
	return has_enough_words(&p) && percent(&p, p.spaced) >= SPACED_PERCENT &&
	       percent(&p, p.grammar) <= STARVED_PERCENT &&
	       (p.words - p.vocabulary.count) * WORDS_PER_REPEAT <= p.words - FREE_WORDS &&
	       degeneration_report(
		       out, p.start,
		       "%zu of the last %zu words differ, and only %zu are such as 'the'",
		       p.vocabulary.count, p.words, p.grammar);
}
