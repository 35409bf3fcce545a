/*
 * Loops without a period: the same few passages in a changing order, or with a
 * word changed. docs/detectors.md gives the reasons for the thresholds.
 */
#include <stdlib.h>
#include <string.h>

#include "classify/tail.h"

enum {
	HISTORY = 32768, /* bytes */
	SHINGLE = 32,
	ENDING = 12,
	TABLE_BITS = 18,

	RECENT = 3072,
	WORN_USES = 4, /* a draft and two copies of it are three */
	CUT_PERCENT = 55,
	TIDY_PERCENT = 90,
	STALE_PROSE_PERCENT = 20,
	STALE_DATA_PERCENT = 1,

	MIN_VOCABULARY = 24,
	MAX_VALUES = 20,
	WORDS_PER_LABEL = 4,
	GLYPHS_PER_CODE = 50,

	RUN_ON_SHINGLE = 24,
	RUN_ON_LETTER_PERCENT = 85,
	RUN_ON_ALPHABET = 16,

	STUCK_SPAN = 200, /* bytes; wider than a banner */
	STUCK_SHINGLE = 5,
	STUCK_FRESH_PERCENT = 18,

	SHORT_FRESH_PERCENT = 30, /* a draft and two copies of it leave a third */
};

/* Shares of a passage's shingles, which are its substrings of one size. */
struct wear {
	size_t fresh_percent; /* of all, those not seen before */
	size_t worn_percent;  /* of the last RECENT, those used WORN_USES times */
};

static struct wear measure_wear(const char *s, size_t len, size_t shingle)
{
	enum { FACTOR = 1000003 };
	unsigned char *uses = xcalloc(1U << TABLE_BITS, 1);
	uint32_t recent[RECENT];
	uint64_t hash = 0, oldest = 1;
	size_t count = 0, fresh = 0, worn = 0;

	for (size_t i = 0; i < len; i++) {
		hash = hash * FACTOR + (unsigned char)s[i];
		if (i < shingle) {
			oldest *= FACTOR;
			continue;
		}
		hash -= oldest * (unsigned char)s[i - shingle];

		uint32_t slot = (uint32_t)(hash * 0x9E3779B97F4A7C15U >> (64 - TABLE_BITS));

		fresh += !uses[slot];
		if (uses[slot] < WORN_USES)
			uses[slot]++;
		recent[count++ % RECENT] = slot;
	}
	for (size_t i = 0; i < MIN(count, (size_t)RECENT); i++)
		worn += uses[recent[i]] == WORN_USES;
	free(uses);
	return (struct wear){ fresh * 100 / MAX(count, 1U), worn * 100 / RECENT };
}

/* How far back the last words stood before, or 0 if they are new and so have left any loop. */
static size_t ending_distance(const char *s, size_t len)
{
	const char *ending = s + len - ENDING;

	for (size_t distance = ENDING; distance + ENDING <= len; distance++)
		if (!memcmp(ending - distance, ending, ENDING))
			return distance;
	return 0;
}

/*
 * Sound work reuses its phrases too, but then it has few words (the moves of a
 * puzzle), ever new numbers (a tally), many labels (a position) or is code.
 */
static bool is_rumination(const char *s, size_t len)
{
	size_t start = tail_start(s, len, RECENT), late = tail_start(s, len, RECENT / 2);
	struct text_stats m = { 0 }, ending = { 0 };

	text_stats_read(s + start, len - start, &m);
	/* The words of an introduction do not count for the moves that follow it. */
	text_stats_read(s + late, len - late, &ending);
	return text_stats_is_prose(&m) && ending.vocabulary.count >= MIN_VOCABULARY &&
	       m.values.count <= MAX_VALUES && m.labels * WORDS_PER_LABEL <= m.words &&
	       m.code * GLYPHS_PER_CODE <= m.glyphs;
}

/* Did the writer choose to stop here, in what also stood `distance` bytes earlier? */
static bool ends_tidily(const char *s, size_t len, size_t distance, enum text_end end)
{
	return end != TEXT_CUT &&
	       (tail_ends_a_line(s, len, distance) || is_among(s[len - 1], ".!?"));
}

static bool find_worn(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	size_t start = tail_start(text, len, HISTORY), size = len - start;
	const char *s = text + start;

	if (size < (end == TEXT_STREAMING ? HISTORY : RECENT))
		return false;

	size_t distance = ending_distance(s, size);

	if (!distance)
		return false;

	struct wear wear = measure_wear(s, size, SHINGLE);
	bool tidy = ends_tidily(s, size, distance, end);

	if (size >= HISTORY &&
	    (wear.fresh_percent < STALE_DATA_PERCENT ||
	     (wear.fresh_percent < STALE_PROSE_PERCENT && is_rumination(s, size))))
		return degeneration_report(
			out, start, "over %zu%% of the last %d bytes repeat earlier passages",
			99 - wear.fresh_percent, HISTORY);
	return end != TEXT_STREAMING && wear.worn_percent >= (tidy ? TIDY_PERCENT : CUT_PERCENT) &&
	       is_rumination(s, size) &&
	       degeneration_report(
		       out, tail_start(text, len, RECENT),
		       "%zu%% of the last %d bytes are passages that occur %d times or more",
		       wear.worn_percent, RECENT, WORN_USES);
}

static const size_t short_histories[] = { 640, 1280, 2048 };

/* A low token limit ends a loop long before it is worn. */
static bool find_stale(const char *text, size_t len, size_t window, enum text_end end,
                       struct degeneration *out)
{
	size_t start = tail_start(text, len, window), size = len - start;
	const char *s = text + start;

	if (size < window)
		return false;

	size_t distance = ending_distance(s, size);

	if (!distance || ends_tidily(s, size, distance, end) || !is_rumination(s, size))
		return false;

	size_t fresh = measure_wear(s, size, SHINGLE).fresh_percent;

	return fresh < SHORT_FRESH_PERCENT &&
	       degeneration_report(out, start,
	                           "over %zu%% of the last %zu bytes repeat earlier passages",
	                           99 - fresh, window);
}

static bool continues_a_sentence(struct glyph g)
{
	/* Thai marks no sentences, so any paragraph would seem to be one. */
	if (g.script)
		return g.script != SCRIPT_THAI;
	if (g.code < 0x80)
		return is_digit((char)g.code) || memchr(" ,-'", (int)g.code, 4);
	return g.code == 0xFF0C || g.code == 0x3001;
}

/* Is this all one unfinished sentence, rather than a sequence, a list, padding or base64? */
static bool is_run_on(const char *s, size_t len)
{
	struct distinct_set alphabet = { 0 };
	struct glyph g = { 0 };
	size_t glyphs = 0, small = 0;

	for (size_t at = 0; at < len; glyphs++) {
		bool after_space = g.code == ' ';

		g = glyph_next(s, len, &at);
		if (!continues_a_sentence(g))
			return false;
		if ((g.code == ' ' && !after_space) || (g.script && g.code >= 'a')) {
			distinct_set_add(&alphabet, g.code);
			small++;
		}
	}
	return g.script && alphabet.count >= RUN_ON_ALPHABET &&
	       small * 100 >= glyphs * RUN_ON_LETTER_PERCENT;
}

/* The shorter the stretch, the more of it must be repeats. */
static const struct run_on {
	size_t bytes, percent;
} run_ons[] = { { 768, 25 }, { 320, 40 } };

static bool find_run_on(const char *text, size_t len, const struct run_on *need,
                        struct degeneration *out)
{
	size_t start = tail_start(text, len, need->bytes), size = len - start;

	if (size < need->bytes || !is_run_on(text + start, size))
		return false;

	size_t percent = 100 - measure_wear(text + start, size, RUN_ON_SHINGLE).fresh_percent;

	return percent >= need->percent &&
	       degeneration_report(
		       out, start,
		       "a sentence never ends, and %zu%% of its last %zu bytes are repeats",
		       percent, need->bytes);
}

/* Rather than markup, an array, base64, a rule or a row of a table. */
static bool is_plain_line(const char *s, size_t len)
{
	size_t letters = 0;

	for (size_t i = 0; i < len; i++) {
		if (is_among(s[i], "\n\t\\\"'&|<>()[]{},;/+"))
			return false;
		letters += s[i] >= 'a' && s[i] <= 'z';
	}
	/* "none" and "na" may be words, but these are only ever values. */
	return letters >= len / 3 && !text_find(s, len, "false") && !text_find(s, len, "False") &&
	       !text_find(s, len, "null");
}

/* Does a line break off while it says a word or a syllable over and over, with small changes? */
static bool find_stuck(const char *text, size_t len, struct degeneration *out)
{
	size_t start = tail_start(text, len, STUCK_SPAN), size = len - start;
	const char *s = text + start;

	return size >= STUCK_SPAN && !is_among(s[size - 1], ".!?") && is_plain_line(s, size) &&
	       measure_wear(s, size, STUCK_SHINGLE).fresh_percent < STUCK_FRESH_PERCENT &&
	       degeneration_report(out, start, "a line is stuck on '%s'",
	                           excerpt_of(text, len, start, len).text);
}

bool loop_find_aperiodic(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	len = tail_end(text, len);
	if (find_worn(text, len, end, out))
		return true;
	if (end == TEXT_STREAMING)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(run_ons); i++)
		if (find_run_on(text, len, &run_ons[i], out))
			return true;
	for (size_t i = 0; i < ARRAY_LEN(short_histories); i++)
		if (find_stale(text, len, short_histories[i], end, out))
			return true;
	return find_stuck(text, len, out);
}
