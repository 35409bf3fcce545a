/*
 * Cycles: the same text over and over, but for numbers that drift.
 * docs/detectors.md gives the reasons for the thresholds.
 */
#include <string.h>

#include "classify/tail.h"

enum {
	MAX_PERIOD = 12288, /* bytes */
	MAX_SPAN = 1 << 17,
	MAX_STEPS = 1 << 18, /* bytes compared in one search */
	MAX_DIGITS = 200,
	SENTENCE_WORDS = 5,
	MATHS_GRAMMAR = 3,
	CLAUSE_GRAMMAR = 2,
	ITEM_GLYPHS = 20,
	ITEM_LINES = 3,
	MIN_TICKS = 3, /* fewer are a coincidence at the start of an exact cycle */
};

struct cycle {
	size_t start, period;
	size_t ticks;   /* how often a number changed */
	size_t counter; /* the offset of the last that did */
	bool drifts;    /* they do more than count up by one */
};

struct limit {
	size_t span, copies; /* the span in bytes */
};

/* Open text may go on, ended text will not, and cut text ended against its writer's will. */
static const struct limit cut_phrase = { 256, 8 };
static const struct limit cut_words = { 400, 8 };
static const struct limit cut_counter = { 1000, 6 };
static const struct limit ended_prose = { 1500, 4 };
static const struct limit open_prose = { 2400, 5 }; /* in characters */
static const struct limit cut_drift = { 2000, 12 };
static const struct limit cut_data = { 2560, 4 };
static const struct limit cut_grid = { 8192, 4 };
static const struct limit open_data = { 24576, 5 };

struct number {
	size_t start, end;
	double value;
};

static bool in_number(const char *text, size_t len, size_t at)
{
	return is_digit(text[at]) || (text[at] == '.' && at && at + 1 < len &&
	                              is_digit(text[at - 1]) && is_digit(text[at + 1]));
}

/* Reads the whole number around `at`, unless it is part of a time or a date. */
static bool read_number(const char *text, size_t len, size_t at, struct number *n)
{
	size_t end = at;
	double scale = 0;

	while (end < len && end - at <= MAX_DIGITS && in_number(text, len, end))
		end++;
	while (at && end - at <= MAX_DIGITS && in_number(text, len, at - 1))
		at--;
	if (at == end || end - at > MAX_DIGITS)
		return false;
	if (at >= 2 && is_digit(text[at - 2]) && is_among(text[at - 1], ":-/"))
		return false;
	for (*n = (struct number){ at, end, 0 }; at < end; at++) {
		if (text[at] == '.') {
			scale = 1;
			continue;
		}
		n->value = n->value * 10 + (text[at] - '0');
		scale *= 10;
	}
	n->value /= MAX(scale, 1);
	return true;
}

/* One bit for a number's place in the period, which the characters around it stand for. */
static uint64_t place_of(const char *text, size_t len, const struct number *n)
{
	uint32_t hash = 0;

	for (size_t i = 0; i < 2; i++) {
		if (n->start > i && !is_digit(text[n->start - i - 1]))
			hash = hash * 31 + (unsigned char)text[n->start - i - 1];
		if (n->end + i < len && !is_digit(text[n->end + i]))
			hash = hash * 31 + (unsigned char)text[n->end + i];
	}
	return (uint64_t)1 << hash % 61;
}

/*
 * Follows one period back from the end. Numbers may differ if each keeps to one
 * direction: those of a tally or a table come from outside, and go up and down.
 */
static struct cycle follow(const char *text, size_t len, size_t period)
{
	struct cycle c = { .period = period };
	size_t floor = len > MAX_SPAN ? len - MAX_SPAN : 0, a = len, b = len - period;
	struct number later, earlier;
	uint64_t rising = 0, falling = 0;
	double expected = 0, step = 0;

	for (;;) {
		while (b > floor && text[a - 1] == text[b - 1])
			a--, b--;
		if (b <= floor || !(is_digit(text[a - 1]) || is_digit(text[b - 1])) ||
		    !read_number(text, len, a, &later) || !read_number(text, len, b, &earlier) ||
		    earlier.start >= later.start)
			break;

		double change = later.value - earlier.value;

		*(change > 0 ? &rising : &falling) |= place_of(text, len, &later);
		if (!c.ticks) {
			expected = later.value;
			step = change;
			c.counter = later.start;
		}

		bool counts = change > 0 && change == step && later.value == expected--;

		/* A drift shows at once. One further back only led into this cycle. */
		if ((rising & falling) || (!counts && !c.drifts && len - a > 2 * period))
			break;
		c.drifts |= !counts;
		c.ticks++;
		a = later.start;
		b = earlier.start;
	}
	c.start = b;
	if (c.ticks < MIN_TICKS)
		return (struct cycle){ .start = c.start, .period = period };
	/* A countdown ends by itself. */
	if (!rising)
		c.start = len - period;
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
	       items = c->drifts ? 1 : MAX((c->ticks + copies / 2) / copies, 1U);

	if (!c->ticks)
		return text_stats_is_prose(unit);
	if (unit->maths && unit->grammar >= MATHS_GRAMMAR * items && c->drifts)
		return true;
	if (!c->drifts && numbers_a_list(text, len, c->counter) &&
	    unit->lines <= ITEM_LINES * items && unit->glyphs >= ITEM_GLYPHS * items)
		return true;

	/* One sentence may count on for ever: "and in 1990, and in 1991". */
	if (!c->drifts && unit->grammar >= CLAUSE_GRAMMAR * items && !unit->lines &&
	    !unit->syntax && !unit->code)
		return true;

	/* A sentence may hold more digits than letters. */
	bool worded = text_stats_is_prose(unit) || (c->drifts && unit->grammar && !unit->syntax);

	/* Logs and generated code count too, but not in sentences. */
	return worded && unit->words >= SENTENCE_WORDS * items && unit->stops && !unit->code;
}

/* Reads the last period, moved back so as not to split a word. */
static void read_unit(const char *text, size_t len, const struct cycle *c, struct text_stats *unit)
{
	size_t end = utf8_floor(text, len - 1);

	while (len - end < c->period && (is_alpha(text[end - 1]) || text[end - 1] == '\\'))
		end--;
	text_stats_read(text + end - c->period, c->period, unit);
}

static size_t least_span(enum text_end end)
{
	return (end == TEXT_STREAMING ? open_prose : cut_phrase).span;
}

static bool reaches(struct limit have, struct limit need)
{
	return have.span >= need.span && have.copies >= need.copies;
}

/* Data that may rightly repeat is numbers, literals or markup, rather than plain words. */
static struct limit limit_of_data(const struct text_stats *unit)
{
	if (unit->lines && unit->words < unit->lines)
		return cut_grid;
	return unit->words && (unit->spaces || !unit->values.count) && unit->syntax <= 1 &&
	                       !unit->code
	               ? cut_words
	               : cut_data;
}

static bool cycle_condemns(const char *text, size_t len, const struct cycle *c, enum text_end end)
{
	size_t size = len - c->start;
	struct limit have = { size, size / c->period };

	if (have.span < least_span(end) || have.copies < ended_prose.copies)
		return false;
	if (!c->drifts && reaches(have, open_data))
		return true;

	struct text_stats unit = { 0 };
	bool ended = end != TEXT_STREAMING;
	bool cut = end == TEXT_CUT || (ended && !tail_ends_a_line(text, len, c->period));

	read_unit(text, len, c, &unit);
	if (!says_something(text, len, c, &unit))
		return cut && !c->ticks && reaches(have, limit_of_data(&unit));
	if (c->drifts)
		return reaches(have, open_data) || (cut && reaches(have, cut_drift));
	if (cut && reaches(have, c->ticks ? cut_counter : cut_phrase))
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
	                           c->drifts  ? " with other numbers"
	                           : c->ticks ? " with a counter"
	                                      : "",
	                           excerpt_of(text, len, start, start + c->period).text);
}

bool loop_find_cycle(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	size_t whole = tail_end(text, len), steps = 0;

	/* The text may end in half a counter. */
	for (len = whole; len && whole - len < MAX_DIGITS && is_digit(text[len - 1]);)
		len--;
	if (len < least_span(end))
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
