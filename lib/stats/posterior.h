/*
 * What the trials so far say about each possible answer to a bisect. It only
 * steers the search: no proof depends on its model being right.
 */
#ifndef STATS_POSTERIOR_H
#define STATS_POSTERIOR_H

#include "stats/search.h"

/* How much of the failure rate a fix leaves: next to nothing, a little, or half. */
enum { RESIDUALS = 3 };

/* The most trials that posterior_learn() takes at once without losing precision. */
enum { POSTERIOR_MAX_BATCH = 16 };

struct answer {
	flag_set flags; /* empty if no flag matters */
	bool together;  /* one fix of all the flags, rather than a fix for each */
	double mass;    /* the chance that this is the answer */
};

/* What to expect if an answer is right. */
struct outlook {
	double rate;                /* of failure, with nothing flipped */
	double share_left;          /* of that rate, after the fix */
	double residual[RESIDUALS]; /* the chance of each */
};

struct posterior;

static inline int flag_set_size(flag_set flags)
{
	int size = 0;

	for (; flags; flags &= flags - 1)
		size++;
	return size;
}

static inline bool flag_set_has(flag_set whole, flag_set part)
{
	return (whole & part) == part;
}

struct posterior *posterior_new(int flag_count);
void posterior_free(struct posterior *p);

/* Borrowed, and kept current, until posterior_free(). The first is "no flag matters". */
const struct answer *posterior_answers(const struct posterior *p, size_t *count);
const struct answer *posterior_leader(const struct posterior *p);

void posterior_learn(struct posterior *p, flag_set config, struct tally tally);

/* For good. "No flag matters" cannot be ruled out. */
void posterior_rule_out(struct posterior *p, const struct answer *answer);

/* The answer must have some mass. */
struct outlook posterior_outlook(const struct posterior *p, const struct answer *answer);

/*
 * For every configuration, how much one trial of it would tell the answers
 * apart. Borrowed until the next call.
 */
const double *posterior_information(struct posterior *p);

#endif
