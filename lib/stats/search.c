#include "stats/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/search_state.h"

/* The mass at which an answer's proof begins, and at which it is put aside. */
#define PROVE_MASS 0.6
#define PAUSE_MASS 0.3

/* A fix that leaves this share of failures is slow to prove, and may be half of a better one. */
#define WEAK_SHARE 0.25
#define PROVE_WEAK_MASS 0.85

/* The mass that may be left on other answers at the end, and on a flag that is cleared. */
#define DOUBT 0.05

/*
 * When nearly every trial fails, a harmful flip hides a fix without a trace. But each
 * configuration is then cheap to judge, so "no flag matters" is held to a higher standard.
 */
#define SATURATED_RATE 0.75
#define SATURATED_DOUBT 0.001

/* In failures of the user's setup: the time between decisions, and the stay that a restart buys. */
#define BATCH_FAILURES 0.7
#define STAY_FAILURES 1.8

/* A batch is at least this share of the trials so far, since each then changes less. */
#define BATCH_SHARE 0.02

/* Keeps trials that seem to cost nothing from putting off a restart for ever. */
#define MAX_RESTART_TRIALS 100.0

struct search *search_new(int flag_count, flag_set launch_flags, bool can_restart)
{
	struct search *s = xcalloc(1, sizeof(*s));

	s->flag_count = flag_count;
	s->launch_flags = launch_flags & (FLAG_BIT(flag_count) - 1);
	s->can_restart = can_restart;
	s->posterior = posterior_new(flag_count);
	poison_init(&s->monitor, flag_count);
	s->barred = xcalloc(FLAG_BIT(flag_count), sizeof(*s->barred));
	return s;
}

void search_free(struct search *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < s->proof_count; i++)
		proof_free(s->proofs[i].proof);
	free(s->proofs);
	free(s->barred);
	poison_release(&s->monitor);
	posterior_free(s->posterior);
	free(s);
}

static bool is_over(const struct search *s)
{
	return s->phase >= SEARCH_FIXED;
}

/* Doubts about the server's health */

/* A flip that shares the blame for a refusal runs apart from the others until it has run once. */
static bool may_try(const struct search *s, flag_set config)
{
	flag_set blamed = config & s->blamed;

	return !s->barred[config] && (!(blamed & ~s->flipped) || flag_set_size(blamed) == 1);
}

/*
 * Only this launch can show whether its last failures were separate ones. So before it is left,
 * and when they have become many, the search plays on until a trial passes.
 */
static bool wants_retest(const struct search *s, bool leaving, flag_set *config)
{
	const struct poison_monitor *m = &s->monitor;
	const struct proof *proof = s->current.proof;
	/* One failure is one observation either way, but the first may tell which kind this is. */
	int64_t fewest = !leaving ? POISON_STREAK : m->has_recovered || m->launch > 1 ? 2 : 1;

	if (s->stays_bad || s->running == SERVER_DOWN)
		return false;
	if (leaving && proof && proof_held(proof)) {
		*config = proof_control(proof);
		return !s->barred[*config] && poison_may_recover(m, *config, proof_held(proof));
	}
	if (m->streak < fewest)
		return false;
	*config = poison_best_retest(m, s->launch_flags);
	return !s->barred[*config] &&
	       poison_may_recover(m, *config, m->configs[*config].open_repeats);
}

/* The flags that have met only a server that may have gone bad before them. */
static flag_set unfairly_tried(const struct search *s)
{
	return s->can_restart && !s->fix_count
	               ? s->flipped & ~search_untested(s) & ~poison_flipped_separately(&s->monitor)
	               : 0;
}

/* What must still be tried before the search may end. */
static bool last_doubt(const struct search *s, struct search_step *step)
{
	flag_set flags = unfairly_tried(s);

	*step = (struct search_step){ 0 };
	if (wants_retest(s, true, &step->config))
		return true;
	*step = (struct search_step){ may_try(s, flags) ? flags : flags & -flags, true };
	return flags != 0;
}

/* Deciding */

void search_note_trial(struct search *s, flag_set config, bool failed)
{
	size_t i = 0;

	while (i < s->batch_count && s->batch[i].config != config)
		i++;
	if (i == s->batch_count)
		s->batch[s->batch_count++] = (struct batch_tally){ config };
	s->batch[i].tally.trials++;
	s->batch[i].tally.failed += failed;
	s->all.trials++;
	s->all.failed += failed;
	if (!config) {
		s->own.trials++;
		s->own.failed += failed;
	}
}

bool search_is_too_rare(const struct search *s)
{
	return !s->fix_count && s->own.failed <= 1 &&
	       s->own.trials >= (s->own.failed ? SEARCH_STRAY_TRIALS : SEARCH_CLEAN_TRIALS);
}

void search_end_batch(struct search *s)
{
	for (size_t i = 0; i < s->batch_count; i++)
		posterior_learn(s->posterior, s->batch[i].config, s->batch[i].tally);
	s->batch_count = 0;
	s->batch_left = 0;
}

static double allowed_doubt(const struct search *s)
{
	return !s->fix_count && s->outlook.rate > SATURATED_RATE ? SATURATED_DOUBT : DOUBT;
}

/* No flip can be judged by a failure that has come only once, in many trials or for good. */
static bool is_stray(const struct search *s)
{
	return s->all.failed == 1 && (s->stays_bad || s->all.trials >= SEARCH_CLEAN_TRIALS);
}

static double suspicion(const struct search *s, int flag)
{
	size_t count;
	const struct answer *answers = posterior_answers(s->posterior, &count);
	double mass = 0;

	for (size_t a = 0; a < count; a++)
		if (answers[a].flags & FLAG_BIT(flag))
			mass += answers[a].mass;
	return MIN(mass, 1);
}

/* The quick pass can leave nothing to prove before the other flags have had a fair look. */
static bool may_clear_more(const struct search *s)
{
	for (int j = 0; j < s->flag_count && s->all.trials < s->clearing_until; j++)
		if (!s->barred[FLAG_BIT(j)] && suspicion(s, j) < PROVE_MASS &&
		    (suspicion(s, j) > DOUBT || !(s->flipped & FLAG_BIT(j))))
			return true;
	return false;
}

/* Moves between the phases that follow reproduction, on what the posterior now says. */
void search_review(struct search *s)
{
	const struct answer *leader = posterior_leader(s->posterior);

	if (s->phase == SEARCH_CONFIRMING && (s->current.answer->mass < PAUSE_MASS || is_stray(s)))
		search_stop_proving(s);
	s->outlook =
		posterior_outlook(s->posterior, s->current.answer ? s->current.answer : leader);
	s->is_ending = s->phase == SEARCH_EXPLORING &&
	               search_settled_mass(s) >= 1 - allowed_doubt(s) && !may_clear_more(s);
	if (s->phase != SEARCH_EXPLORING)
		return;
	if (search_untested(s) == FLAG_BIT(s->flag_count) - 1)
		s->phase = SEARCH_STUCK;
	else if (s->is_ending && !last_doubt(s, &(struct search_step){ 0 }))
		s->phase = s->fix_count ? SEARCH_FIXED : SEARCH_NO_FLAG_MATTERS;
	else if (!s->is_ending && search_unproved(s, leader) && !is_stray(s) &&
	         leader->mass >=
	                 (s->outlook.share_left > WEAK_SHARE ? PROVE_WEAK_MASS : PROVE_MASS))
		search_start_proving(s, leader);
}

/* The configuration that tells the most for its time. */
static flag_set most_informative(struct search *s, double restart_trials)
{
	const double *information = posterior_information(s->posterior);
	double stay = STAY_FAILURES / s->outlook.rate, best_score = -1;
	flag_set best = 0;

	for (flag_set x = 0; x < FLAG_BIT(s->flag_count); x++) {
		bool restart = (x & s->launch_flags) != s->running;
		double score = information[x] / (stay + (restart ? restart_trials : 0));

		/* The margin leaves a tie to the lowest set, however the sums were rounded. */
		if (score > best_score * (1 + 1e-6) && may_try(s, x)) {
			best_score = score;
			best = x;
		}
	}
	return best;
}

static int batch_size(const struct search *s)
{
	double size = MAX(BATCH_FAILURES / s->outlook.rate, BATCH_SHARE * (double)s->all.trials);

	if (s->phase == SEARCH_CONFIRMING)
		size *= 2;
	return (int)MIN(ceil(size), POSTERIOR_MAX_BATCH);
}

static double restart_in_trials(struct search_costs costs)
{
	if (!(costs.restart_seconds > 0))
		return 0;
	if (!(costs.trial_seconds * MAX_RESTART_TRIALS > costs.restart_seconds))
		return MAX_RESTART_TRIALS;
	return costs.restart_seconds / costs.trial_seconds;
}

static void choose_config(struct search *s, double restart_trials)
{
	if (s->phase == SEARCH_CONFIRMING) {
		struct proof_plan plan = { s->launch_flags, s->running, restart_trials,
			                   s->outlook };

		s->config = proof_next(s->current.proof, &plan);
	} else if (s->phase == SEARCH_EXPLORING && !s->batch_left) {
		s->config = is_stray(s) ? 0 : most_informative(s, restart_trials);
	}
	if (!s->batch_left)
		s->batch_left =
			s->phase == SEARCH_REPRODUCING ? POSTERIOR_MAX_BATCH : batch_size(s);
}

static struct search_step choose_step(struct search *s, double restart_trials)
{
	struct search_step step = { 0 };

	if (s->is_ending && last_doubt(s, &step)) {
		s->batch_left = 1;
		return step;
	}
	choose_config(s, restart_trials);

	bool leaving = (s->config & s->launch_flags) != s->running;

	if (wants_retest(s, leaving, &step.config))
		return step;
	return (struct search_step){ s->config, s->stays_bad && leaving };
}

bool search_next(struct search *s, struct search_costs costs, struct search_step *step)
{
	if (is_over(s))
		return false;
	if (!s->asked)
		s->step = choose_step(s, restart_in_trials(costs));
	s->asked = true;
	*step = s->step;
	return true;
}

/* Outcomes */

static void learn_in_batches(struct posterior *posterior, flag_set config, struct tally left)
{
	while (left.trials) {
		int64_t trials = MIN(left.trials, POSTERIOR_MAX_BATCH);
		struct tally batch = { left.failed * trials / left.trials, trials };

		posterior_learn(posterior, config, batch);
		left = (struct tally){ left.failed - batch.failed, left.trials - trials };
	}
}

void search_accept_that_it_stays_bad(struct search *s, flag_set running)
{
	s->stays_bad = true;
	s->launch_flags = FLAG_BIT(s->flag_count) - 1;
	s->running = running;
	s->batch_count = 0;
	s->batch_left = 0;
	search_stop_proving(s);
	while (s->proof_count) {
		struct proof *proof = s->proofs[--s->proof_count].proof;

		s->abandoned += proof_begun(proof);
		proof_free(proof);
	}
	posterior_free(s->posterior);
	s->posterior = posterior_new(s->flag_count);
	s->flipped = poison_flipped_separately(&s->monitor);
	s->all = (struct tally){ 0 };
	for (flag_set x = 0; x < FLAG_BIT(s->flag_count); x++) {
		struct tally separate = s->monitor.configs[x].separate;

		learn_in_batches(s->posterior, x, separate);
		s->all.trials += separate.trials;
		s->all.failed += separate.failed;
	}
	/* A failure that lasts is worth waiting for: SEARCH_STRAY_TRIALS start from here. */
	s->own = (struct tally){ MAX(s->monitor.configs[0].separate.failed, 1), 0 };
	search_rule_out_barred(s);
	s->phase = s->can_restart ? SEARCH_EXPLORING : SEARCH_STUCK;
}

static enum proof_trial for_proof(const struct search *s, flag_set config, bool failed)
{
	if (!failed)
		return PROOF_PASS;
	if (!s->stays_bad && poison_always_fails(&s->monitor, config))
		return PROOF_CERTAIN_FAILURE;
	return s->monitor.streak > 1 ? PROOF_REPEAT : PROOF_FAILURE;
}

void search_record(struct search *s, flag_set config, bool failed)
{
	enum search_phase phase = s->phase;
	/* The fresh launch that last_doubt() asked for has cured the failures. */
	bool restart_cured = s->is_ending && s->step.fresh && s->is_fresh && !failed;
	struct fix fix;

	if (!s->asked || (s->stays_bad && s->running == SERVER_DOWN && !s->is_fresh))
		return;
	s->asked = s->is_fresh = false;
	poison_record(&s->monitor, config, failed);
	if (!s->stays_bad && (restart_cured || poison_is_evident(&s->monitor))) {
		search_accept_that_it_stays_bad(s, failed ? SERVER_DOWN : config);
		search_review(s);
		return;
	}
	s->flipped |= config;
	s->running = s->stays_bad && failed ? SERVER_DOWN : config & s->launch_flags;
	search_note_trial(s, config, failed);

	if (phase == SEARCH_REPRODUCING && failed) {
		s->phase = SEARCH_EXPLORING;
	} else if (search_is_too_rare(s)) {
		search_stop_proving(s);
		s->phase = SEARCH_NOT_REPRODUCED;
	} else if (phase == SEARCH_CONFIRMING &&
	           proof_record(s->current.proof, config, for_proof(s, config, failed), &fix)) {
		search_add_fix(s, &fix);
		search_close_proofs(s);
	}
	if (--s->batch_left == 0 || s->phase != phase || s->running == SERVER_DOWN) {
		search_end_batch(s);
		search_review(s);
	}
}

void search_restarted(struct search *s)
{
	s->is_fresh = true;
	poison_restart(&s->monitor);
	for (size_t i = 0; i < s->proof_count; i++)
		proof_restart(s->proofs[i].proof);
}

void search_cannot_run(struct search *s, flag_set culprits)
{
	flag_set config = s->step.config;

	if (!s->asked)
		return;
	s->asked = false;
	search_end_batch(s);
	if (!config) {
		search_stop_proving(s);
		s->phase = s->fix_count ? SEARCH_FIXED : SEARCH_STUCK;
		return;
	}
	culprits = culprits & config ? culprits & config : config;
	s->blamed |= culprits;
	s->running = culprits & s->launch_flags ? SERVER_DOWN : config & s->launch_flags;
	for (flag_set x = 0; x < FLAG_BIT(s->flag_count); x++)
		s->barred[x] |= flag_set_has(x, culprits);
	search_rule_out_barred(s);
	search_close_proofs(s);
	search_review(s);
}

void search_status(const struct search *s, struct search_status *status)
{
	flag_set clearable = s->flipped & ~search_untested(s) & ~unfairly_tried(s);

	*status = (struct search_status){ .phase = s->phase,
		                          .fix_count = s->fix_count,
		                          .stays_bad = s->stays_bad,
		                          .untested = search_untested(s) };
	/* On a server that has gone bad and cannot be restarted, even the culprit's flip fails. */
	if (!s->can_restart && s->all.failed < s->all.trials)
		clearable &= s->stays_bad ? 0 : poison_flipped_separately(&s->monitor);
	if (s->phase == SEARCH_CONFIRMING)
		status->confirming = proof_subject(s->current.proof);
	for (size_t i = 0; i < s->fix_count; i++) {
		status->fixes[i] = s->fixes[i];
		clearable &= ~s->fixes[i].flags;
	}
	for (int j = 0; j < s->flag_count; j++) {
		status->suspicion[j] = suspicion(s, j);
		if (status->suspicion[j] <= DOUBT)
			status->cleared |= clearable & FLAG_BIT(j);
	}
}

bool search_stays_bad(const struct search *s)
{
	return s->stays_bad;
}

bool search_has_fix(const struct search *s)
{
	return s->fix_count > 0;
}

double search_typical_seconds(int flag_count, flag_set launch_flags, double rate,
                              struct search_costs costs)
{
	int launch_count = flag_set_size(launch_flags & (FLAG_BIT(flag_count) - 1));
	double trials = (14 + 3 * log2(flag_count)) / MAX(rate, 0.01);
	double restarts = launch_count ? 2 + log2(launch_count) : 0;

	return trials * costs.trial_seconds + restarts * costs.restart_seconds;
}
