#include "stats/proof.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/evidence.h"

/* One bet for each residual, and a last one so that a weak effect is proved in the end. */
enum { BETS = RESIDUALS + 1 };
static const double bet_odds[BETS] = { 0, 0.15, 0.45, 0.8 };
#define MIN_STAKE 0.01

/* One side runs ahead by at most this many trials, plus so many restarts' worth. */
#define LEAD_TRIALS 10
#define LEAD_RESTARTS 8

/* The fresh trials of one configuration. */
struct arm {
	flag_set config;
	enum proof_trial *trials;
	size_t count;
	size_t held;         /* the last so many are repeats that cannot be paired yet */
	size_t launch_start; /* the first trial of the present launch */
	int64_t failures;
};

/* Of the pairs so far, wins failed only in the control and losses only in the candidate. */
struct score {
	size_t pairs;
	int64_t wins, losses, control_failures;
};

/*
 * Every comparison is between arms[0] and arms[step + 1]. For separate fixes,
 * arms[0] is the user's setup and the control. For a fix of several flags it is
 * that fix, which must beat the user's setup and then itself less each flag.
 */
struct proof {
	bool together;
	double threshold, stakes[BETS];
	struct arm arms[SEARCH_MAX_FLAGS + 2];
	int step, steps;
	struct score score;
};

static int control_index(const struct proof *p)
{
	return p->together ? p->step + 1 : 0;
}

static int candidate_index(const struct proof *p)
{
	return p->together ? 0 : p->step + 1;
}

/* Overweights the likeliest residual, since evidence grows a whole failure at a time. */
static void place_stakes(struct proof *p, const struct outlook *outlook)
{
	double total = 0;

	for (int r = 0; r < RESIDUALS; r++) {
		p->stakes[r] = pow(outlook->residual[r], 1.5);
		total += p->stakes[r];
	}
	for (int i = 0; i < BETS; i++)
		p->stakes[i] = MIN_STAKE + (1 - BETS * MIN_STAKE) * p->stakes[i] / total;
}

struct proof *proof_new(bool together, const int *order, int count, double threshold,
                        const struct outlook *outlook)
{
	struct proof *p = xcalloc(1, sizeof(*p));

	p->together = together;
	p->threshold = threshold;
	place_stakes(p, outlook);
	if (together) {
		for (int i = 0; i < count; i++)
			p->arms[0].config |= FLAG_BIT(order[i]);
		p->steps++;
	}
	for (int i = 0; i < count; i++)
		p->arms[++p->steps].config = p->arms[0].config ^ FLAG_BIT(order[i]);
	return p;
}

void proof_free(struct proof *p)
{
	if (!p)
		return;
	for (int i = 0; i <= p->steps; i++)
		free(p->arms[i].trials);
	free(p);
}

bool proof_done(const struct proof *p)
{
	return p->step == p->steps;
}

bool proof_begun(const struct proof *p)
{
	return p->step || p->score.pairs;
}

flag_set proof_subject(const struct proof *p)
{
	return p->arms[candidate_index(p)].config;
}

flag_set proof_control(const struct proof *p)
{
	return p->arms[control_index(p)].config;
}

int64_t proof_held(const struct proof *p)
{
	return (int64_t)p->arms[control_index(p)].held;
}

void proof_restart(struct proof *p)
{
	struct arm *control = &p->arms[control_index(p)];

	control->count -= control->held;
	control->failures -= (int64_t)control->held;
	control->held = 0;
	control->launch_start = control->count;
}

/* One candidate may pass on a server that has gone bad, which is no help to the next. */
static void drop_repeats(struct arm *control)
{
	size_t kept = 0, launch_start = 0;

	for (size_t i = 0; i < control->count; i++) {
		if (control->trials[i] == PROOF_REPEAT)
			continue;
		launch_start += i < control->launch_start;
		control->trials[kept++] = control->trials[i];
	}
	control->failures -= (int64_t)(control->count - kept);
	control->count = kept;
	control->launch_start = launch_start;
	control->held = 0;
}

static void next_step(struct proof *p)
{
	if (!p->together)
		drop_repeats(&p->arms[0]);
	p->step++;
	p->score = (struct score){ 0 };
}

void proof_skip(struct proof *p)
{
	next_step(p);
	if (p->together)
		p->step = p->steps;
}

static bool convincing(const struct proof *p, int64_t wins, int64_t losses)
{
	double sum = 0;

	for (int i = 0; i < BETS; i++)
		sum += p->stakes[i] * evidence_bet(losses, wins + losses, 0.5, bet_odds[i]);
	return sum >= p->threshold;
}

/* Whether so many more failures of the control should be enough, with the losses to expect. */
static bool should_suffice(const struct proof *p, double failures, double share_left)
{
	return convincing(p, p->score.wins + (int64_t)failures,
	                  p->score.losses + (int64_t)(failures * share_left + 0.3));
}

/* Whether the side that is running is far enough ahead to be worth a restart for the other. */
static bool far_enough(const struct proof *p, const struct arm *arm, const struct proof_plan *plan)
{
	double lead = (double)(arm->count - p->score.pairs), rate = plan->outlook.rate;

	if (lead == 0)
		return false;
	if (lead >= LEAD_TRIALS + LEAD_RESTARTS * plan->restart_trials)
		return true;
	if (arm == &p->arms[control_index(p)])
		return should_suffice(p, (double)(arm->failures - p->score.control_failures),
		                      plan->outlook.share_left);
	return should_suffice(p, lead * rate * 0.9, plan->outlook.share_left);
}

flag_set proof_next(const struct proof *p, const struct proof_plan *plan)
{
	const struct arm *control = &p->arms[control_index(p)];
	const struct arm *candidate = &p->arms[candidate_index(p)];
	flag_set launch = plan->launch_flags;

	if ((control->config ^ candidate->config) & launch) {
		if ((control->config & launch) == plan->running)
			return (far_enough(p, control, plan) ? candidate : control)->config;
		/* The candidate never runs first: the launch that made it look good may be a lucky
		 * one.
		 */
		if ((candidate->config & launch) == plan->running && control->count)
			return (far_enough(p, candidate, plan) ? control : candidate)->config;
	}
	return (candidate->count < control->count ? candidate : control)->config;
}

static struct tally tally_of(const struct arm *arm)
{
	return (struct tally){ arm->failures, (int64_t)arm->count };
}

static void add_trial(struct arm *arm, enum proof_trial trial)
{
	*PUSH(arm->trials, arm->count) = trial;
	arm->failures += trial != PROOF_PASS;
}

static void add_to_control(struct arm *control, enum proof_trial trial)
{
	size_t end = control->count;

	if (trial == PROOF_FAILURE && end > control->launch_start &&
	    control->trials[end - 1] != PROOF_PASS)
		trial = PROOF_REPEAT;
	add_trial(control, trial);
	if (trial == PROOF_REPEAT) {
		control->held++;
		return;
	}
	control->held = 0;
	while (end > control->launch_start && control->trials[end - 1] == PROOF_REPEAT)
		control->trials[--end] = PROOF_FAILURE;
}

/* True as soon as a pair completes the comparison. */
static bool score_pairs(struct proof *p, const struct arm *control, const struct arm *candidate)
{
	struct score *score = &p->score;

	while (score->pairs < MIN(control->count - control->held, candidate->count)) {
		bool before = control->trials[score->pairs] != PROOF_PASS;
		bool after = candidate->trials[score->pairs] != PROOF_PASS;

		score->pairs++;
		score->control_failures += before;
		score->wins += before && !after;
		score->losses += after && !before;
		if (before && !after && convincing(p, score->wins, score->losses))
			return true;
	}
	return false;
}

bool proof_record(struct proof *p, flag_set config, enum proof_trial trial, struct fix *fix)
{
	struct arm *control = &p->arms[control_index(p)], *candidate = &p->arms[candidate_index(p)];

	if (config == control->config) {
		add_to_control(control, trial);
	} else if (config == candidate->config && control->count) {
		add_trial(candidate, trial);
		/* If the server has gone bad, then this flip cures even that. */
		if (trial == PROOF_PASS)
			control->held = 0;
	}
	if (!score_pairs(p, control, candidate))
		return false;
	*fix = (struct fix){ candidate->config, tally_of(&p->arms[p->together ? 1 : 0]),
		             tally_of(candidate) };
	next_step(p);
	return !p->together || proof_done(p);
}
