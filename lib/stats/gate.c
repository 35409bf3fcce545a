#include "stats/gate.h"

#include <math.h>

#include "base/alloc.h"
#include "stats/evidence.h"

enum {
	PROOF = 20,                   /* an error of 5% */
	PROOF_OF_WRONG_ANSWERS = 100, /* and one of 1% beside it */
	HINT = 3,                     /* evidence that is worth a few more trials */
	MOST_TRIALS = 1000000,
};

double margin_evidence(struct discord pairs, int64_t trials, double margin)
{
	double old = (double)pairs.only_old, new = (double)pairs.only_new, sum = 0;

	for (int third = 1; third <= 3; third++) {
		double stake = third / 3.0;

		if (third < 3 || !new)
			sum += exp((new ? new *log(1 - stake) : 0) +
			           old * log(1 + stake * (1 + margin) / (1 - margin)) +
			           ((double)trials - old - new) *
			                   log(1 + stake * margin / (1 - margin)));
	}
	return sum / 3;
}

static double evidence_of_rise(struct discord d)
{
	return evidence(d.only_old, d.only_old + d.only_new, 0.5);
}

static double evidence_of_fall(struct discord d)
{
	return evidence(d.only_new, d.only_old + d.only_new, 0.5);
}

static bool is_over_limit(const struct gate *g)
{
	double limit = g->rule.limit;

	if (limit <= 0)
		return limit == 0 && g->failed;
	return evidence(g->trials - g->failed, g->trials, 1 - limit) >= PROOF * g->rule.tests;
}

int64_t gate_last_trial(const struct gate *g)
{
	if (g->verdict == GATE_OPEN)
		return g->rule.pairs ? MIN(g->rule.cap, g->rule.pairs + g->early.hits)
		                     : g->rule.cap;
	return g->awaited_pass && g->failing.length < STREAK_LONG ? g->rule.cap : g->early.trials;
}

static bool is_below_limit(const struct gate *g)
{
	double limit = g->rule.limit;

	/* A rate of 0 cannot be proved, so that limit is a smoke test of all the trials. */
	if (limit <= 0)
		return limit < 0 || !gate_wants_more(g);
	return evidence(g->failed, g->trials, limit) >= PROOF;
}

/* A pass comes sooner than proof of a gain, or of more wrong answers, so it waits while either is
 * near. */
static bool has_more_to_show(const struct gate *g)
{
	return gate_wants_more(g) && (evidence_of_rise(g->wrong_answers) >= HINT ||
	                              (!g->better && evidence_of_fall(g->failures) >= HINT));
}

static enum gate_verdict judge(struct gate *g)
{
	if (!g->below_limit && is_over_limit(g))
		return GATE_OVER_LIMIT;
	if (!g->within_margin && evidence_of_rise(g->failures) >= PROOF * g->rule.tests)
		return GATE_WORSE;
	if (evidence_of_rise(g->wrong_answers) >= PROOF_OF_WRONG_ANSWERS * g->rule.tests)
		return GATE_MORE_WRONG;
	if (streak_is_lasting(g->failing))
		return GATE_STAYED_BAD;
	g->below_limit |= is_below_limit(g);
	g->within_margin |=
		!g->rule.margin || margin_evidence(g->failures, g->trials, g->rule.margin) >= PROOF;
	g->better |= evidence_of_fall(g->failures) >= PROOF;
	/* The last failure may have been the first of a server that has gone bad. */
	if (g->failing.length || streak_is_untestable(g->early))
		return GATE_OPEN;
	return g->below_limit && g->within_margin && !has_more_to_show(g) ? GATE_PASS : GATE_OPEN;
}

static void compare(struct discord *d, bool now, bool old)
{
	d->only_new += now && !old;
	d->only_old += old && !now;
}

static bool is_answer(enum outcome outcome)
{
	return outcome == OUTCOME_RIGHT || outcome == OUTCOME_WRONG_ANSWER;
}

static void count(struct gate *g, enum outcome now, enum outcome old)
{
	g->trials++;
	g->failed += now == OUTCOME_FAILED;
	if (g->rule.margin) {
		compare(&g->failures, now == OUTCOME_FAILED, old == OUTCOME_FAILED);
		/* A trial that failed gave no answer, so curing it must not count as a rise. */
		if (is_answer(now) && is_answer(old))
			compare(&g->wrong_answers, now == OUTCOME_WRONG_ANSWER,
			        old == OUTCOME_WRONG_ANSWER);
	}
}

/* For a gate that has just failed. */
static int64_t first_telling_pass(const struct gate *g)
{
	/* Neither of these claims a rate of failures. */
	if (g->rule.limit == 0 || g->verdict == GATE_MORE_WRONG)
		return 0;
	/* A trial that was in flight beside the failure may have passed before it. */
	if (g->rule.concurrency > 1)
		return g->early.trials + g->rule.concurrency;
	/* A failure that follows a pass is an observation of its own. */
	return g->failing.length == 1 && g->failing.trials > 1 ? 0 : g->early.trials + 1;
}

void gate_add(struct gate *g, enum outcome now, enum outcome old)
{
	bool early = now == OUTCOME_ENDED_EARLY;

	if (!gate_wants_more(g))
		return;
	streak_add(&g->early, early);
	if (!early)
		streak_add(&g->failing, now == OUTCOME_FAILED);
	if (g->verdict != GATE_OPEN) {
		if (!early && now != OUTCOME_FAILED && g->early.trials >= g->awaited_pass)
			g->awaited_pass = 0;
		return;
	}
	if (!early)
		count(g, now, old);
	g->verdict = judge(g);
	if (gate_has_failed(g))
		g->awaited_pass = first_telling_pass(g);
}

bool gate_doubts_rate(const struct gate *g)
{
	return g->awaited_pass && (g->failing.length > 1 || g->failing.trials == 1);
}

static int64_t scaled(int64_t count, double factor)
{
	return (int64_t)llround((double)count * factor);
}

int64_t gate_trials_needed(const struct gate *g)
{
	for (int64_t more = 1; more <= MOST_TRIALS; more += 1 + more / 1000) {
		double factor = g->trials ? (double)(g->trials + more) / (double)g->trials : 0;
		struct gate later = *g;

		later.trials += more;
		later.early = (struct streak){ g->early.trials + more };
		later.failing = (struct streak){ 0 };
		later.failed = scaled(g->failed, factor);
		later.failures = (struct discord){ scaled(g->failures.only_old, factor),
			                           scaled(g->failures.only_new, factor) };
		later.wrong_answers = (struct discord){ 0 };
		later.better = true;
		if (judge(&later) != GATE_OPEN)
			return more;
	}
	return 0;
}

int64_t gate_fewest_trials(struct gate_rule rule)
{
	rule.cap = 1;

	int64_t needed = gate_trials_needed(&(struct gate){ rule });

	return needed ? needed : MOST_TRIALS;
}

/* The smallest limit that this count would pass. */
static double upper_bound(int64_t failed, int64_t trials)
{
	enum { HALVINGS = 40 };
	double low = 0, high = 1;

	for (int i = 0; i < HALVINGS; i++) {
		double middle = (low + high) / 2;

		*(evidence(failed, trials, middle) >= PROOF ? &high : &low) = middle;
	}
	return high;
}

struct interval anytime_bounds(int64_t failed, int64_t trials)
{
	return (struct interval){ 1 - upper_bound(trials - failed, trials),
		                  upper_bound(failed, trials) };
}
