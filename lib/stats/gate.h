/*
 * The CI gate for one scenario: it takes trials in launch order and decides as
 * soon as the evidence allows. See docs/statistics.md for the error bounds.
 */
#ifndef STATS_GATE_H
#define STATS_GATE_H

#include <stdbool.h>
#include <stdint.h>

#include "stats/interval.h"
#include "stats/streak.h"

#define GATE_NO_LIMIT (-1.0)
#define GATE_DEFAULT_MARGIN 0.10

enum outcome {
	OUTCOME_RIGHT,
	OUTCOME_WRONG_ANSWER,
	OUTCOME_NO_ANSWER, /* a fault that this run does not count as a failure */
	OUTCOME_FAILED,
	OUTCOME_ENDED_EARLY, /* before a failure could show, so it is no evidence */
};

enum gate_verdict {
	GATE_OPEN, /* not decided */
	GATE_PASS,
	GATE_OVER_LIMIT,
	GATE_WORSE,      /* than the baseline */
	GATE_MORE_WRONG, /* answers than the baseline */
	GATE_STAYED_BAD, /* it failed more trials in a row than its own past explains */
};

struct gate_rule {
	double limit;  /* 0 fails on any failure; GATE_NO_LIMIT for none */
	double margin; /* against a baseline; 0 for none */
	int64_t cap;   /* the most trials that there can be */
	int tests;     /* limits and baselines in the whole run, since any of them can fail it */
	int64_t pairs; /* the trials that the baseline has to offer; 0 for no end */
	int64_t concurrency;
};

/* Pairs in which only one side was at fault. */
struct discord {
	int64_t only_old, only_new;
};

/* Starts as { rule }. */
struct gate {
	struct gate_rule rule;
	enum gate_verdict verdict;
	int64_t trials, failed; /* up to the verdict, less those that ended early */
	struct discord failures, wrong_answers;
	bool below_limit, within_margin, better; /* each once proved */

	/* These go on after a failing verdict, until its cause is known. */
	struct streak early;   /* of every trial that was added */
	struct streak failing; /* of those that did not end early */
	int64_t awaited_pass;  /* the first trial whose pass would show a recovery; or 0 */
};

/* old is the baseline's trial at the index g->trials, and is ignored without a margin. */
void gate_add(struct gate *g, enum outcome now, enum outcome old);

/* The number of the last trial that it may want, as far as is known now. */
int64_t gate_last_trial(const struct gate *g);

/*
 * Failures in a row may all come from one poisoning. They fail the gate either way, but prove a
 * rate only once the server is seen to recover.
 */
bool gate_doubts_rate(const struct gate *g);

static inline bool gate_has_failed(const struct gate *g)
{
	return g->verdict != GATE_OPEN && g->verdict != GATE_PASS;
}

static inline bool gate_wants_more(const struct gate *g)
{
	return g->early.trials < gate_last_trial(g);
}

/* The fewest trials in which the rule can pass, if the new run never fails nor the baseline. */
int64_t gate_fewest_trials(struct gate_rule rule);

/* How many more trials would decide it, if the rates stay as they are; 0 if a million would not. */
int64_t gate_trials_needed(const struct gate *g);

/* One-sided 95% bounds that hold whenever one stops, and so agree with the verdict. */
struct interval anytime_bounds(int64_t failed, int64_t trials);

/* The evidence that the new rate is below the old one plus the margin. */
double margin_evidence(struct discord pairs, int64_t trials, double margin);

#endif
