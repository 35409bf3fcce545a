/*
 * Cycles: the same text over and over, but for one counter. docs/detectors.md
 * gives the reasons for the thresholds.
 */
#include <string.h>

#include "classify/tail.h"

enum {
	MAX_PERIOD = 12288, /* bytes */
	MAX_SPAN = 1 << 17,
	MAX_STEPS = 1 << 18, /* bytes compared in one search */
	MAX_DIGITS = 6,
	SENTENCE_WORDS = 5,
	ITEM_GLYPHS = 20,
	ITEM_LINES = 3,
	MIN_TICKS = 3, /* fewer are a coincidence at the start of an exact cycle */
};

struct cycle {
	size_t start, period;
	size_t ticks;   /* how often the counter went up */
	size_t counter; /* the offset of its last value */
};

struct limit {
	size_t span, copies; /* the span in bytes */
};

/* Open text may go on, ended text will not, and cut text ended in the middle of a line. */
static const struct limit cut_phrase = { 768, 8 };
static const struct limit ended_prose = { 1500, 4 };
static const struct limit open_prose = { 2400, 5 }; /* in characters */
static const struct limit cut_data = { 2560, 4 };
static const struct limit cut_grid = { 8192, 4 };
static const struct limit open_data = { 24576, 5 };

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
	if (c.ticks < MIN_TICKS)
		c.ticks = 0;
	return c;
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

static bool says_something(const char *text, size_t len, const struct cycle *c,
                           const struct text_stats *unit)
{
	size_t copies = (len - c->start) / c->period,
	       items = MAX((c->ticks + copies / 2) / copies, 1U);

	if (!c->ticks)
		return text_stats_is_prose(unit);
	if (numbers_a_list(text, len, c->counter) && unit->lines <= ITEM_LINES * items &&
	    unit->glyphs >= ITEM_GLYPHS * items)
		return true;
	/* Logs and generated code count too, but not in sentences. */
	return text_stats_is_prose(unit) && unit->words >= SENTENCE_WORDS * items && unit->stops &&
	       !unit->code;
}

/* Reads the last period, moved back so as not to split a word. */
static void read_unit(const char *text, size_t len, const struct cycle *c, struct text_stats *unit)
{
	size_t end = utf8_floor(text, len - 1);

	while (len - end < c->period && (is_alpha(text[end - 1]) || text[end - 1] == '\\'))
		end--;
	text_stats_read(text + end - c->period, c->period, unit);
}

static bool reaches(struct limit have, struct limit need)
{
	return have.span >= need.span && have.copies >= need.copies;
}

static bool cycle_condemns(const char *text, size_t len, const struct cycle *c, enum text_end end)
{
	size_t size = len - c->start;
	struct limit have = { size, size / c->period };

	if (have.span < cut_phrase.span || have.copies < ended_prose.copies)
		return false;
	if (reaches(have, open_data))
		return true;

	struct text_stats unit = { 0 };
	bool ended = end != TEXT_STREAMING, cut = ended && !tail_ends_a_line(text, len, c->period);

	read_unit(text, len, c, &unit);
	if (!says_something(text, len, c, &unit))
		return cut && !c->ticks &&
		       reaches(have, unit.lines && unit.words < unit.lines ? cut_grid : cut_data);
	if (cut && !c->ticks && reaches(have, cut_phrase))
		return true;
	if ((c->ticks ? cut : ended) && reaches(have, ended_prose))
		return true;
	have.span = utf8_count(text + c->start, size);
	return reaches(have, open_prose);
}

static bool report_cycle(const char *text, size_t len, const struct cycle *c,
                         struct degeneration *out)
{
	size_t start = utf8_floor(text, c->start);

	return degeneration_report(out, start, "%zu characters repeat %zu times%s: '%s'",
	                           utf8_count(text + start, c->period), (len - start) / c->period,
	                           c->ticks ? " with a counter" : "",
	                           excerpt_of(text + start, c->period).text);
}

bool loop_find_cycle(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	size_t whole = tail_end(text, len), steps = 0;

	/* The text may end in half a counter. */
	for (len = whole; len && whole - len < MAX_DIGITS && is_digit(text[len - 1]);)
		len--;
	if (len < cut_phrase.span)
		return false;

	size_t longest = MIN(len / ended_prose.copies, (size_t)MAX_PERIOD);

	for (size_t period = 1; period <= longest && steps < MAX_STEPS; period++) {
		if (text[len - 1 - period] != text[len - 1])
			continue;

		struct cycle c = follow(text, len, period);
		size_t matched = len - period - c.start;

		if (matched < period) {
			steps += matched;
			continue;
		}
		if (cycle_condemns(text, whole, &c, end))
			return report_cycle(text, len, &c, out);
		/* A period shorter than this stretch would break where this one did. */
		period = MAX(period, matched);
	}
	return false;
}

bool loop_find(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	size_t chomped = tail_chomp(text, len);

	return loop_find_cycle(text, len, end, out) ||
	       (chomped < len && loop_find_cycle(text, chomped, TEXT_STREAMING, out)) ||
	       loop_find_aperiodic(text, len, end, out);
}
