#include "stats/streak.h"

#include <math.h>

#define SUSPECT_CHANCE 0.02
#define LASTING_CHANCE 1e-5

/* The lead of early endings over other trials at which a scenario is given up. */
enum { HOPELESS_LEAD = 10 };

void streak_add(struct streak *s, bool hit)
{
	s->trials++;
	s->hits += hit;
	s->length = hit ? s->length + 1 : 0;
}

static double log_falling_factorial(int64_t n, int64_t factors)
{
	return lgamma((double)n + 1) - lgamma((double)(n - factors) + 1);
}

double streak_chance(struct streak s)
{
	return exp(log_falling_factorial(s.hits, s.length) -
	           log_falling_factorial(s.trials, s.length));
}

bool streak_is_suspect(struct streak s)
{
	return (s.length >= STREAK_LONG && s.length == s.hits) ||
	       (s.length >= STREAK_SHORT && streak_chance(s) <= SUSPECT_CHANCE);
}

bool streak_is_lasting(struct streak s)
{
	return s.length >= STREAK_LONG && streak_chance(s) <= LASTING_CHANCE;
}

bool streak_is_untestable(struct streak early)
{
	return 2 * early.hits > early.trials || streak_is_suspect(early);
}

bool streak_is_hopeless(struct streak early)
{
	return 2 * early.hits >= early.trials + HOPELESS_LEAD || streak_is_lasting(early);
}
