/*
 * The quick pass, which comes before the search of stats/search.h and is as pure. It fills a bank
 * of the user's own failures (stats/bank.h), and gives each flag one attempt at a clean run.
 *
 *	while (quick_next(q, &step)) {
 *		if (step.fresh, or step.config needs another launch)
 *			restart the server, and quick_restarted(q, true);
 *		keep step.running trials of step.config going;
 *		if (!quick_record(q, the next of them to end))
 *			cancel the rest;
 *	}
 *	quick_teach(q, search);
 *
 * The chance that it blames an innocent flag is at most 4%. See docs/statistics.md.
 */
#ifndef STATS_QUICK_H
#define STATS_QUICK_H

#include "stats/bank.h"

struct quick_plan {
	int order[SEARCH_MAX_FLAGS], flag_count; /* each flag's index, first to last */
	flag_set launch_flags;
	int64_t streams;
	bool can_restart;
	bool was_surveyed; /* earlier trials show how the server failed as it was found */
};

struct quick_step {
	flag_set config;
	bool fresh;      /* it needs a restart first */
	int64_t running; /* the most trials that may be running now; at least 1 */
};

struct quick_status {
	bool is_proved;
	struct fix fix;
	struct tally bank; /* what the present attempt or the fix must beat, or the bank so far */
	int64_t clean, needed; /* of the present attempt */
	flag_set failed;       /* when flipped alone */
	int64_t streams;       /* 1 once the plan's have shown no failure */

	/* The user's setup on a launch that qwendiag did not make, if that has been left. */
	struct tally as_found;
	bool is_own_launch;
};

struct quick;

/* The server is taken to have been found running, until quick_restarted() says otherwise. */
struct quick *quick_new(const struct quick_plan *plan);
void quick_free(struct quick *q);

/* What to play now; false when the pass is over. */
bool quick_next(const struct quick *q, struct quick_step *step);

/*
 * A trial, in the order in which they end. Each configuration numbers its own from 1, in the order
 * in which they begin. False if those that are still running are no longer wanted.
 */
bool quick_record(struct quick *q, flag_set config, int64_t number, enum outcome_seen outcome);

/* Before the first trial of each launch. is_own says that qwendiag made it. */
void quick_restarted(struct quick *q, bool is_own);

/* Trials may have been lost. An attempt that has begun is set aside, as it is by a restart. */
void quick_interrupted(struct quick *q);

/* This flag will not start, or its requests are refused. */
void quick_cannot_run(struct quick *q, flag_set flag);

void quick_status(const struct quick *q, struct quick_status *status);

/* The time to the first fix that is to be expected, if one of the flags that are left is one. */
double quick_seconds_left(const struct quick *q, struct search_costs costs);

/* Once it is over: gives its trials and its fix to a search that has recorded none. */
void quick_teach(const struct quick *q, struct search *s);

#endif
