/*
 * The proof that one version fails more often than another. Each slot pairs its own i-th trials of
 * the two, so a bad node adds as many losses as wins. See docs/statistics.md.
 */
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"
#include "stats/evidence.h"

/* The risks total 1/40 + 1/160 + ... = 3.3%, which leaves room for that of certain failure. */
#define FIRST_THRESHOLD 40.0
#define THRESHOLD_GROWTH 4.0

/* Six wins and no loss reach the first threshold, and eight the second. */
static const struct {
	double odds, stake;
} bets[] = { { 0, 0.55 }, { 0.15, 0.27 }, { 0.45, 0.15 }, { 0.8, 0.03 } };

/* The launches on which a first proof must see the bad side fail at once, to call that certain. */
enum { CERTAIN_LAUNCHES = 2 };

/* One side runs ahead by at most this many trials, plus so many starts' worth. */
#define LEAD_TRIALS 6
#define LEAD_STARTS 8

/* One slot's trials of each side: whether they failed. */
struct queue {
	bool *failed[SIDES];
	size_t counts[SIDES], pairs;
	bool is_on_bad_side;
};

struct scorer {
	struct score *score;
	const struct ledger *ledger;
	const struct boundary_proof *proof;
	struct queue queues[FLEET_MAX];
	bool is_settled; /* every trial so far has ended */
};

static bool is_convincing(const struct score *score, int64_t wins, int64_t losses)
{
	double sum = 0;

	for (size_t i = 0; i < ARRAY_LEN(bets); i++)
		sum += bets[i].stake * evidence_bet(losses, wins + losses, 0.5, bets[i].odds);
	return sum >= score->threshold;
}

static void add_outcome(struct scorer *s, int slot, enum side side, bool failed)
{
	struct queue *q = &s->queues[slot];
	struct score *score = s->score;

	*PUSH(q->failed[side], q->counts[side]) = failed;
	if (q->pairs == MIN(q->counts[SIDE_BAD], q->counts[SIDE_GOOD]))
		return;

	bool bad = q->failed[SIDE_BAD][q->pairs], good = q->failed[SIDE_GOOD][q->pairs];

	q->pairs++;
	score->wins += bad && !good;
	score->losses += good && !bad;
	/* Failures end sooner than passes, so nothing counts ahead of a trial that is running. */
	if (bad && !good && s->is_settled && is_convincing(score, score->wins, score->losses))
		score->is_proved = true;
}

/* SIDES if it is no trial of the proof. */
static enum side side_of(const struct scorer *s, const struct fleet_trial *trial)
{
	if (trial->state == FLEET_LOST || trial->state == FLEET_UNJUDGED || trial->slot < 0 ||
	    trial->slot >= s->ledger->view->slot_count)
		return SIDES;
	if (trial->config == s->proof->bad)
		return SIDE_BAD;
	return trial->config == s->proof->good ? SIDE_GOOD : SIDES;
}

static void add_trial(struct scorer *s, const struct fleet_trial *trial, enum side side,
                      enum fleet_weight weight)
{
	struct standing *standing = &s->score->standings[trial->slot];
	bool is_repeat = side == SIDE_BAD && weight == FLEET_REPEAT;

	s->queues[trial->slot].is_on_bad_side = side == SIDE_BAD;
	if (trial->state == FLEET_RUNNING) {
		standing->lead += side == SIDE_BAD ? 1 : -1;
		standing->running += side == SIDE_BAD;
		return;
	}
	if (is_repeat && !standing->is_certain)
		return;
	s->score->tallies[side].trials++;
	s->score->tallies[side].failed += trial->state == FLEET_FAILED;
	add_outcome(s, trial->slot, side, trial->state == FLEET_FAILED);
	/* One fault can fail a whole batch, so it takes a whole batch to answer a repeat. */
	for (int64_t i = 1; is_repeat && i < s->ledger->view->streams; i++)
		add_outcome(s, trial->slot, SIDE_BAD, false);
}

/* Cancelling leaves out more passes than failures, which would tell against the bad side. */
static void add_lost_trial(struct scorer *s)
{
	for (int slot = 0; slot < s->ledger->view->slot_count; slot++)
		if (s->queues[slot].is_on_bad_side)
			add_outcome(s, slot, SIDE_BAD, false);
}

static void find_certain_slots(struct scorer *s, size_t from, int launches)
{
	const struct ledger *l = s->ledger;
	int spells[FLEET_MAX] = { 0 };

	if (ledger_has_passed(l, (int)s->proof->bad))
		return;
	for (size_t i = from; i < l->view->count; i++) {
		const struct fleet_trial *trial = &l->view->trials[i];

		if (l->weights[i] == FLEET_SPELL && side_of(s, trial) == SIDE_BAD)
			s->score->standings[trial->slot].is_certain =
				++spells[trial->slot] >= launches;
	}
}

static void close_queue(struct standing *standing, struct queue *q)
{
	standing->lead += (int64_t)q->counts[SIDE_BAD] - (int64_t)q->counts[SIDE_GOOD];
	for (size_t i = q->pairs; i < q->counts[SIDE_BAD]; i++)
		standing->failures += q->failed[SIDE_BAD][i];
	free(q->failed[SIDE_BAD]);
	free(q->failed[SIDE_GOOD]);
}

void score_proof(struct score *score, const struct ledger *l, const struct boundary_proof *proof,
                 int unfinished)
{
	const struct fleet_view *view = l->view;
	struct scorer s = { score, l, proof, .is_settled = true };

	*score = (struct score){ FIRST_THRESHOLD * pow(THRESHOLD_GROWTH, unfinished) };
	find_certain_slots(&s, (size_t)proof->from, CERTAIN_LAUNCHES + unfinished);
	for (size_t i = (size_t)proof->from; i < view->count && !score->is_proved; i++) {
		const struct fleet_trial *trial = &view->trials[i];
		enum side side = side_of(&s, trial);

		s.is_settled &= trial->state != FLEET_RUNNING;
		if (trial->state == FLEET_LOST)
			add_lost_trial(&s);
		else if (side != SIDES)
			add_trial(&s, trial, side, l->weights[i]);
	}
	for (int slot = 0; slot < view->slot_count; slot++)
		close_queue(&score->standings[slot], &s.queues[slot]);
}

/*
 * Whether the trials that await their pairs should be enough. It is asked of all slots together:
 * if each crossed over on its own luck, the lucky ones would be scored first.
 */
static bool should_suffice(const struct score *score, const struct ledger *l,
                           const struct claim *claim)
{
	double bad = claim->rates[SIDE_BAD], good = claim->rates[SIDE_GOOD];
	double wins = (double)score->wins, losses = (double)score->losses;

	for (int slot = 0; slot < l->view->slot_count; slot++) {
		const struct standing *standing = &score->standings[slot];
		double lead = (double)standing->lead;

		if (l->view->slots[slot].is_retired || l->is_odd[slot])
			continue;
		wins += (double)standing->failures +
		        ((double)standing->running + fmax(-lead, 0) * 0.9) * bad;
		losses += fabs(lead) * good * (1 - bad);
	}
	return is_convincing(score, (int64_t)wins, (int64_t)(losses + 0.3));
}

static bool is_far_enough(const struct score *score, const struct ledger *l,
                          const struct claim *claim, double lead)
{
	double start = start_in_trials(l->view), streams = (double)l->view->streams;

	if (lead >= LEAD_TRIALS * streams + LEAD_STARTS * start)
		return true;
	/* The others may never cross over, so each block must be worth its own start. */
	if (l->view->slot_count > 1 && lead < fmin(start, 1 / claim->rates[SIDE_BAD]))
		return false;
	return lead > 0 && should_suffice(score, l, claim);
}

enum side score_next_side(const struct score *score, const struct ledger *l,
                          const struct claim *claim, int slot)
{
	const struct fleet_slot *state = &l->view->slots[slot];
	int bad = claim->versions[SIDE_BAD], good = claim->versions[SIDE_GOOD];
	double lead = (double)score->standings[slot].lead;

	if (state->config == (uint32_t)bad)
		return is_far_enough(score, l, claim, lead) ? SIDE_GOOD : SIDE_BAD;
	if (state->config == (uint32_t)good)
		return is_far_enough(score, l, claim, -lead) ? SIDE_BAD : SIDE_GOOD;
	if (lead != 0)
		return lead > 0 ? SIDE_GOOD : SIDE_BAD;
	/* The good side goes first, since one failure there may save the whole proof. */
	return others_on(l->view, good, slot) <= others_on(l->view, bad, slot) ? SIDE_GOOD
	                                                                       : SIDE_BAD;
}
