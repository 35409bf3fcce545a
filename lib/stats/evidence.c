#include "stats/evidence.h"

#include <math.h>

#include "base/alloc.h"

double evidence_bet(int64_t failed, int64_t trials, double limit, double odds)
{
	if (failed && odds == 0)
		return 0;

	double lost = failed ? (double)failed * log(odds) : 0;

	return exp(lost - (double)trials * log1p((odds - 1) * limit));
}

double evidence(int64_t failed, int64_t trials, double limit)
{
	return (evidence_bet(failed, trials, limit, 0) + evidence_bet(failed, trials, limit, 0.2) +
	        evidence_bet(failed, trials, limit, 0.5)) /
	       3;
}

static double log_choose(int64_t n, int64_t r)
{
	return lgamma((double)n + 1) - lgamma((double)r + 1) - lgamma((double)(n - r) + 1);
}

double fisher_term(int64_t f1, int64_t n1, int64_t f2, int64_t n2)
{
	return f2 > n2 ? 0
	               : exp(log_choose(n1, f1) + log_choose(n2, f2) -
	                     log_choose(n1 + n2, f1 + f2));
}

double fisher_p(int64_t f1, int64_t n1, int64_t f2, int64_t n2)
{
	double p = 0;

	for (int64_t f = f1; f <= MIN(f1 + f2, n1); f++)
		p += fisher_term(f, n1, f1 + f2 - f, n2);
	return MIN(p, 1);
}
