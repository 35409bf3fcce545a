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
	LOOSE_PERCENT = 40,
	MAX_WIDE_PERCENT = 12,
	STARVED_PERCENT = 8,
	FREE_WORDS = 45, /* so many may all differ by chance */
	WORDS_PER_REPEAT = 10,
	VARIED_PERCENT = 75,
	FRESH_PERCENT = 85,
	THIN_PERCENT = 15,
	MIN_BROKEN = 2,
	LONE_PERCENT = 8,
	CAPITALS_PERCENT = 45,
	BABBLE_PERCENT = 40,
	SCATTERED_PERCENT = 35,
	MIN_DOUBLES = 6,
	MIN_DOUBLED = 3,
	ECHO_PERCENT = 25,
	MIN_VOCABULARY = 20,
	ECHO_LINES = 5,
	HOLLOW_PERCENT = 65,
	HOLLOW_VOCABULARY = 12,
	CHAINED_PERCENT = 85,
	DEBRIS_WORDS = 100,
	MIN_UNPAIRED = 2,
	MIN_MARKS = 12,
	DEBRIS_SCORE = 105, /* the percentage of words that differ, plus the kinds of mark */

	SPARSE_PERCENT = 25,
	LONG_WORD = 16, /* letters */
	CLOT = 5,       /* consonants */
	FLAWS_OF_A_KIND = 3,
	USUAL_PERCENT = 60, /* of words that differ */
	TELLING_WORDS = 120,
	UNPAIRED_POINTS = 2,
	CODE_POINTS = 2,
	FLAWED_SCORE = 46,
};

enum flaw {
	FLAW_LONG,    /* "breakingapartintomore" */
	FLAW_HUMPED,  /* "diRsar" */
	FLAW_LONE,    /* "n" */
	FLAW_CLOTTED, /* "ffmgsq" */
	FLAW_ADRIFT,  /* "once . Once" */
	FLAW_CRAMPED, /* "then,you" */
	FLAW_GAPING,  /* "the   here" */
	FLAW_TORN,    /* an invalid character, or a letter of another alphabet */
	FLAW_COUNT,
};

/* The rarer a flaw is in healthy text, the more it weighs. */
static const size_t flaw_points[FLAW_COUNT] = {
	[FLAW_LONG] = 4,   [FLAW_CLOTTED] = 3, [FLAW_HUMPED] = 1, [FLAW_LONE] = 2,
	[FLAW_ADRIFT] = 7, [FLAW_CRAMPED] = 6, [FLAW_GAPING] = 5, [FLAW_TORN] = 12,
};

struct passage {
	size_t start;
	size_t words, grammar, capitals, lines;
	size_t wide;    /* words that are not ASCII */
	size_t spaced;  /* words that only a space parts from the word before */
	size_t glue;    /* function words that cannot be variables, as "a" can */
	size_t lone;    /* words of one letter, other than "a" and "I" */
	size_t broken;  /* invalid characters, and letters of another alphabet in a Latin word */
	size_t echoes;  /* words in lower case that are said again at once */
	size_t doubles; /* function words among the echoes */
	int depth[3];   /* of each kind of bracket */
	struct distinct_set vocabulary, doubled;
	struct distinct_set marks; /* ASCII punctuation */
	size_t flaws[FLAW_COUNT];  /* counted at a word's first use, since a name recurs */
	size_t code_marks;         /* '_', '=', and digits that follow a letter */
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
static void count_flaws(const char *s, size_t len, size_t size, size_t flaws[FLAW_COUNT])
{
	const char *after = s + size;
	size_t left = len - size, spaces = 0, consonants = 0;
	bool humped = false;

	for (size_t i = 1; i < size; i++)
		humped |= is_small(s[i - 1]) && !is_small(s[i]);
	for (size_t i = 0; i < size && consonants < CLOT; i++)
		consonants = is_among(to_lower(s[i]), "aeiouy") ? 0 : consonants + 1;
	while (spaces < left && after[spaces] == ' ')
		spaces++;
	flaws[FLAW_LONG] += size >= LONG_WORD;
	flaws[FLAW_CLOTTED] += consonants == CLOT;
	flaws[FLAW_HUMPED] += humped;
	flaws[FLAW_LONE] += size == 1 && !word_is_grammar(s, size);
	flaws[FLAW_ADRIFT] +=
		left > 2 && spaces == 1 && is_among(after[1], ".,") && after[2] == ' ';
	flaws[FLAW_CRAMPED] +=
		left > 1 && size > 1 && is_among(after[0], ",;!?)") && is_alpha(after[1]);
	flaws[FLAW_GAPING] += spaces > 1 && spaces < left && is_small(after[spaces]);
}

static void read_passage(const char *s, size_t len, struct passage *p)
{
	uint32_t last = 0;

	for (size_t at = 0, last_end = 0; at < len;) {
		size_t start = at;
		struct glyph g = glyph_next(s, len, &at);

		p->lines += g.code == '\n';
		p->code_marks += g.code == '_' || g.code == '=' ||
		                 (is_digit(s[start]) && start && is_alpha(s[start - 1]));
		p->broken += breaks_the_text(s, len, start, at, g);
		p->flaws[FLAW_TORN] +=
			breaks_the_text(s, len, start, at, g) && !is_split(s, len, start, at);
		if (g.code > ' ' && g.code < 0x7F && !is_alnum((char)g.code)) {
			distinct_set_add(&p->marks, g.code);
			for (size_t i = 0; i < ARRAY_LEN(p->depth); i++)
				p->depth[i] += (s[start] == "([{"[i]) - (s[start] == ")]}"[i]);
		}
		if (!g.script)
			continue;
		at = start;

		uint32_t hash = word_next(s, len, &at);
		size_t size = at - start;
		bool grammar = word_is_grammar(s + start, size),
		     capital = s[start] != to_lower(s[start]);
		bool spaced = start == last_end + 1 && s[last_end] == ' ';
		bool echo =
			hash == last && !capital && s[start - 1] == ' ' && start <= last_end + 2;

		p->words++;
		p->grammar += grammar;
		p->glue += grammar && size > 1;
		p->capitals += capital;
		p->wide += utf8_count(s + start, size) < size;
		p->spaced += spaced;
		p->lone += size == 1 && !grammar;
		p->echoes += echo;

		size_t known = p->vocabulary.count;

		distinct_set_add(&p->vocabulary, hash);
		if (p->vocabulary.count > known && utf8_count(s + start, size) == size &&
		    !is_encoded(s, len, start, at))
			count_flaws(s + start, len - start, size, p->flaws);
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

/* The thresholds hold for languages that are spelled mostly in ASCII. */
static bool read_tail(const char *text, size_t len, struct passage *p)
{
	*p = (struct passage){ .start = tail_start(text, len, PASSAGE) };
	read_passage(text + p->start, len - p->start, p);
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

static size_t unpaired(const struct passage *p)
{
	return (size_t)abs(p->depth[0]) + (size_t)abs(p->depth[1]) + (size_t)abs(p->depth[2]);
}

/* Code has as many kinds of mark, but it repeats its names and closes its brackets. */
static bool is_debris(const struct passage *p)
{
	return p->words >= DEBRIS_WORDS && percent(p, p->spaced) < CHAINED_PERCENT &&
	       unpaired(p) >= MIN_UNPAIRED && p->marks.count >= MIN_MARKS &&
	       percent(p, p->vocabulary.count) + p->marks.count >= DEBRIS_SCORE;
}

/*
 * Healthy text may abound in one kind of flaw, as code does in humps and a table in gaps.
 * Junk has some of many kinds, among words that seldom recur.
 */
static bool is_flawed(const struct passage *p)
{
	size_t novelty =
		MAX(percent(p, p->vocabulary.count), (size_t)USUAL_PERCENT) - USUAL_PERCENT;
	size_t score = novelty * MIN(p->words, (size_t)TELLING_WORDS) / TELLING_WORDS +
	               MIN(unpaired(p), (size_t)FLAWS_OF_A_KIND) * UNPAIRED_POINTS;

	for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++)
		score += MIN(p->flaws[flaw], (size_t)FLAWS_OF_A_KIND) * flaw_points[flaw];
	/* German has words of every odd shape, so their shapes alone never suffice. */
	return (p->flaws[FLAW_ADRIFT] || p->flaws[FLAW_CRAMPED] || p->flaws[FLAW_GAPING] ||
	        p->flaws[FLAW_TORN]) &&
	       score >= FLAWED_SCORE + p->code_marks * CODE_POINTS;
}

static const char *sign_of_junk(const struct passage *p)
{
	size_t different = p->vocabulary.count;

	if (percent(p, p->spaced) >= SPARSE_PERCENT && is_flawed(p))
		return "are malformed and badly spaced in many ways";
	if (is_hollow(p))
		return "are mostly such as 'the', and form no phrases";
	if (p->doubles >= MIN_DOUBLES && p->doubled.count >= MIN_DOUBLED)
		return "such as 'the' are doubled again and again";
	if (percent(p, p->echoes) >= ECHO_PERCENT && different >= MIN_VOCABULARY &&
	    p->lines <= ECHO_LINES)
		return "keep echoing the one before";
	if (percent(p, p->spaced) < LOOSE_PERCENT || percent(p, different) < VARIED_PERCENT)
		return NULL;

	bool fresh = percent(p, different) >= FRESH_PERCENT,
	     thin = percent(p, p->grammar) <= THIN_PERCENT;

	if (p->broken >= MIN_BROKEN && (fresh || thin))
		return "seldom recur, and break off into other characters";
	if (fresh && is_debris(p))
		return "seldom recur, and are strewn with stray punctuation";
	if (percent(p, p->spaced) >= SPACED_PERCENT && percent(p, p->lone) >= LONE_PERCENT &&
	    thin && percent(p, p->capitals) >= CAPITALS_PERCENT)
		return "seldom recur, and are strewn with capitals and lone letters";
	return NULL;
}

bool passage_find_junk(const char *text, size_t len, struct degeneration *out)
{
	struct passage p;
	const char *sign = read_tail(text, len, &p) ? sign_of_junk(&p) : NULL;

	return sign && degeneration_report(out, p.start, "words %s: '%s'", sign,
	                                   excerpt_of(text + p.start, len - p.start).text);
}

bool passage_find_novelty(const char *text, size_t len, struct degeneration *out)
{
	struct passage p;

	return read_tail(text, len, &p) && percent(&p, p.spaced) >= SPACED_PERCENT &&
	       percent(&p, p.grammar) <= STARVED_PERCENT &&
	       (p.words - p.vocabulary.count) * WORDS_PER_REPEAT <= p.words - FREE_WORDS &&
	       degeneration_report(
		       out, p.start,
		       "%zu of the last %zu words differ, and only %zu are such as 'the'",
		       p.vocabulary.count, p.words, p.grammar);
}
