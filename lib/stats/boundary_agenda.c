#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"
#include "stats/interval.h"

/* Each pair is the chance at which a step begins, and the chance below which it is left again. */
#define NARROW_AT 0.9
#define NARROW_UNTIL 0.5
#define PROVE_AT 0.8
#define PROVE_UNTIL 0.3
#define ALIKE_AT 0.95
#define ALIKE_UNTIL 0.5

#define ODD_AT 0.9
#define GOOD_END_TRIALS 8

/* A proof stops on a run of luck, so its bad side is taken to have this share of its rate. */
#define UNFLATTERED 0.75

/* The log odds that a version is unlike its neighbours, below which it needs no more trials. */
#define PROBE_CLEARED (-3.0) /* between ends that are alike */
#define SPOT_CLEARED (-2.0)  /* picked for a check after a proof */
#define END_CLEARED (-1.0)
#define OTHER_CLEARED 1.5

/* At these it is put to a proof, which goes on while they are above 0. */
#define ACCUSED 4.0

/* What is looked for between clean ends, and between failing ones as a share of their rate. */
#define PROBE_RATE 0.15
#define PROBE_SHARE 0.1

/* A history that fits no answer must still end. */
enum { MOST_PROOFS = 32, MOST_TRIALS = 5000, MOST_TRIALS_A_STREAM = 50, MOST_CHECK_TRIALS = 100 };

/* The stored proofs, and what has become of them. */
struct docket {
	const struct boundary_proof *proofs;
	int count;
	enum { PROOF_VOID, PROOF_OPEN, PROOF_PROVED } states[MOST_PROOFS];
};

/* A version that should fail at one rate, and would show a second change if it had the other. */
struct check {
	int version;
	double expected, contrary;
	double cleared; /* the log odds below which it needs no more trials */
	int peers[2];   /* that it must be proved unlike */
};

bool is_clean_enough(struct tally tally)
{
	if (tally.failed > 1)
		return wilson_interval(tally.failed, tally.trials).high < 0.05;
	return tally.trials >= (tally.failed ? SEARCH_STRAY_TRIALS : SEARCH_CLEAN_TRIALS);
}

static double rate_of(struct tally tally)
{
	return ((double)tally.failed + 0.5) / ((double)tally.trials + 1);
}

static double version_rate(const struct ledger *l, int version)
{
	return rate_of(ledger_tally(l, version, -1));
}

static int unfinished_before(const struct docket *d, int index)
{
	int count = 0;

	for (int i = 0; i < index; i++)
		count += d->states[i] != PROOF_PROVED;
	return count;
}

static void read_docket(struct docket *d, const struct ledger *l)
{
	*d = (struct docket){ l->search->proofs, (int)MIN(l->search->proof_count, MOST_PROOFS) };
	for (int i = 0; i < d->count; i++) {
		const struct boundary_proof *proof = &d->proofs[i];
		struct score score;

		if (!ledger_is_usable(l, proof->bad) || !ledger_is_usable(l, proof->good) ||
		    proof->bad == proof->good || proof->from < 0 ||
		    proof->from > (int64_t)l->view->count)
			continue;
		score_proof(&score, l, proof, unfinished_before(d, i));
		d->states[i] = score.is_proved ? PROOF_PROVED : PROOF_OPEN;
	}
}

static int find_proof(const struct docket *d, const struct claim *claim)
{
	for (int i = 0; i < d->count; i++)
		if (d->states[i] != PROOF_VOID && d->proofs[i].bad == claim->versions[SIDE_BAD] &&
		    d->proofs[i].good == claim->versions[SIDE_GOOD])
			return i;
	return -1;
}

static int earlier_side(const struct boundary_proof *proof)
{
	return (int)MIN(proof->bad, proof->good);
}

static int later_side(const struct boundary_proof *proof)
{
	return (int)MAX(proof->bad, proof->good);
}

static bool is_of_neighbours(const struct ledger *l, const struct boundary_proof *proof)
{
	return ledger_usable_from(l, earlier_side(proof) + 1, 1) == later_side(proof);
}

/* A proof that was left goes on where it was, so coming back to it takes no new risk. */
static void prove(struct agenda *a, const struct docket *d, struct claim claim)
{
	int index = find_proof(d, &claim);
	struct boundary_proof new_proof = { claim.versions[SIDE_BAD], claim.versions[SIDE_GOOD],
		                            (int64_t)a->ledger.view->count };

	a->task = TASK_PROVE;
	a->claim = claim;
	a->lacks_proof = index < 0;
	score_proof(&a->score, &a->ledger, index < 0 ? &new_proof : &d->proofs[index],
	            unfinished_before(d, index < 0 ? d->count : index));
}

static double log_odds_contrary(const struct check *c, struct tally tally)
{
	return (double)tally.failed * log(c->contrary / c->expected) +
	       (double)(tally.trials - tally.failed) * log((1 - c->contrary) / (1 - c->expected));
}

/* True if it has put the version to a proof. */
static bool accuse(struct agenda *a, const struct docket *d, const struct check *c, double log_odds)
{
	enum side side = c->contrary > c->expected ? SIDE_BAD : SIDE_GOOD;
	bool is_accused = log_odds >= ACCUSED;

	for (size_t i = 0; i < ARRAY_LEN(c->peers) && log_odds > 0; i++) {
		struct claim claim;

		claim.versions[side] = c->version;
		claim.versions[!side] = c->peers[i];
		claim.rates[side] = version_rate(&a->ledger, c->version);
		claim.rates[!side] = c->expected;
		claim.rates[SIDE_GOOD] /= 2; /* it has seldom failed at all */

		int index = find_proof(d, &claim);

		is_accused |= index >= 0;
		if (is_accused && (index < 0 || d->states[index] == PROOF_OPEN)) {
			prove(a, d, claim);
			return true;
		}
	}
	return false;
}

static void check_version(struct agenda *a, const struct docket *d, const struct check *c)
{
	struct tally tally = ledger_tally(&a->ledger, c->version, -1);
	double log_odds = log_odds_contrary(c, tally);

	if (a->task == TASK_PROVE || accuse(a, d, c, log_odds))
		return;
	if (log_odds > c->cleared && tally.trials < MOST_CHECK_TRIALS &&
	    a->check_count < MOST_CHECKS) {
		a->task = TASK_CHECK;
		a->checks[a->check_count++] = c->version;
	}
}

/* The middle of the longest run of usable versions between these two that is untried; or -1. */
static int middle_of_untried(const struct ledger *l, const bool *is_tried, int low, int high)
{
	int longest = 0, length = 0, middle = -1;

	for (int version = low + 1; version < high; version++) {
		length = is_tried[version] ? 0 : length + ledger_is_usable(l, version);
		middle = length > longest ? version : middle;
		longest = MAX(longest, length);
	}
	for (int i = 0; i < longest / 2; i++)
		middle = ledger_usable_from(l, middle - 1, -1);
	return middle;
}

/* Only the trials before the proof pick them, or each check would call for another. */
static void pick_spots(const struct ledger *l, const struct boundary_proof *proof, int spots[2])
{
	bool *is_tried = xcalloc((size_t)l->search->count, sizeof(*is_tried));

	for (int64_t i = 0; i < proof->from; i++)
		if (l->weights[i] != FLEET_NOTHING &&
		    ledger_is_usable(l, l->view->trials[i].config))
			is_tried[l->view->trials[i].config] = true;
	spots[0] = middle_of_untried(l, is_tried, l->first, earlier_side(proof));
	spots[1] = middle_of_untried(l, is_tried, later_side(proof), l->last);
	free(is_tried);
}

static void check_beside(struct agenda *a, const struct docket *d,
                         const struct boundary_proof *proof, int version, double cleared)
{
	int low = earlier_side(proof), high = later_side(proof);
	int near = version <= low ? low : high;
	double bad_rate = version_rate(&a->ledger, (int)proof->bad) * UNFLATTERED;
	double good_rate = version_rate(&a->ledger, (int)proof->good);
	struct check c = { version,
		           near == proof->bad ? bad_rate : good_rate,
		           near == proof->bad ? good_rate : bad_rate,
		           cleared,
		           { near, near } };

	if (version != near && bad_rate > good_rate)
		check_version(a, d, &c);
}

static void seek_second_change(struct agenda *a, const struct docket *d,
                               const struct boundary_proof *proof)
{
	const struct ledger *l = &a->ledger;
	int spots[2];

	pick_spots(l, proof, spots);
	for (size_t i = 0; i < ARRAY_LEN(spots); i++)
		if (spots[i] >= 0)
			check_beside(a, d, proof, spots[i], SPOT_CLEARED);
	for (int i = 0; i < l->tried_count; i++) {
		int version = l->tried[i].version;
		bool is_end = version == l->first || version == l->last;

		if (version != spots[0] && version != spots[1])
			check_beside(a, d, proof, version, is_end ? END_CLEARED : OTHER_CLEARED);
	}
}

static bool are_ends_clean(const struct ledger *l)
{
	return is_clean_enough(ledger_tally(l, l->first, -1)) &&
	       is_clean_enough(ledger_tally(l, l->last, -1));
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

	if (!first.failed || !last.failed)
		return are_ends_clean(l) && first.failed + last.failed <= 1;

	struct tried_version ends[] = { l->tried[0], l->tried[l->tried_count - 1] };

	belief_form(&belief, ends, ARRAY_LEN(ends), l->view->slot_count);
	belief_release(&belief);
	return belief.flat >= (has_probed(l, d) ? ALIKE_UNTIL : ALIKE_AT);
}

static void probe_between_ends(struct agenda *a, const struct docket *d)
{
	static const int quarters[] = { 2, 1, 3 };
	const struct ledger *l = &a->ledger;
	struct tally first = ledger_tally(l, l->first, -1), last = ledger_tally(l, l->last, -1);
	double rate =
		rate_of((struct tally){ first.failed + last.failed, first.trials + last.trials });
	struct check c = { .expected = rate,
		           .contrary = are_ends_clean(l) ? PROBE_RATE : rate * PROBE_SHARE,
		           .cleared = PROBE_CLEARED,
		           .peers = { l->first, l->last } };
	int inner = 0;

	for (int version = l->first + 1; version < l->last; version++)
		inner += ledger_is_usable(l, version);
	for (size_t i = 0; i < ARRAY_LEN(quarters) && inner; i++) {
		c.version = l->first;
		for (int steps = inner * quarters[i] / 4; steps >= 0; steps--)
			c.version = ledger_usable_from(l, c.version + 1, 1);
		check_version(a, d, &c);
	}
	if (a->task == TASK_NONE)
		a->status.phase = are_ends_clean(l) ? BOUNDARY_NOT_REPRODUCED : BOUNDARY_ENDS_ALIKE;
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

	prove(a, d,
	      (struct claim){
		      { bad, good },
		      { belief_prospect(b, bad).bad_rate, belief_prospect(b, good).good_rate } });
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
		score_proof(&score, &a->ledger, proof, unfinished_before(d, i));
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

/* Two proofs in opposite directions, of which one begins where the other ends. */
static bool find_turn(const struct docket *d, int turn[3])
{
	for (int i = 0; i < d->count; i++) {
		for (int k = 0; k < d->count; k++) {
			const struct boundary_proof *a = &d->proofs[i], *b = &d->proofs[k];

			if (d->states[i] != PROOF_PROVED || d->states[k] != PROOF_PROVED ||
			    later_side(a) != earlier_side(b) ||
			    (a->bad != b->bad && a->good != b->good))
				continue;
			turn[0] = earlier_side(a);
			turn[1] = later_side(a);
			turn[2] = later_side(b);
			return true;
		}
	}
	return false;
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

	if (find_turn(d, a->status.turn)) {
		a->status.phase = BOUNDARY_BOTH_WAYS;
	} else if (boundary) {
		if (!a->ledger.search->stops_at_first)
			seek_second_change(a, d, boundary);
		a->status.phase = a->task == TASK_NONE ? BOUNDARY_FOUND : BOUNDARY_CHECKING;
	} else if (are_ends_alike(&a->ledger, d)) {
		probe_between_ends(a, d);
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
	belief_form(&a->belief, l->tried, l->tried_count, view->slot_count);
	a->status.is_broken = a->belief.is_broken;
	find_odd_slots(l, &a->belief);
	read_docket(&docket, l);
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
