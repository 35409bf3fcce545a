/* Runs the gate on simulated trials. The benchmark and the unit tests share this. */
#ifndef BENCH_GATED_H
#define BENCH_GATED_H

#include "base/rng.h"
#include "stats/gate.h"

enum { GATED_CAP = 300 };

/* wrong is the share of wrong answers among the trials that do not fail. */
struct rates {
	double fail, wrong;
};

/* The scenarios are alike, and each run has a baseline of its own. */
struct gated_world {
	double limit, margin;
	struct rates old, now;
	int scenarios;
	double poison; /* the chance that a trial leaves the server failing it and all later ones */
	double early;  /* the share of trials that end early */
};

/* In percent of the runs. */
struct gated_tally {
	double pass, fail, inconclusive;
	double no_rate;    /* failed as a server that kept failing, and not on a rate */
	double misjudged;  /* were poisoned, and yet passed or got a rate from that */
	int median_trials; /* of the scenario that took the most */
};

static inline enum outcome draw_outcome(struct rng *rng, struct rates rates)
{
	if (rng_uniform(rng) < rates.fail)
		return OUTCOME_FAILED;
	return rng_uniform(rng) < rates.wrong ? OUTCOME_WRONG_ANSWER : OUTCOME_RIGHT;
}

/* *poisoned counts the trials that the poison failed. */
static inline struct gate play_gate(const struct gated_world *w, struct rng *rng, int *poisoned)
{
	struct gate g = { { w->limit, w->margin, GATED_CAP,
		            w->scenarios * ((w->limit > 0) + (w->margin > 0)) } };

	while (gate_wants_more(&g) && !streak_is_hopeless(g.early)) {
		enum outcome old = draw_outcome(rng, w->old), now = draw_outcome(rng, w->now);

		if (*poisoned || (w->poison && rng_uniform(rng) < w->poison)) {
			++*poisoned;
			now = OUTCOME_FAILED;
		}
		gate_add(&g, w->early && rng_uniform(rng) < w->early ? OUTCOME_ENDED_EARLY : now,
		         old);
	}
	return g;
}

static inline struct gated_tally simulate_gates(const struct gated_world *w, int runs,
                                                struct rng *rng)
{
	int passes = 0, fails = 0, no_rates = 0, misjudged = 0, median = 0,
	    lengths[GATED_CAP + 1] = { 0 };

	for (int run = 0; run < runs; run++) {
		int passed = 0, longest = 0, poisoned = 0;
		bool failed = false;

		for (int i = 0; i < w->scenarios && !failed; i++) {
			struct gate g = play_gate(w, rng, &poisoned);

			passed += g.verdict == GATE_PASS;
			failed = gate_has_failed(&g);
			no_rates += gate_doubts_rate(&g);
			/* Its first failure is an observation like any other. */
			misjudged +=
				poisoned > 1 && g.verdict != GATE_OPEN && !gate_doubts_rate(&g);
			longest = g.early.trials > longest ? (int)g.early.trials : longest;
		}
		passes += passed == w->scenarios;
		fails += failed;
		lengths[longest]++;
	}
	for (int seen = lengths[0]; 2 * seen < runs;)
		seen += lengths[++median];
	return (struct gated_tally){ 100.0 * passes / runs,
		                     100.0 * fails / runs,
		                     100.0 * (runs - passes - fails) / runs,
		                     100.0 * no_rates / runs,
		                     100.0 * misjudged / runs,
		                     median };
}

#endif
