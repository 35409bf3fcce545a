/* Does a smaller request still fail at a comparable rate? A sequential test, for shrinking. */
#ifndef STATS_SHRINK_TEST_H
#define STATS_SHRINK_TEST_H

#include <stdint.h>

enum shrink_verdict { SHRINK_UNDECIDED, SHRINK_STILL_FAILS, SHRINK_FAILS_LESS };

/*
 * rate is the original's. It says yes to a quarter of that rate about one time
 * in twenty, and no to the whole rate about one time in ten: a wrong no costs
 * only size, and a later pass may make up for it.
 */
enum shrink_verdict shrink_test(int64_t hits, int64_t trials, double rate);

/* The number of fresh trials that confirm a result, and the hits that must be among them. */
int64_t shrink_confirming_trials(double rate);
int64_t shrink_confirming_hits(double rate);

/* With more hits than this in as many trials, a failure cannot be said to have gone. */
int64_t shrink_stray_hits(double rate);

#endif
