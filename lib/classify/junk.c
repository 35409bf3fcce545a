/*
 * Junk of any style, told from healthy text of any kind by a small network that has seen much of
 * both. docs/detectors.md says how it is trained and measured.
 */
#include <string.h>

#include "classify/prose.h"
#include "classify/tail.h"
#include "classify/texture.h"

/* A score is the log of the odds of junk, with healthy text weighed more in training. */
#define LIKELY_SCORE 1.0
#define SURE_SCORE 3.5

enum {
	/* Less text is weaker evidence, and loses a point for each so many bytes it lacks. */
	ENOUGH_TEXT = 640,
	BYTES_A_POINT = 256,
	NETWORKS = 2,
	LEAST_PIECES = 16,
	LOOP_PERCENT = 60,
	LEAST_COPIES = 3,
	TABLE_NUMBERS = 3,
	SALAD_PERCENT = 75,
};

/* Each training leaves whims of its own, which the mean of several evens out. */
static const signed char networks[NETWORKS][NETWORK_ROWS][NETWORK_WIDTH] = {
#include "../../data/junk-weights.inc"
};

/* It sums whole numbers, so that every machine gives the same verdict. */
static double score_of(const struct texture *t, const signed char weights[][NETWORK_WIDTH])
{
	int32_t sum[NETWORK_WIDTH] = { 0 };
	int64_t unit = (int64_t)t->count * NETWORK_UNIT, score = 0;

	for (size_t i = 0; i < t->count; i++) {
		int16_t piece[NETWORK_WIDTH] = { 0 };

		for (size_t trait = 0; trait < TEXTURE_TRAITS; trait++)
			for (size_t j = 0; j < NETWORK_WIDTH; j++)
				piece[j] = (int16_t)(piece[j] + weights[t->traits[i][trait]][j]);
		for (size_t j = 0; j < NETWORK_WIDTH; j++)
			sum[j] += MAX(piece[j], 0);
	}
	for (size_t i = 0; i < NETWORK_WIDTH; i++) {
		int64_t hidden = weights[NETWORK_BIAS][i] * unit;

		for (size_t j = 0; j < NETWORK_WIDTH; j++)
			hidden += (int64_t)weights[NETWORK_HIDDEN + i][j] * sum[j];
		score += MAX(hidden, 0) * weights[NETWORK_OUTPUT][i];
	}
	return (double)score / (double)(unit * NETWORK_UNIT * NETWORK_UNIT);
}

/* Does the text end with a sentence, a code fence or a line? Many blank lines do not count. */
static bool is_rounded_off(const char *text, size_t len)
{
	size_t chomped = tail_chomp(text, len);

	if (chomped < len)
		return text[chomped - 1] != '\n';
	return is_among(text[len - 1], ".!?`") || span_ends((struct span){ text, len }, "。");
}

/* Do the shapes of the pieces have a period, as those of a grid or of like rows do? */
static bool is_regular(const struct texture *t)
{
	/* A heading may come first, and the last piece may be cut. */
	size_t skipped = t->count / 4, count = t->count - skipped - 1;
	const uint32_t *shapes = t->shapes + skipped;

	for (size_t period = 1; period <= count / LEAST_COPIES; period++)
		if (!memcmp(shapes, shapes + period, (count - period) * sizeof(*shapes)))
			return true;
	return false;
}

enum mode junk_find(const char *text, size_t len, struct degeneration *out)
{
	struct texture t;

	len = tail_end(text, len);
	if (len < TEXTURE_LEAST_SPAN)
		return MODE_OK;
	texture_read(text, len, &t);
	if (t.count < LEAST_PIECES)
		return MODE_OK;

	bool is_short = len < ENOUGH_TEXT;
	double score = is_short ? -(double)(ENOUGH_TEXT - len) / BYTES_A_POINT : 0;

	for (size_t i = 0; i < NETWORKS; i++)
		score += score_of(&t, networks[i]) / NETWORKS;
	if (score <= LIKELY_SCORE)
		return MODE_OK;

	struct excerpt sample =
		excerpt_of(text, len, tail_start(text, len, TEXTURE_LEAST_SPAN), len);

	if (t.repeats * 100 >= t.count * LOOP_PERCENT) {
		bool is_table = (!t.letters || t.numbers >= TABLE_NUMBERS) && is_regular(&t);

		/* Text may repeat for a reason, but then it is short, keeps to a form or ends. */
		if (is_table || (score < SURE_SCORE &&
		                 (is_short || is_regular(&t) || is_rounded_off(text, len))))
			return MODE_OK;
		degeneration_report(out, t.start, "the text goes round a few words or marks: '%s'",
		                    sample.text);
		return MODE_LOOP;
	}
	if (t.words * 100 >= t.count * SALAD_PERCENT) {
		if (salad_is_list(text, len))
			return MODE_OK;
		degeneration_report(out, t.start, "the words do not read as sentences: '%s'",
		                    sample.text);
		return MODE_WORD_SALAD;
	}
	degeneration_report(out, t.start, "the text reads as neither prose, code nor data: '%s'",
	                    sample.text);
	return MODE_GARBAGE;
}
