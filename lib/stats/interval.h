/* What a count of failures says about a rate, when the number of trials was fixed beforehand. */
#ifndef STATS_INTERVAL_H
#define STATS_INTERVAL_H

#include <stdint.h>

struct interval {
	double low, high;
};

/* Two-sided, 95%. With no trials it is 0 to 1. */
struct interval wilson_interval(int64_t failed, int64_t trials);

/* After so many trials without a failure, the rate is below this with 95% confidence. */
double clean_bound(int64_t trials);

#endif
