/*
 * Junk of any style, told from healthy text of any kind by a small network that has seen much of
 * both. docs/detectors.md says how it is trained and measured.
 */
#include <string.h>

#include "classify/tail.h"
#include "classify/texture.h"

enum {
	LEAST_SCORE = 2, /* the log of the odds, with healthy text weighed more in training */
	LEAST_PIECES = 16,
	LOOP_PERCENT = 60,
	LEAST_LOOP = 512, /* bytes */
	LEAST_COPIES = 3,
	SALAD_PERCENT = 75,
};

static const signed char weights[NETWORK_ROWS][NETWORK_WIDTH] = {
#include "../../data/junk-weights.inc"
};

/* In whole numbers, so that every machine gives the same verdict. */
static bool reads_as_junk(const struct texture *t)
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
	return score > LEAST_SCORE * unit * NETWORK_UNIT * NETWORK_UNIT;
}

/* With a sentence, a code fence or a line, rather than with blank ones. */
static bool is_rounded_off(const char *text, size_t len)
{
	size_t chomped = tail_chomp(text, len);

	return chomped < len ? text[chomped - 1] != '\n' : is_among(text[len - 1], ".!?`");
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
	if (t.count < LEAST_PIECES || !reads_as_junk(&t))
		return MODE_OK;

	size_t last = tail_start(text, len, TEXTURE_LEAST_SPAN);
	struct excerpt sample = excerpt_of(text + last, len - last);

	if (t.repeats * 100 >= t.count * LOOP_PERCENT) {
		/* Text may repeat for a reason, but then it is short, ends or keeps to a form. */
		if (len < LEAST_LOOP || is_rounded_off(text, len) || is_regular(&t))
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
