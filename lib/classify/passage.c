/*
 * Running text whose words do not behave as those of any language do.
 * docs/detectors.md gives the reasons for the thresholds.
 */
#include "classify/tail.h"

enum {
	PASSAGE = 1024, /* bytes */
	MIN_WORDS = 60,
	SPACED_PERCENT = 60,
	MAX_WIDE_PERCENT = 12,
	STARVED_PERCENT = 8,
	FREE_WORDS = 45, /* so many may all differ by chance */
	WORDS_PER_REPEAT = 10,
	VARIED_PERCENT = 75,
	THIN_PERCENT = 15,
	MIN_BROKEN = 2,
	LONE_PERCENT = 8,
	CAPITALS_PERCENT = 45,
	MIN_DOUBLES = 6,
	MIN_DOUBLED = 3,
	ECHO_PERCENT = 25,
	ECHO_VOCABULARY = 20,
	ECHO_LINES = 5,
};

struct passage {
	size_t start;
	size_t words, grammar, capitals, lines;
	size_t wide;    /* words that are not ASCII */
	size_t spaced;  /* words that only a space parts from the word before */
	size_t lone;    /* words of one letter, other than "a" and "I" */
	size_t broken;  /* words that touch an invalid character or another alphabet */
	size_t echoes;  /* words in lower case that are said again at once */
	size_t doubles; /* function words among the echoes */
	struct distinct_set vocabulary, doubled;
};

/* Greek touches Latin in formulas, and scripts without spaces touch anything. */
static bool breaks_a_latin_word(struct glyph g)
{
	return g.code == UTF8_INVALID || (g.script >= SCRIPT_CYRILLIC && g.script <= SCRIPT_INDIC);
}

static void read_passage(const char *s, size_t len, struct passage *p)
{
	uint32_t last = 0;

	for (size_t at = 0, last_end = 0; at < len;) {
		size_t start = at;
		struct glyph g = glyph_next(s, len, &at);

		p->lines += g.code == '\n';
		p->broken += breaks_a_latin_word(g) &&
		             ((start && is_alpha(s[start - 1])) || (at < len && is_alpha(s[at])));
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
		p->capitals += capital;
		p->wide += utf8_count(s + start, size) < size;
		p->spaced += spaced;
		p->lone += size == 1 && !grammar;
		p->echoes += echo;
		distinct_set_add(&p->vocabulary, hash);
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

static const char *sign_of_junk(const struct passage *p)
{
	size_t different = p->vocabulary.count;

	if (p->doubles >= MIN_DOUBLES && p->doubled.count >= MIN_DOUBLED)
		return "such as 'the' are doubled again and again";
	if (percent(p, p->echoes) >= ECHO_PERCENT && different >= ECHO_VOCABULARY &&
	    p->lines <= ECHO_LINES)
		return "keep echoing the one before";
	if (percent(p, p->spaced) < SPACED_PERCENT || percent(p, different) < VARIED_PERCENT ||
	    percent(p, p->grammar) > THIN_PERCENT)
		return NULL;
	if (p->broken >= MIN_BROKEN)
		return "seldom recur, and break off into other characters";
	if (percent(p, p->lone) >= LONE_PERCENT && percent(p, p->capitals) >= CAPITALS_PERCENT)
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
