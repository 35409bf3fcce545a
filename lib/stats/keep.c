#include "stats/keep.h"

#include <math.h>

enum { YES_ODDS = 20, NO_ODDS = 10, EXPECTED_HITS = 12, MOST_TRIALS = 200, PATIENCE = 15 };

enum keep keep_test(int64_t hits, int64_t trials, double rate)
{
	/* Wald's test. The rate is itself an estimate, so "the same" is a little below it. */
	double same = 0.85 * rate, lost = 0.25 * rate;
	double log_odds = (double)hits * log(same / lost) +
	                  (double)(trials - hits) * log((1 - same) / (1 - lost));

	if (log_odds >= log(YES_ODDS))
		return KEEP_YES;
	return log_odds <= -log(NO_ODDS) || (double)trials * rate >= PATIENCE ? KEEP_NO
	                                                                      : KEEP_UNDECIDED;
}

int64_t keep_confirming_trials(double rate)
{
	return (int64_t)fmin(ceil(EXPECTED_HITS / rate), MOST_TRIALS);
}

int64_t keep_confirming_hits(double rate)
{
	return (int64_t)ceil((double)keep_confirming_trials(rate) * rate / 2);
}
