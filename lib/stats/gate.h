/*
 * The CI gate for one scenario: it takes trials in launch order and decides as
 * soon as the evidence allows. See docs/statistics.md for the error bounds.
 */
#ifndef STATS_GATE_H
#define STATS_GATE_H

#include <stdbool.h>
#include <stdint.h>

#include "stats/interval.h"

#define GATE_NO_LIMIT (-1.0)
#define GATE_DEFAULT_MARGIN 0.10

enum outcome {
	OUTCOME_RIGHT,
	OUTCOME_WRONG_ANSWER,
	OUTCOME_NO_ANSWER, /* a fault that this run does not count as a failure */
	OUTCOME_FAILED,
};

enum gate_verdict {
	GATE_OPEN, /* not decided */
	GATE_PASS,
	GATE_OVER_LIMIT,
	GATE_WORSE,      /* than the baseline */
	GATE_MORE_WRONG, /* answers than the baseline */
};

struct gate_rule {
	double limit;  /* 0 fails on any failure; GATE_NO_LIMIT for none */
	double margin; /* against a baseline; 0 for none */
	int64_t cap;   /* the most trials that there can be */
	int tests;     /* limits and baselines in the whole run, since any of them can fail it */
};

/* Pairs in which only one side was at fault. */
struct discord {
	int64_t only_old, only_new;
};

/* Starts as { rule }. */
struct gate {
	struct gate_rule rule;
	enum gate_verdict verdict;
	int64_t trials, failed;
	struct discord failures, wrong_answers;
	bool below_limit, within_margin, better; /* each once proved */
};

/* old is the baseline's trial of the same number, and is ignored without a margin. */
void gate_add(struct gate *g, enum outcome now, enum outcome old);

/* The fewest trials in which the rule can pass, if the new run never fails nor the baseline. */
int64_t gate_fewest_trials(struct gate_rule rule);

/* How many more trials would decide it, if the rates stay as they are; 0 if a million would not. */
int64_t gate_trials_needed(const struct gate *g);

/* One-sided 95% bounds that hold whenever one stops, and so agree with the verdict. */
struct interval anytime_bounds(int64_t failed, int64_t trials);

/* The evidence that the new rate is below the old one plus the margin. */
double margin_evidence(struct discord pairs, int64_t trials, double margin);

#endif
