/* The steps of the search: which one the log has reached. */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"

/* Each pair is the chance at which a step begins, and the chance below which it is left again. */
#define NARROW_AT 0.9
#define NARROW_UNTIL 0.5
#define PROVE_AT 0.8
#define PROVE_UNTIL 0.3
#define ALIKE_AT 0.98
#define ALIKE_UNTIL 0.5

#define ODD_AT 0.9
#define GOOD_END_TRIALS 8

/* A history that fits no answer must still end. */
enum { MOST_TRIALS = 5000, MOST_TRIALS_A_STREAM = 50 };

/* The last slot that is left must be believed, since no other can bear it out. Otherwise -1. */
static int sole_slot(const struct fleet_view *view)
{
	int sole = -1, live = 0;

	for (int slot = 0; slot < view->slot_count; slot++) {
		sole = view->slots[slot].is_retired ? sole : slot;
		live += !view->slots[slot].is_retired;
	}
	return live == 1 ? sole : -1;
}

static bool is_of_neighbours(const struct ledger *l, const struct boundary_proof *proof)
{
	return ledger_usable_from(l, earlier_side(proof) + 1, 1) == later_side(proof);
}

/* Has a version been proved unlike an end? */
static bool has_probed(const struct ledger *l, const struct docket *d)
{
	for (int i = 0; i < d->count; i++)
		if (d->states[i] == PROOF_PROVED && (earlier_side(&d->proofs[i]) == l->first ||
		                                     later_side(&d->proofs[i]) == l->last))
			return true;
	return false;
}

/* Only their own trials count, since a version between them may be unlike both. */
static bool are_ends_alike(const struct ledger *l, const struct docket *d)
{
	struct tally first = ledger_tally(l, l->first, -1), last = ledger_tally(l, l->last, -1);
	struct belief belief;

	/* Two failures against none may be a rare fault, however many trials they took. */
	if (!first.failed || !last.failed)
		return ledger_has_clean_ends(l) && first.failed + last.failed <= 1;
	if (ledger_has_clean_ends(l))
		return true;

	struct tried_version ends[] = { l->tried[0], l->tried[l->tried_count - 1] };

	belief_form(&belief, ends, ARRAY_LEN(ends), l->view->slot_count, sole_slot(l->view));
	belief_release(&belief);
	return belief.flat >= (has_probed(l, d) ? ALIKE_UNTIL : ALIKE_AT);
}

static bool is_ready_to_narrow(const struct agenda *a)
{
	const struct ledger *l = &a->ledger;

	if (l->tried_count > 2 || l->search->proof_count)
		return a->belief.chance >= NARROW_UNTIL;

	struct tally good = ledger_tally(l, a->belief.is_broken ? l->first : l->last, -1);

	/* A few more trials of the good end are cheaper now than after another start. */
	return a->belief.chance >= NARROW_AT &&
	       (double)good.trials >= fmin(2 + start_in_trials(l->view), GOOD_END_TRIALS);
}

/* True if the change is likely enough to be just after this version, and is put to a proof. */
static bool propose(struct agenda *a, const struct docket *d, int version, double least)
{
	const struct belief *b = &a->belief;
	int low = ledger_usable_from(&a->ledger, version, -1);
	int high = ledger_usable_from(&a->ledger, version + 1, 1);

	if (belief_before(b, high) - belief_before(b, low) < least)
		return false;

	int bad = b->is_broken ? high : low, good = b->is_broken ? low : high;

	agenda_prove(a, d,
	             (struct claim){ { bad, good },
	                             { belief_prospect(b, bad).bad_rate,
	                               belief_prospect(b, good).good_rate } });
	a->status.phase = BOUNDARY_PROVING;
	a->status.bad = a->score.tallies[SIDE_BAD];
	a->status.good = a->score.tallies[SIDE_GOOD];
	return true;
}

static void narrow(struct agenda *a, const struct docket *d)
{
	const struct ledger *l = &a->ledger;
	const struct belief *b = &a->belief;

	a->status.low = ledger_usable_from(l, belief_quantile(b, 0.025), -1);
	a->status.high = ledger_usable_from(l, belief_quantile(b, 0.975) + 1, 1);
	if (propose(a, d, belief_quantile(b, 0.5), PROVE_AT))
		return;
	for (int i = d->count; i-- > 0;) {
		const struct boundary_proof *proof = &d->proofs[i];

		if (d->states[i] == PROOF_OPEN && (proof->bad > proof->good) == b->is_broken &&
		    is_of_neighbours(l, proof) && propose(a, d, earlier_side(proof), PROVE_UNTIL))
			return;
	}
	a->task = TASK_NARROW;
	a->status.phase = BOUNDARY_NARROWING;
}

/* The first boundary that was proved, or NULL. */
static const struct boundary_proof *find_boundary(struct agenda *a, const struct docket *d)
{
	for (int i = 0; i < d->count; i++) {
		const struct boundary_proof *proof = &d->proofs[i];
		struct score score;

		if (d->states[i] != PROOF_PROVED || !is_of_neighbours(&a->ledger, proof))
			continue;
		score_proof(&score, &a->ledger, proof, docket_unfinished(d, i));
		a->status.is_proved = true;
		a->status.low = earlier_side(proof);
		a->status.high = later_side(proof);
		a->status.is_broken = proof->bad > proof->good;
		a->status.bad = score.tallies[SIDE_BAD];
		a->status.good = score.tallies[SIDE_GOOD];
		return proof;
	}
	return NULL;
}

/* A slot is set aside only while another that has been tried can do its work. */
static void find_odd_slots(struct ledger *l, const struct belief *b)
{
	bool has_sound_slot = false;

	for (int slot = 0; slot < l->view->slot_count; slot++) {
		l->is_odd[slot] = b->odd[slot] >= ODD_AT;
		for (int i = 0; i < l->tried_count; i++)
			has_sound_slot |= !l->is_odd[slot] && !l->view->slots[slot].is_retired &&
			                  l->tried[i].by_slot[slot].trials;
	}
	if (!has_sound_slot)
		memset(l->is_odd, 0, sizeof(l->is_odd));
}

static bool can_go_on(const struct agenda *a)
{
	const struct fleet_view *view = a->ledger.view;
	int64_t streams = 0;

	for (int slot = 0; slot < view->slot_count; slot++)
		streams += view->slots[slot].is_retired ? 0 : view->streams;
	return streams && (int64_t)view->count < MOST_TRIALS + MOST_TRIALS_A_STREAM * streams &&
	       !(a->lacks_proof && a->ledger.search->proof_count >= MOST_PROOFS);
}

static void choose_task(struct agenda *a, const struct docket *d)
{
	const struct boundary_proof *boundary = find_boundary(a, d);

	if (docket_find_turn(d, a->status.turn)) {
		a->status.phase = BOUNDARY_BOTH_WAYS;
	} else if (boundary) {
		if (!a->ledger.search->stops_at_first)
			agenda_check_sides(a, d, boundary);
		a->status.phase = a->task == TASK_NONE ? BOUNDARY_FOUND : BOUNDARY_CHECKING;
	} else if (are_ends_alike(&a->ledger, d)) {
		agenda_check_between(a, d);
	} else if (is_ready_to_narrow(a)) {
		narrow(a, d);
	} else {
		a->task = TASK_ENDS;
	}
}

void agenda_make(struct agenda *a, const struct boundary_search *s, const struct fleet_view *view)
{
	struct ledger *l = &a->ledger;
	struct docket docket;

	*a = (struct agenda){ 0 };
	ledger_read(l, s, view);
	a->status =
		(struct boundary_status){ BOUNDARY_AT_ENDS, l->first, l->last,
		                          l->first,         l->last,  .stays_bad = l->stays_bad };
	if (l->first >= l->last || view->slot_count < 1) {
		a->status.phase = BOUNDARY_STUCK;
		return;
	}
	belief_form(&a->belief, l->tried, l->tried_count, view->slot_count, sole_slot(view));
	a->status.is_broken = a->belief.is_broken;
	find_odd_slots(l, &a->belief);
	docket_read(&docket, l);
	choose_task(a, &docket);
	if (a->task != TASK_NONE && !can_go_on(a)) {
		a->task = TASK_NONE;
		a->status.phase = a->status.is_proved ? BOUNDARY_FOUND : BOUNDARY_STUCK;
	}
}

void agenda_release(struct agenda *a)
{
	belief_release(&a->belief);
	ledger_release(&a->ledger);
}
