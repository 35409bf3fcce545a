#include "stats/cluster.h"

#include <math.h>
#include <stdbool.h>

#define FALSE_ALARMS 0.01

/* A healthy stretch fails at most this often, and a failing one at least this often. */
#define HEALTHY_RATE 0.2
#define FAILING_RATE 0.5

/* A run has recovered if it ends in passes that its failing rate makes less likely than this. */
#define RECOVERY_CHANCE 0.001

/* The log of the chance of one sequence with these counts, averaged over Jeffreys' prior. */
static double log_chance(size_t failures, size_t count)
{
	return lgamma((double)failures + 0.5) + lgamma((double)(count - failures) + 0.5) -
	       lgamma((double)count + 1) - log(M_PI);
}

/* The same at the one rate that suits the counts best, for 0 < failures < count. */
static double log_best_chance(size_t failures, size_t count)
{
	double rate = (double)failures / (double)count;

	return (double)failures * log(rate) + (double)(count - failures) * log1p(-rate);
}

static bool recovered(const char *failed, size_t count, double rate)
{
	size_t passes = 0;

	while (passes < count && !failed[count - 1 - passes])
		passes++;
	return pow(1 - rate, (double)passes) < RECOVERY_CHANCE;
}

/*
 * Compares "the rate changed somewhere" with the best single rate. The ratio
 * has a mean of at most 1 on independent trials, so Markov's inequality bounds
 * the false alarms.
 */
size_t cluster_start(const char *failed, size_t count)
{
	size_t total = 0, before = 0, start = 0;
	double ratio = 0, best = -INFINITY, rate_after = 0;

	for (size_t i = 0; i < count; i++)
		total += failed[i] != 0;
	if (total == 0 || total == count)
		return 0;

	double steady = log_best_chance(total, count), early_rate = 0;

	for (size_t i = 1; i < count; i++) {
		before += failed[i - 1] != 0;

		double early = (double)before / (double)i;
		double late = (double)(total - before) / (double)(count - i);

		if (late <= early)
			continue;

		double fit = log_chance(before, i) + log_chance(total - before, count - i) - steady;

		ratio += exp(fit) / (double)(count - 1);
		if (failed[i] && fit > best) {
			best = fit;
			start = i;
			early_rate = early;
			rate_after = late;
		}
	}
	if (ratio < 1 / FALSE_ALARMS || early_rate > HEALTHY_RATE || rate_after < FAILING_RATE)
		return 0;
	return recovered(failed, count, rate_after) ? 0 : start;
}
