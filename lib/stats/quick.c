#include "stats/quick.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/evidence.h"

/* Failures of a server as it was found are enough once a clean restart would differ by this. */
#define TELLING_CHANCE 0.05

/* To see only whether the server still passes, a few quick streams beat many slow ones. */
enum { RECOVERY_STREAMS = 3 };

/* A trial, kept for the search. */
struct played {
	flag_set config;
	int64_t number, launch;
	enum outcome_seen outcome;
};

struct quick {
	struct quick_plan plan;
	struct bank bank;
	struct tally as_found; /* from banks that a restart has voided */

	int64_t launch;
	bool is_own_launch;
	bool has_failed; /* on this launch */

	bool is_over, is_proved;
	struct quick_step step;
	flag_set done, failed; /* flags that have had their attempt */
	int64_t clean, needed; /* of the attempt at step.config */
	struct tally to_beat;

	struct played *played; /* in launch order */
	size_t played_count;
	size_t void_count; /* the first so many belong to a bank that was given up */
};

static flag_set next_flag(const struct quick *q)
{
	for (int i = 0; i < q->plan.flag_count; i++)
		if (!(q->done & FLAG_BIT(q->plan.order[i])))
			return FLAG_BIT(q->plan.order[i]);
	return 0;
}

/* The trials that the user's setup may still have before its failure is too rare for the pass. */
static int64_t patience(const struct quick *q)
{
	struct tally seen = bank_seen(&q->bank);

	return (seen.failed ? seen.failed * SEARCH_STRAY_TRIALS : SEARCH_CLEAN_TRIALS) -
	       seen.trials;
}

/* Could it now be told if a restart alone cured the server, and whether that had gone bad? */
static bool may_leave_found_server(const struct quick *q)
{
	struct tally seen = bank_seen(&q->bank);

	if (q->plan.was_surveyed || q->bank.is_stuck)
		return true;
	return q->bank.streak < seen.failed &&
	       (seen.failed >= BANK_FAILURES ||
	        fisher_p(seen.failed, seen.trials, 0, SEARCH_CLEAN_TRIALS) < TELLING_CHANCE);
}

static void void_bank(struct quick *q)
{
	bank_empty(&q->bank);
	q->void_count = q->played_count;
}

static void fill_bank(struct quick *q, bool fresh)
{
	/* Batching is a change of setup, and may hide what a lone user sees. */
	if (patience(q) <= 0 && q->bank.streams > 1 && bank_seen(&q->bank).failed <= 1 &&
	    !q->as_found.failed && !q->bank.stuck_launches && !q->plan.was_surveyed && !q->done) {
		void_bank(q);
		q->bank.streams = 1;
	}
	q->is_over = patience(q) <= 0;
	q->step = (struct quick_step){ 0, fresh, MIN(patience(q), q->bank.streams) };
	/* Those that follow the fifth failure will be no part of the bank. */
	if (bank_tally(&q->bank, true).failed == BANK_FAILURES && !fresh && q->done)
		q->step.running = MIN(q->step.running, RECOVERY_STREAMS);
	q->needed = 0;
}

/* Launch flags need separate failures, and with many streams those that are running soon tell. */
static bool is_nearly_separate(const struct quick *q)
{
	int64_t missing = BANK_FAILURES - bank_tally(&q->bank, false).failed;

	return q->plan.launch_flags && q->is_own_launch && !q->step.config && !q->done &&
	       q->bank.streams > RECOVERY_STREAMS && missing > 0 && missing <= 2;
}

static void decide(struct quick *q)
{
	const struct bank *bank = &q->bank;
	flag_set flag = next_flag(q);
	bool stays_bad = bank->stuck_launches && bank->has_passed;
	bool fresh = bank->is_stuck || (stays_bad && q->has_failed);
	bool same_launch = !fresh && !(flag & q->plan.launch_flags);
	/* An attempt would be wasted on a server that has just gone bad. */
	bool is_suspect = q->plan.can_restart && bank->has_passed && !bank->is_stuck &&
	                  bank->streak >= BANK_FAILURES && same_launch && !q->clean;
	int64_t needed = bank_clean_run(bank, same_launch, q->plan.flag_count);

	if (!flag) {
		q->is_over = true;
	} else if (!same_launch && !q->is_own_launch) {
		/* Otherwise a fault that any restart cures would convict the first flag. */
		fill_bank(q, may_leave_found_server(q));
	} else if (!needed || is_suspect || is_nearly_separate(q)) {
		fill_bank(q, bank->is_stuck);
	} else {
		/* It never falls under trials that are running, or the quickest would do. */
		if (flag != q->step.config || needed > q->needed) {
			q->needed = needed;
			q->to_beat = bank_tally(bank, same_launch);
		}
		q->step = (struct quick_step){ flag, fresh,
			                       MIN(q->needed - q->clean, bank->streams) };
	}
}

struct quick *quick_new(const struct quick_plan *plan)
{
	struct quick *q = xmalloc(sizeof(*q));

	*q = (struct quick){ *plan, { plan->streams } };
	decide(q);
	return q;
}

void quick_free(struct quick *q)
{
	if (!q)
		return;
	bank_release(&q->bank);
	free(q->played);
	free(q);
}

bool quick_next(const struct quick *q, struct quick_step *step)
{
	*step = q->step;
	return !q->is_over;
}

static void keep(struct quick *q, struct played trial)
{
	struct played *place = PUSH(q->played, q->played_count);

	for (; place > q->played + q->void_count && place[-1].config == trial.config &&
	       place[-1].launch == trial.launch && place[-1].number > trial.number;
	     place--)
		place[0] = place[-1];
	*place = trial;
}

static void end_attempt(struct quick *q)
{
	q->done |= q->step.config;
	q->clean = 0;
}

bool quick_record(struct quick *q, flag_set config, int64_t number, enum outcome_seen outcome)
{
	if (q->is_over)
		return false;
	keep(q, (struct played){ config, number, q->launch, outcome });
	q->has_failed |= outcome == SEEN_FAILURE;
	if (!config) {
		bank_record(&q->bank, number, outcome);
		if (q->plan.can_restart && bank_looks_stuck(&q->bank))
			bank_give_up_launch(&q->bank);
		/* A bank from an earlier run goes on after its fifth failure has ended. */
		q->needed = q->clean ? q->needed : 0;
	} else if (config == q->step.config && outcome == SEEN_FAILURE) {
		q->failed |= config;
		end_attempt(q);
	} else if (config == q->step.config && outcome == SEEN_PASS && ++q->clean >= q->needed) {
		q->is_over = q->is_proved = true;
		return false;
	}
	decide(q);
	return !q->is_over && q->step.config == config && !q->step.fresh;
}

void quick_restarted(struct quick *q, bool is_own)
{
	struct tally seen = bank_seen(&q->bank);

	if (q->is_over)
		return;
	if (q->clean)
		end_attempt(q);
	if (!q->is_own_launch && seen.failed) {
		for (size_t i = q->void_count; i < q->played_count; i++) {
			const struct played *trial = &q->played[i];

			q->as_found.trials += !trial->config && trial->outcome != SEEN_NOTHING;
			q->as_found.failed += !trial->config && trial->outcome == SEEN_FAILURE;
		}
		void_bank(q);
	}
	bank_restart(&q->bank);
	q->launch++;
	q->is_own_launch = is_own;
	q->has_failed = false;
	decide(q);
}

void quick_interrupted(struct quick *q)
{
	if (q->is_over)
		return;
	if (q->clean)
		end_attempt(q);
	else if (!q->step.config)
		bank_interrupt(&q->bank);
	decide(q);
}

void quick_cannot_run(struct quick *q, flag_set flag)
{
	if (q->is_over || q->done & flag)
		return;
	if (flag == q->step.config)
		end_attempt(q);
	q->done |= flag;
	decide(q);
}

void quick_status(const struct quick *q, struct quick_status *status)
{
	*status = (struct quick_status){
		.is_proved = q->is_proved,
		.fix = { q->step.config, bank_seen(&q->bank), { 0, q->clean } },
		.bank = q->step.config ? q->to_beat : bank_tally(&q->bank, true),
		.clean = q->clean,
		.needed = q->needed,
		.failed = q->failed,
		.streams = q->bank.streams,
		.as_found = q->as_found,
		.is_own_launch = q->is_own_launch,
	};
}

double quick_seconds_left(const struct quick *q, struct search_costs costs)
{
	struct tally bank = bank_tally(&q->bank, true);
	/* The rate is pulled toward a third, since it rests on only a few trials. */
	double rate = ((double)bank.failed + 0.5) / ((double)bank.trials + 1.5);
	double missing = q->step.config ? 0 : (double)(BANK_FAILURES - bank.failed) / rate;
	double needed =
		(double)(q->step.config ? q->needed
	                                : bank_clean_run_after((double)bank.trials + missing,
	                                                       q->plan.flag_count));
	double until = missing * costs.trial_seconds, sum = 0, weights = 0;
	bool must_bank_again = !q->is_own_launch;

	for (int i = 0; i < q->plan.flag_count; i++) {
		flag_set flag = FLAG_BIT(q->plan.order[i]);
		double clean = flag == q->step.config ? (double)q->clean : 0;
		/* Each clean trial makes it likelier that this flag is the one. */
		double weight = pow(1 - rate, -clean);

		if (q->done & flag)
			continue;
		if (flag & q->plan.launch_flags && clean == 0) {
			until += costs.restart_seconds;
			if (must_bank_again)
				until += costs.restart_seconds +
				         BANK_FAILURES / rate * costs.trial_seconds;
			must_bank_again = false;
		}
		sum += weight * (until + (needed - clean) * costs.trial_seconds);
		weights += weight;
		until += costs.trial_seconds / rate;
	}
	return weights > 0 ? sum / weights : 0;
}

void quick_teach(const struct quick *q, struct search *s)
{
	int64_t *last_numbers = xcalloc(FLAG_BIT(q->plan.flag_count), sizeof(*last_numbers));
	struct search_lesson lesson = { 0 };
	struct quick_status status;

	for (size_t i = 0; i < q->played_count; i++) {
		const struct played *trial = &q->played[i];
		int64_t *last = &last_numbers[trial->config];
		int64_t cancelled = MIN(MAX(trial->number - *last - 1, 0), q->plan.streams);
		bool is_new_launch = i && trial[-1].launch != trial->launch;
		bool goes_on = !is_new_launch && trial->config == lesson.config;

		if (is_new_launch)
			search_restarted(s);
		*last = MAX(*last, trial->number);
		lesson = (struct search_lesson){ trial->config, trial->outcome == SEEN_FAILURE,
			                         cancelled || (goes_on && lesson.is_biased),
			                         cancelled };
		if (trial->outcome == SEEN_NOTHING)
			continue;
		if (i >= q->void_count)
			search_learn(s, lesson);
		else if (!lesson.config && !lesson.is_biased && q->as_found.failed)
			search_recall(s, lesson.failed);
	}
	free(last_numbers);
	quick_status(q, &status);
	search_take_over(s, &status.fix, q->is_proved);
}
