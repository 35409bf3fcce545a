/* Loops, exact or nearly so. docs/detectors.md gives the reasons for the thresholds. */
#include <stdlib.h>
#include <string.h>

#include "classify/tail.h"

/* Telling prose, which has no reason to repeat, from data, which often has. */

enum {
	PROSE_LETTER_PERCENT = 55,
	PROSE_SYNTAX_PERCENT = 10,
	PROSE_WORDS_PER_SPACE = 3,
	PROSE_WORD_USES = 4,
	PROSE_VOCABULARY = 10,
};

struct makeup {
	size_t glyphs; /* other than white space */
	size_t letters, syntax, spaces, lines;
	size_t words, spaced_words;
	struct variety vocabulary;
};

static void read_word(const char *s, size_t len, size_t *at, enum script script, struct makeup *m)
{
	size_t start = *at;
	uint32_t hash = word_next(s, len, at);
	size_t size = *at - start, letters = utf8_count(s + start, size);

	m->glyphs += letters;
	if (size == 1 || word_is_literal(s + start, size))
		return;
	m->letters += letters;
	m->words++;
	m->spaced_words += script == SCRIPT_LATIN;
	variety_add(&m->vocabulary, hash);
}

static void read_makeup(const char *s, size_t len, struct makeup *m)
{
	for (size_t at = 0; at < len;) {
		size_t start = at;
		struct glyph g = glyph_next(s, len, &at);

		if (g.script) {
			at = start;
			read_word(s, len, &at, g.script, m);
			continue;
		}
		m->spaces += g.code == ' ';
		m->lines += g.code == '\n';
		m->glyphs += g.code > ' ';
		m->syntax += g.code && g.code < 0x80 && strchr("{}[]<>|=\"\t", (int)g.code);
	}
}

static bool is_prose(const struct makeup *m)
{
	size_t different = m->vocabulary.count;

	return m->letters * 100 >= m->glyphs * PROSE_LETTER_PERCENT &&
	       m->syntax * 100 <= m->glyphs * PROSE_SYNTAX_PERCENT &&
	       m->spaces * PROSE_WORDS_PER_SPACE >= m->spaced_words &&
	       (different >= PROSE_VOCABULARY || different * PROSE_WORD_USES > m->words);
}

/* A cycle: the same text over and over, but for one counter. */

enum {
	MAX_PERIOD = 8192, /* bytes; twice as many if the text is not ASCII */
	MAX_SPAN = 1 << 17,
	MAX_STEPS = 1 << 20, /* bytes compared in one search */
	MAX_DIGITS = 6,
	SENTENCE_WORDS = 5,
	ITEM_GLYPHS = 20,
};

struct cycle {
	size_t start, period;
	size_t ticks;   /* how often the counter went up */
	size_t counter; /* the offset of its last value */
};

struct limit {
	size_t span, copies; /* the span in characters */
};

static const struct limit short_prose = { 768, 8 }, cut_prose = { 1500, 4 },
			  open_prose = { 2400, 5 }, cut_data = { 2560, 4 },
			  open_data = { 24576, 5 };

struct number {
	size_t start;
	long value;
};

/* Reads the whole number around `at`, unless it is part of a time, a date or a decimal. */
static bool read_number(const char *text, size_t len, size_t at, struct number *n)
{
	size_t end = at;

	while (end < len && end - at <= MAX_DIGITS && is_digit(text[end]))
		end++;
	while (at && end - at <= MAX_DIGITS && is_digit(text[at - 1]))
		at--;
	if (at == end || end - at > MAX_DIGITS)
		return false;
	if (at >= 2 && is_digit(text[at - 2]) && memchr(":.-/", text[at - 1], 4))
		return false;
	*n = (struct number){ at, 0 };
	while (at < end)
		n->value = n->value * 10 + (text[at++] - '0');
	return true;
}

/*
 * Follows one period back from the end. Numbers may differ only if, taken
 * together, they count up by one: a tally or a table changes in more ways.
 */
static struct cycle follow(const char *text, size_t len, size_t period)
{
	struct cycle c = { .period = period };
	size_t floor = len > MAX_SPAN ? len - MAX_SPAN : 0, a = len, b = len - period;
	struct number later, earlier;
	long expected = 0, step = 0;

	for (;;) {
		while (b > floor && text[a - 1] == text[b - 1])
			a--, b--;
		if (b <= floor || !is_digit(text[a - 1]) || !read_number(text, len, a, &later) ||
		    !read_number(text, len, b, &earlier) || earlier.start >= later.start)
			break;
		if (!c.ticks) {
			expected = later.value;
			step = later.value - earlier.value;
			c.counter = later.start;
		}
		if (step <= 0 || later.value != expected-- || later.value - earlier.value != step)
			break;
		c.ticks++;
		a = later.start;
		b = earlier.start;
	}
	c.start = b;
	return c;
}

static bool is_line_break(const char *text, size_t len, size_t at)
{
	return text[at] == '\n' || (text[at] == '\\' && at + 1 < len && text[at + 1] == 'n');
}

/* A writer stops at the end of a row or a verse; a token limit stops anywhere. */
static bool ends_a_line(const char *text, size_t len, size_t period)
{
	return is_line_break(text, len, len - period) || text[len - 1] == '\n' ||
	       is_line_break(text, len, len - 2);
}

/* Does the counter number the items of a list, as in "12. "? */
static bool numbers_a_list(const char *text, size_t len, size_t at)
{
	if (at < 2 || (text[at - 1] != '\n' && !is_line_break(text, len, at - 2)))
		return false;
	while (at < len && is_digit(text[at]))
		at++;
	return at + 1 < len && text[at] == '.' && text[at + 1] == ' ';
}

static bool says_something(const char *text, size_t len, const struct cycle *c, size_t copies)
{
	size_t start = tail_start(text, len, c->period);
	size_t items = (c->ticks + copies - 1) / copies;
	struct makeup m = { 0 };

	read_makeup(text + start, len - start, &m);
	if (!c->ticks)
		return is_prose(&m);
	if (numbers_a_list(text, len, c->counter) && m.lines <= 2 * items &&
	    m.glyphs >= ITEM_GLYPHS * items)
		return true;
	return is_prose(&m) && m.words >= SENTENCE_WORDS * items;
}

static bool reaches(struct limit have, struct limit need)
{
	return have.span >= need.span && have.copies >= need.copies;
}

static bool cycle_condemns(const char *text, size_t len, const struct cycle *c, enum text_end end,
                           bool cut_in_number)
{
	size_t size = len - c->start;
	struct limit have = { size, size / c->period };

	if (have.span < short_prose.span || have.copies < cut_prose.copies)
		return false;
	if (reaches(have, open_data))
		return true;

	bool prose = says_something(text, len, c, have.copies);
	bool tidy = !cut_in_number && ends_a_line(text, len, c->period);

	if (end != TEXT_STREAMING && prose && reaches(have, cut_prose) && !(tidy && c->ticks))
		return true;
	if (end != TEXT_STREAMING && !tidy && !c->ticks &&
	    reaches(have, prose ? short_prose : cut_data))
		return true;
	have.span = utf8_count(text + c->start, size);
	return prose && reaches(have, open_prose);
}

static bool report_cycle(const char *text, size_t len, const struct cycle *c, struct decay *out)
{
	size_t start = utf8_floor(text, c->start);

	return decay_report(out, start, "%zu characters repeat %zu times%s: '%s'",
	                    utf8_count(text + start, c->period), (len - start) / c->period,
	                    c->ticks ? " with a counter" : "",
	                    excerpt_of(text + start, c->period).text);
}

bool loop_find_cycle(const char *text, size_t len, enum text_end end, struct decay *out)
{
	size_t whole = tail_end(text, len), steps = 0;

	/* The text may end in half a counter. */
	for (len = whole; len && whole - len < MAX_DIGITS && is_digit(text[len - 1]);)
		len--;
	if (len < short_prose.span)
		return false;

	size_t longest =
		MIN(len / cut_prose.copies, (size_t)MAX_PERIOD << (text[len - 1] & 0x80 ? 1 : 0));

	for (size_t period = 1; period <= longest && steps < MAX_STEPS; period++) {
		if (text[len - 1 - period] != text[len - 1])
			continue;

		struct cycle c = follow(text, len, period);
		size_t matched = len - period - c.start;

		if (matched < period) {
			steps += matched;
			continue;
		}
		if (cycle_condemns(text, len, &c, end, false))
			return report_cycle(text, len, &c, out);
		/* A period shorter than this stretch would break where this one did. */
		period = MAX(period, matched);
	}
	return false;
}

/* Churn: the same few paragraphs in a changing order, or with a word changed. */

enum {
	SHINGLE = 48, /* bytes */
	ENDING = 12,
	CHURN_VOCABULARY = 30,
};

static const struct {
	size_t window;              /* bytes */
	size_t finished, streaming; /* the most that may be new, in percent */
} churn_limits[] = {
	{ 4096, 20, 0 },
	{ 8192, 25, 12 },
	{ 32768, 25, 20 },
};

/* Counts the different shingles, as bits set by a rolling hash. Collisions lose about 1%. */
static size_t count_shingles(const char *s, size_t len)
{
	enum { BITS = 19, FACTOR = 1000003 };
	unsigned char *seen = xcalloc(1 << BITS >> 3, 1);
	uint64_t hash = 0, oldest = 1;
	size_t count = 0;

	for (size_t i = 0; i < len; i++) {
		hash = hash * FACTOR + (unsigned char)s[i];
		if (i < SHINGLE) {
			oldest *= FACTOR;
			continue;
		}
		hash -= oldest * (unsigned char)s[i - SHINGLE];

		uint64_t bit = hash * 0x9E3779B97F4A7C15U >> (64 - BITS);

		count += !(seen[bit >> 3] >> (bit & 7) & 1);
		seen[bit >> 3] |= (unsigned char)(1 << (bit & 7));
	}
	free(seen);
	return count;
}

/* A text that ends in new words has left its loop. */
static bool ends_in_old_words(const char *s, size_t len)
{
	const char *ending = s + len - ENDING;

	for (; s + ENDING <= ending; s++)
		if (!memcmp(s, ending, ENDING))
			return true;
	return false;
}

static bool find_churn(const char *text, size_t len, size_t window, size_t limit, struct decay *out)
{
	size_t start = tail_start(text, len, window), size = len - start;

	if (!limit || size < window || !ends_in_old_words(text + start, size))
		return false;

	size_t percent = count_shingles(text + start, size) * 100 / size;
	struct makeup m = { 0 };

	if (percent >= limit)
		return false;
	/* With few words, as in the moves of a puzzle, even sound text has few shingles. */
	read_makeup(text + start, size, &m);
	return is_prose(&m) && m.vocabulary.count >= CHURN_VOCABULARY &&
	       decay_report(out, start, "%zu%% of the last %zu bytes repeat earlier passages",
	                    100 - percent, window);
}

bool loop_find(const char *text, size_t len, enum text_end end, struct decay *out)
{
	if (loop_find_cycle(text, len, end, out))
		return true;
	len = tail_end(text, len);
	for (size_t i = 0; i < ARRAY_LEN(churn_limits); i++) {
		size_t limit = end == TEXT_STREAMING ? churn_limits[i].streaming
		                                     : churn_limits[i].finished;

		if (find_churn(text, len, churn_limits[i].window, limit, out))
			return true;
	}
	return false;
}
