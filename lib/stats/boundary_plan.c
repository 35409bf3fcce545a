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

static double version_rate(const struct history *h, int version)
{
	return rate_of(history_tally(h, version, -1));
}

static int unfinished_before(const struct docket *d, int index)
{
	int count = 0;

	for (int i = 0; i < index; i++)
		count += d->states[i] != PROOF_PROVED;
	return count;
}

static void read_docket(struct docket *d, const struct history *h)
{
	*d = (struct docket){ h->search->proofs, (int)MIN(h->search->proof_count, MOST_PROOFS) };
	for (int i = 0; i < d->count; i++) {
		const struct boundary_proof *proof = &d->proofs[i];
		struct score score;

		if (!history_is_usable(h, proof->bad) || !history_is_usable(h, proof->good) ||
		    proof->bad == proof->good || proof->from < 0 ||
		    proof->from > (int64_t)h->view->count)
			continue;
		score_proof(&score, h, proof, unfinished_before(d, i));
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

static bool is_of_neighbours(const struct history *h, const struct boundary_proof *proof)
{
	return history_usable_from(h, earlier_side(proof) + 1, 1) == later_side(proof);
}

/* A proof that was left goes on where it was, so coming back to it takes no new risk. */
static void prove(struct plan *p, const struct docket *d, struct claim claim)
{
	int index = find_proof(d, &claim);
	struct boundary_proof new_proof = { claim.versions[SIDE_BAD], claim.versions[SIDE_GOOD],
		                            (int64_t)p->history.view->count };

	p->task = TASK_PROVE;
	p->claim = claim;
	p->lacks_proof = index < 0;
	score_proof(&p->score, &p->history, index < 0 ? &new_proof : &d->proofs[index],
	            unfinished_before(d, index < 0 ? d->count : index));
}

static double log_odds_contrary(const struct check *c, struct tally tally)
{
	return (double)tally.failed * log(c->contrary / c->expected) +
	       (double)(tally.trials - tally.failed) * log((1 - c->contrary) / (1 - c->expected));
}

/* True if it has put the version to a proof. */
static bool accuse(struct plan *p, const struct docket *d, const struct check *c, double log_odds)
{
	enum side side = c->contrary > c->expected ? SIDE_BAD : SIDE_GOOD;
	bool is_accused = log_odds >= ACCUSED;

	for (size_t i = 0; i < ARRAY_LEN(c->peers) && log_odds > 0; i++) {
		struct claim claim;

		claim.versions[side] = c->version;
		claim.versions[!side] = c->peers[i];
		claim.rates[side] = version_rate(&p->history, c->version);
		claim.rates[!side] = c->expected;
		claim.rates[SIDE_GOOD] /= 2; /* it has seldom failed at all */

		int index = find_proof(d, &claim);

		is_accused |= index >= 0;
		if (is_accused && (index < 0 || d->states[index] == PROOF_OPEN)) {
			prove(p, d, claim);
			return true;
		}
	}
	return false;
}

static void check_version(struct plan *p, const struct docket *d, const struct check *c)
{
	struct tally tally = history_tally(&p->history, c->version, -1);
	double log_odds = log_odds_contrary(c, tally);

	if (p->task == TASK_PROVE || accuse(p, d, c, log_odds))
		return;
	if (log_odds > c->cleared && tally.trials < MOST_CHECK_TRIALS &&
	    p->check_count < MOST_CHECKS) {
		p->task = TASK_CHECK;
		p->checks[p->check_count++] = c->version;
	}
}

/* The middle of the longest run of usable versions between these two that is untried; or -1. */
static int middle_of_untried(const struct history *h, const bool *is_tried, int low, int high)
{
	int longest = 0, length = 0, middle = -1;

	for (int version = low + 1; version < high; version++) {
		length = is_tried[version] ? 0 : length + history_is_usable(h, version);
		middle = length > longest ? version : middle;
		longest = MAX(longest, length);
	}
	for (int i = 0; i < longest / 2; i++)
		middle = history_usable_from(h, middle - 1, -1);
	return middle;
}

/* Only the trials before the proof pick them, or each check would call for another. */
static void pick_spots(const struct history *h, const struct boundary_proof *proof, int spots[2])
{
	bool *is_tried = xcalloc((size_t)h->search->count, sizeof(*is_tried));

	for (int64_t i = 0; i < proof->from; i++)
		if (h->weights[i] != FLEET_NOTHING &&
		    history_is_usable(h, h->view->trials[i].config))
			is_tried[h->view->trials[i].config] = true;
	spots[0] = middle_of_untried(h, is_tried, h->first, earlier_side(proof));
	spots[1] = middle_of_untried(h, is_tried, later_side(proof), h->last);
	free(is_tried);
}

static void check_beside(struct plan *p, const struct docket *d, const struct boundary_proof *proof,
                         int version, double cleared)
{
	int low = earlier_side(proof), high = later_side(proof);
	int near = version <= low ? low : high;
	double bad_rate = version_rate(&p->history, (int)proof->bad) * UNFLATTERED;
	double good_rate = version_rate(&p->history, (int)proof->good);
	struct check c = { version,
		           near == proof->bad ? bad_rate : good_rate,
		           near == proof->bad ? good_rate : bad_rate,
		           cleared,
		           { near, near } };

	if (version != near && bad_rate > good_rate)
		check_version(p, d, &c);
}

static void seek_second_change(struct plan *p, const struct docket *d,
                               const struct boundary_proof *proof)
{
	const struct history *h = &p->history;
	int spots[2];

	pick_spots(h, proof, spots);
	for (size_t i = 0; i < ARRAY_LEN(spots); i++)
		if (spots[i] >= 0)
			check_beside(p, d, proof, spots[i], SPOT_CLEARED);
	for (int i = 0; i < h->tried_count; i++) {
		int version = h->tried[i].version;
		bool is_end = version == h->first || version == h->last;

		if (version != spots[0] && version != spots[1])
			check_beside(p, d, proof, version, is_end ? END_CLEARED : OTHER_CLEARED);
	}
}

static bool are_ends_clean(const struct history *h)
{
	return is_clean_enough(history_tally(h, h->first, -1)) &&
	       is_clean_enough(history_tally(h, h->last, -1));
}

/* Has a version been proved unlike an end? */
static bool has_probed(const struct history *h, const struct docket *d)
{
	for (int i = 0; i < d->count; i++)
		if (d->states[i] == PROOF_PROVED && (earlier_side(&d->proofs[i]) == h->first ||
		                                     later_side(&d->proofs[i]) == h->last))
			return true;
	return false;
}

/* Only their own trials count, since a version between them may be unlike both. */
static bool are_ends_alike(const struct history *h, const struct docket *d)
{
	struct tally first = history_tally(h, h->first, -1), last = history_tally(h, h->last, -1);
	struct belief belief;

	if (!first.failed || !last.failed)
		return are_ends_clean(h) && first.failed + last.failed <= 1;

	struct tried_version ends[] = { h->tried[0], h->tried[h->tried_count - 1] };

	belief_form(&belief, ends, ARRAY_LEN(ends), h->view->slot_count);
	belief_release(&belief);
	return belief.flat >= (has_probed(h, d) ? ALIKE_UNTIL : ALIKE_AT);
}

static void probe_between_ends(struct plan *p, const struct docket *d)
{
	static const int quarters[] = { 2, 1, 3 };
	const struct history *h = &p->history;
	struct tally first = history_tally(h, h->first, -1), last = history_tally(h, h->last, -1);
	double rate =
		rate_of((struct tally){ first.failed + last.failed, first.trials + last.trials });
	struct check c = { .expected = rate,
		           .contrary = are_ends_clean(h) ? PROBE_RATE : rate * PROBE_SHARE,
		           .cleared = PROBE_CLEARED,
		           .peers = { h->first, h->last } };
	int inner = 0;

	for (int version = h->first + 1; version < h->last; version++)
		inner += history_is_usable(h, version);
	for (size_t i = 0; i < ARRAY_LEN(quarters) && inner; i++) {
		c.version = h->first;
		for (int steps = inner * quarters[i] / 4; steps >= 0; steps--)
			c.version = history_usable_from(h, c.version + 1, 1);
		check_version(p, d, &c);
	}
	if (p->task == TASK_NONE)
		p->status.phase = are_ends_clean(h) ? BOUNDARY_NOT_REPRODUCED : BOUNDARY_ENDS_ALIKE;
}

static bool is_ready_to_narrow(const struct plan *p)
{
	const struct history *h = &p->history;

	if (h->tried_count > 2 || h->search->proof_count)
		return p->belief.chance >= NARROW_UNTIL;

	struct tally good = history_tally(h, p->belief.is_broken ? h->first : h->last, -1);

	/* A few more trials of the good end are cheaper now than after another start. */
	return p->belief.chance >= NARROW_AT &&
	       (double)good.trials >= fmin(2 + start_in_trials(h->view), GOOD_END_TRIALS);
}

/* True if the change is likely enough to be just after this version, and is put to a proof. */
static bool propose(struct plan *p, const struct docket *d, int version, double least)
{
	const struct belief *b = &p->belief;
	int low = history_usable_from(&p->history, version, -1);
	int high = history_usable_from(&p->history, version + 1, 1);

	if (belief_before(b, high) - belief_before(b, low) < least)
		return false;

	int bad = b->is_broken ? high : low, good = b->is_broken ? low : high;

	prove(p, d,
	      (struct claim){
		      { bad, good },
		      { belief_prospect(b, bad).bad_rate, belief_prospect(b, good).good_rate } });
	p->status.phase = BOUNDARY_PROVING;
	p->status.bad = p->score.tallies[SIDE_BAD];
	p->status.good = p->score.tallies[SIDE_GOOD];
	return true;
}

static void narrow(struct plan *p, const struct docket *d)
{
	const struct history *h = &p->history;
	const struct belief *b = &p->belief;

	p->status.low = history_usable_from(h, belief_quantile(b, 0.025), -1);
	p->status.high = history_usable_from(h, belief_quantile(b, 0.975) + 1, 1);
	if (propose(p, d, belief_quantile(b, 0.5), PROVE_AT))
		return;
	for (int i = d->count; i-- > 0;) {
		const struct boundary_proof *proof = &d->proofs[i];

		if (d->states[i] == PROOF_OPEN && (proof->bad > proof->good) == b->is_broken &&
		    is_of_neighbours(h, proof) && propose(p, d, earlier_side(proof), PROVE_UNTIL))
			return;
	}
	p->task = TASK_NARROW;
	p->status.phase = BOUNDARY_NARROWING;
}

/* The first boundary that was proved, or NULL. */
static const struct boundary_proof *find_boundary(struct plan *p, const struct docket *d)
{
	for (int i = 0; i < d->count; i++) {
		const struct boundary_proof *proof = &d->proofs[i];
		struct score score;

		if (d->states[i] != PROOF_PROVED || !is_of_neighbours(&p->history, proof))
			continue;
		score_proof(&score, &p->history, proof, unfinished_before(d, i));
		p->status.is_proved = true;
		p->status.low = earlier_side(proof);
		p->status.high = later_side(proof);
		p->status.is_broken = proof->bad > proof->good;
		p->status.bad = score.tallies[SIDE_BAD];
		p->status.good = score.tallies[SIDE_GOOD];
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
static void find_odd_slots(struct history *h, const struct belief *b)
{
	bool has_sound_slot = false;

	for (int slot = 0; slot < h->view->slot_count; slot++) {
		h->is_odd[slot] = b->odd[slot] >= ODD_AT;
		for (int i = 0; i < h->tried_count; i++)
			has_sound_slot |= !h->is_odd[slot] && !h->view->slots[slot].is_retired &&
			                  h->tried[i].by_slot[slot].trials;
	}
	if (!has_sound_slot)
		memset(h->is_odd, 0, sizeof(h->is_odd));
}

static bool can_go_on(const struct plan *p)
{
	const struct fleet_view *view = p->history.view;
	int64_t streams = 0;

	for (int slot = 0; slot < view->slot_count; slot++)
		streams += view->slots[slot].is_retired ? 0 : view->streams;
	return streams && (int64_t)view->count < MOST_TRIALS + MOST_TRIALS_A_STREAM * streams &&
	       !(p->lacks_proof && p->history.search->proof_count >= MOST_PROOFS);
}

static void choose_task(struct plan *p, const struct docket *d)
{
	const struct boundary_proof *boundary = find_boundary(p, d);

	if (find_turn(d, p->status.turn)) {
		p->status.phase = BOUNDARY_BOTH_WAYS;
	} else if (boundary) {
		if (!p->history.search->stops_at_first)
			seek_second_change(p, d, boundary);
		p->status.phase = p->task == TASK_NONE ? BOUNDARY_FOUND : BOUNDARY_CHECKING;
	} else if (are_ends_alike(&p->history, d)) {
		probe_between_ends(p, d);
	} else if (is_ready_to_narrow(p)) {
		narrow(p, d);
	} else {
		p->task = TASK_ENDS;
	}
}

void plan_make(struct plan *p, const struct boundary_search *s, const struct fleet_view *view)
{
	struct history *h = &p->history;
	struct docket docket;

	*p = (struct plan){ 0 };
	history_read(h, s, view);
	p->status =
		(struct boundary_status){ BOUNDARY_AT_ENDS, h->first, h->last,
		                          h->first,         h->last,  .stays_bad = h->stays_bad };
	if (h->first >= h->last || view->slot_count < 1) {
		p->status.phase = BOUNDARY_STUCK;
		return;
	}
	belief_form(&p->belief, h->tried, h->tried_count, view->slot_count);
	p->status.is_broken = p->belief.is_broken;
	find_odd_slots(h, &p->belief);
	read_docket(&docket, h);
	choose_task(p, &docket);
	if (p->task != TASK_NONE && !can_go_on(p)) {
		p->task = TASK_NONE;
		p->status.phase = p->status.is_proved ? BOUNDARY_FOUND : BOUNDARY_STUCK;
	}
}

void plan_free_parts(struct plan *p)
{
	belief_release(&p->belief);
	history_free_parts(&p->history);
}
