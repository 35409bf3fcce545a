/* Tests of a failure rate. See docs/statistics.md. */
#ifndef STATS_EVIDENCE_H
#define STATS_EVIDENCE_H

#include <stdint.h>

/*
 * The evidence that the failure rate is below limit, where 0 < limit < 1. If
 * the rate is not, the chance that this ever reaches T is at most 1/T, however
 * often it is looked at. Overwhelming evidence is infinite.
 */
double evidence(int64_t failed, int64_t trials, double limit);

/*
 * One bet of the three that evidence() averages: that the odds of a failure
 * are the limit's times odds, where 0 <= odds <= 1. Any weighted mean of bets
 * has the same guarantee, if the weights were chosen before the trials.
 */
double evidence_bet(int64_t failed, int64_t trials, double limit, double odds);

/* Fisher's one-sided p-value for "the first sample fails more often", at fixed sample sizes. */
double fisher_p(int64_t f1, int64_t n1, int64_t f2, int64_t n2);

/* One term of that: the chance that the failures of both samples fall exactly so. */
double fisher_term(int64_t f1, int64_t n1, int64_t f2, int64_t n2);

#endif
