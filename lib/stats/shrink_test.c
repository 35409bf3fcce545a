#include "stats/shrink_test.h"

#include <math.h>

/* Shares of the original's rate. That is itself an estimate, so "the same" is a little below it. */
#define SAME_SHARE 0.85
#define CONFIRMING_SHARE 0.5
#define LOST_SHARE 0.25

enum {
	YES_ODDS = 20,
	NO_ODDS = 10,
	PATIENCE_HITS = 15,   /* a test that is open after trials worth this many says no */
	CONFIRMING_HITS = 12, /* the worth of the confirming trials */
	MOST_CONFIRMING_TRIALS = 200,
};

enum shrink_verdict shrink_test(int64_t hits, int64_t trials, double rate)
{
	/* Wald's sequential probability ratio test. */
	double same = SAME_SHARE * rate, lost = LOST_SHARE * rate;
	double log_odds = (double)hits * log(same / lost) +
	                  (double)(trials - hits) * log((1 - same) / (1 - lost));

	if (log_odds >= log(YES_ODDS))
		return SHRINK_STILL_FAILS;
	if (log_odds <= -log(NO_ODDS) || (double)trials * rate >= PATIENCE_HITS)
		return SHRINK_FAILS_LESS;
	return SHRINK_UNDECIDED;
}

int64_t shrink_confirming_trials(double rate)
{
	return (int64_t)fmin(ceil(CONFIRMING_HITS / rate), MOST_CONFIRMING_TRIALS);
}

int64_t shrink_confirming_hits(double rate)
{
	return (int64_t)ceil((double)shrink_confirming_trials(rate) * rate * CONFIRMING_SHARE);
}

int64_t shrink_stray_hits(double rate)
{
	return (int64_t)floor((double)shrink_confirming_trials(rate) * rate * LOST_SHARE);
}
