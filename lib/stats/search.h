/*
 * The bisect's search, as a pure "what next?" machine: no I/O, no clock and no
 * randomness, so the same answers always lead it down the same path.
 *
 *	while (search_next(s, costs, &step)) {
 *		if (step.fresh, or step.config needs another launch)
 *			restart the server, and search_restarted(s);
 *		search_record(s, step.config, a trial of it fails);
 *	}
 *
 * A Bayesian search proposes fixes; only fresh trials can prove one. The chance
 * that it ever blames an innocent flag is at most 5%. See docs/statistics.md.
 */
#ifndef STATS_SEARCH_H
#define STATS_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SEARCH_MAX_FLAGS = 12, SEARCH_MAX_FIXES = 16 };

/*
 * The failure is not reproduced if the user's setup has none in the first number of trials, or
 * only one in the second. At a rate of 5% the two chances total under 5%.
 */
enum { SEARCH_CLEAN_TRIALS = 60, SEARCH_STRAY_TRIALS = 133 };

/* A configuration: the flags that are flipped. 0 is the user's own setup. */
typedef uint32_t flag_set;

#define FLAG_BIT(index) ((flag_set)1 << (index))

struct search_costs {
	double trial_seconds, restart_seconds;
};

struct tally {
	int64_t failed, trials;
};

/* An estimate that is never 0 or 1, however few the trials. */
static inline double tally_rate(struct tally tally)
{
	return ((double)tally.failed + 0.5) / ((double)tally.trials + 1);
}

struct search_step {
	flag_set config;
	bool fresh; /* it needs a launch on which no trial has been recorded */
};

struct fix {
	flag_set flags;             /* all of them are needed */
	struct tally before, after; /* in the trials that proved it */
};

enum search_phase {
	SEARCH_REPRODUCING,
	SEARCH_EXPLORING,
	SEARCH_CONFIRMING,
	/* The rest are final. */
	SEARCH_FIXED,
	SEARCH_NO_FLAG_MATTERS,
	SEARCH_NOT_REPRODUCED,
	SEARCH_STUCK, /* nothing that can still be run would decide it */
};

/* Valid at any time, so that a search that is cut off still has its result. */
struct search_status {
	enum search_phase phase;
	struct fix fixes[SEARCH_MAX_FIXES]; /* proved and smallest, in the order of proof */
	size_t fix_count;
	bool stays_bad;      /* the server goes on failing until it is restarted */
	flag_set confirming; /* the flags of the fix that is on trial */
	flag_set cleared;
	flag_set untested;                  /* cannot run even alone; never cleared */
	double suspicion[SEARCH_MAX_FLAGS]; /* the chance that each flag is part of the answer */
};

struct search;

/* 1 to SEARCH_MAX_FLAGS flags, of which launch_flags need a restart. The server starts as 0. */
struct search *search_new(int flag_count, flag_set launch_flags, bool can_restart);
void search_free(struct search *s);

/* What to try next; false when the search is over. Asking again changes nothing. */
bool search_next(struct search *s, struct search_costs costs, struct search_step *step);

/*
 * The outcome of a trial, in the order in which they began. It need not be of the configuration
 * that was asked for last, since several may run at once.
 */
void search_record(struct search *s, flag_set config, bool failed);

/* Before the first outcome of each new launch. */
void search_restarted(struct search *s);

/* An earlier trial of the user's setup. It proves nothing, but may show a server that went bad. */
void search_recall(struct search *s, bool failed);

/*
 * A trial of the quick pass (stats/quick.h), in launch order. It steers the search, and is part of
 * no proof. `cancelled` trials began just before it, and is_biased says that any earlier one did.
 */
struct search_lesson {
	flag_set config;
	bool failed, is_biased;
	int64_t cancelled;
};

void search_learn(struct search *s, struct search_lesson lesson);

/* After the last of those. The pass has spent the risk of a first proof. */
void search_take_over(struct search *s, const struct fix *fixes, size_t count);

/*
 * How many proofs have taken a risk and not ended in a fix. A later search over other flags that is
 * told of them asks for more evidence, so that the two together keep to the one bound.
 */
int64_t search_risks_taken(const struct search *s);
void search_inherit_risks(struct search *s, int64_t count);

#define SEARCH_RISK_STEP 5.0 /* each of those makes the next risk so many times smaller */

/*
 * Instead of an outcome: what was asked for will not start, or its requests are refused.
 * culprits is the non-empty part of it that is to blame, as far as is known.
 */
void search_cannot_run(struct search *s, flag_set culprits);

void search_status(const struct search *s, struct search_status *status);

/* As in the status, without its cost. */
bool search_stays_bad(const struct search *s);
bool search_has_fix(const struct search *s);

/* The median time that a whole search takes to find one culprit, at this failure rate. */
double search_typical_seconds(int flag_count, flag_set launch_flags, double rate,
                              struct search_costs costs);

#endif
