/* Which version each slot should play, for the task that the agenda has set. */
#include "stats/boundary.h"

#include <math.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"
#include "stats/poison.h"

/* A first block at an end has this many trials, plus so many starts' worth. */
#define END_TRIALS 4
#define END_STARTS 2

/* A version is not worth loading once its side is known but for this chance. */
#define SETTLED 0.02

/* The chance of being odd at which a slot is sent back to the ends. */
#define DOUBTFUL 0.3

/* The versions to choose from are those that cut the posterior into so many parts. */
enum { PARTS = 12 };

/* The failures in a row that end a launch, if its version has never passed, and at most. */
enum { FIRST_STREAK = 4, LONGEST_STREAK = 24 };

static bool has_version(const struct agenda *a, int slot, int version)
{
	return a->ledger.view->slots[slot].config == (uint32_t)version;
}

/* Has the slot a launch, up or loading, that has had no trial? */
static bool is_unused(const struct fleet_view *view, int slot)
{
	for (size_t i = view->count; i-- > 0;)
		if (view->trials[i].state != FLEET_LOST && view->trials[i].slot == slot)
			return view->trials[i].launch != view->slots[slot].launch;
	return true;
}

/* Has its launch failed so often in a row that a pass is not worth waiting for? */
static bool is_stuck(const struct agenda *a, int slot)
{
	const struct ledger *l = &a->ledger;
	const struct fleet_slot *state = &l->view->slots[slot];
	int64_t streak = fleet_streak(l->view, state->launch);
	int version = (int)state->config;

	if (!streak || (a->task == TASK_PROVE && a->score.standings[slot].is_certain &&
	                version == a->claim.versions[SIDE_BAD]))
		return false;
	if (l->stays_bad)
		return true;
	streak -= l->view->streams - 1;
	if (!ledger_has_passed(l, version))
		return streak >= FIRST_STREAK;

	double rate = tally_rate(ledger_tally(l, version, slot));

	return streak >= LONGEST_STREAK ||
	       (streak >= POISON_STREAK && pow(rate, (double)streak) < 0.01);
}

/* Blocks grow, so that ends which are slow to tell apart cost few starts. */
static bool has_had_its_turn(const struct agenda *a, int end, int other, int slot)
{
	const struct ledger *l = &a->ledger;
	struct tally here = ledger_tally(l, end, -1), there = ledger_tally(l, other, -1);
	double own = (double)ledger_tally(l, end, slot).trials;
	double others = (double)ledger_tally(l, other, slot).trials;

	if (a->task == TASK_ENDS && is_clean_enough(here) != is_clean_enough(there) &&
	    !(here.failed && there.failed))
		return is_clean_enough(here);
	if (here.failed && !there.failed && own > others && !others_on(l->view, other, slot))
		return true;
	return own >= 2 * others + END_TRIALS + END_STARTS * start_in_trials(l->view);
}

static int choose_end(const struct agenda *a, int slot)
{
	const struct ledger *l = &a->ledger;
	int end = has_version(a, slot, l->first) ? l->first : l->last;
	int other = end == l->first ? l->last : l->first;
	int64_t lead = ledger_tally(l, end, slot).trials - ledger_tally(l, other, slot).trials;

	if (!has_version(a, slot, end)) {
		lead = lead ? lead
		            : others_on(l->view, end, slot) - others_on(l->view, other, slot);
		return lead > 0 ? other : end;
	}
	if (is_unused(l->view, slot))
		return end;
	/* If it needs a start anyway, that may as well be of the end that is behind. */
	return has_had_its_turn(a, end, other, slot) || (lead > 0 && is_stuck(a, slot)) ? other
	                                                                                : end;
}

static double entropy(double chance)
{
	return chance > 0 && chance < 1 ? -chance * log(chance) - (1 - chance) * log(1 - chance)
	                                : 0;
}

/* What the best block of trials tells for its time, if it ends at its first failure. */
static double information_rate(struct prospect v, double start)
{
	double bad_passes = 1 - v.bad_rate, good_passes = 1 - v.good_rate, best = 0;

	for (;;) {
		double told = entropy(v.bad * bad_passes + (1 - v.bad) * good_passes) -
		              v.bad * entropy(bad_passes) - (1 - v.bad) * entropy(good_passes);
		double trials = v.bad * (1 - bad_passes) / v.bad_rate +
		                (1 - v.bad) * (1 - good_passes) / v.good_rate;

		if (!(told / (start + trials) > best))
			return best;
		best = told / (start + trials);
		/* Twice as many. */
		bad_passes *= bad_passes;
		good_passes *= good_passes;
	}
}

/* Each other slot counts by how much its version's side would tell about this one's. */
static double crowd(const struct agenda *a, double bad, int slot)
{
	const struct ledger *l = &a->ledger;
	double sum = 1;

	for (int other = 0; other < l->view->slot_count; other++) {
		const struct fleet_slot *state = &l->view->slots[other];

		if (other == slot || state->is_retired || l->is_odd[other] ||
		    !ledger_is_usable(l, state->config))
			continue;

		double theirs = belief_prospect(&a->belief, (int)state->config).bad;
		double low = fmin(bad, theirs), high = fmax(bad, theirs);

		sum += low > 0 && high < 1 ? low * (1 - high) / (high * (1 - low)) : 0;
	}
	return sum;
}

static double promise(const struct agenda *a, int version, int slot, bool needs_start)
{
	const struct fleet_view *view = a->ledger.view;
	struct prospect prospect = belief_prospect(&a->belief, version);
	/* The streams fall idle one by one before a start. */
	double start = start_in_trials(view) + (double)(view->streams - 1) / 2;

	return information_rate(prospect, needs_start ? start : 0) / crowd(a, prospect.bad, slot);
}

static int choose_inner(const struct agenda *a, int slot)
{
	const struct ledger *l = &a->ledger;
	uint32_t served = l->view->slots[slot].config;
	int best = l->last, previous = -1;
	double most = -1;

	if (ledger_is_usable(l, served)) {
		double bad = belief_prospect(&a->belief, (int)served).bad;

		if (is_unused(l->view, slot) && bad > SETTLED && bad < 1 - SETTLED)
			return (int)served;
		best = (int)served;
		most = promise(a, best, slot, l->view->slots[slot].is_loading || is_stuck(a, slot));
	}
	for (int part = 1; part < PARTS; part++) {
		int cut = belief_quantile(&a->belief, (double)part / PARTS);
		int sides[] = { ledger_usable_from(l, cut, -1), ledger_usable_from(l, cut + 1, 1) };

		for (size_t i = 0; i < ARRAY_LEN(sides) && cut != previous; i++) {
			double score = promise(a, sides[i], slot, true);

			best = score > most ? sides[i] : best;
			most = fmax(most, score);
		}
		previous = cut;
	}
	return best;
}

static int choose_to_narrow(struct agenda *a, int slot)
{
	const struct ledger *l = &a->ledger;

	/* Only the ends, whose sides are known, can tell a bad node from bad versions. */
	if (a->belief.odd[slot] > DOUBTFUL)
		return choose_end(a, slot);
	/* Its trials tell nothing if it is odd, so it chooses as if it were not. */
	if (a->belief.odd[slot] > 0) {
		belief_release(&a->belief);
		belief_form(&a->belief, l->tried, l->tried_count, l->view->slot_count, slot);
	}
	return choose_inner(a, slot);
}

static int choose_check(const struct agenda *a, int slot)
{
	const struct fleet_view *view = a->ledger.view;
	int best = a->checks[0];

	for (int i = 0; i < a->check_count; i++) {
		if (has_version(a, slot, a->checks[i]))
			return a->checks[i];
		if (others_on(view, a->checks[i], slot) < others_on(view, best, slot))
			best = a->checks[i];
	}
	return best;
}

static int choose_side(const struct agenda *a, int slot)
{
	for (enum side side = SIDE_BAD; side < SIDES; side++)
		if (has_version(a, slot, a->claim.versions[side]) &&
		    is_unused(a->ledger.view, slot))
			return a->claim.versions[side];
	return a->claim.versions[score_next_side(&a->score, &a->ledger, &a->claim, slot)];
}

static int choose_version(struct agenda *a, int slot)
{
	switch (a->task) {
	case TASK_ENDS:
		return choose_end(a, slot);
	case TASK_NARROW:
		return choose_to_narrow(a, slot);
	case TASK_PROVE:
		return choose_side(a, slot);
	default:
		return choose_check(a, slot);
	}
}

/* Only loads are ever cancelled, since a lost trial weakens a proof. */
static struct fleet_order order_slot(struct agenda *a, int slot)
{
	const struct fleet_view *view = a->ledger.view;
	const struct fleet_slot *state = &view->slots[slot];

	if (state->is_retired || a->ledger.is_odd[slot])
		return (struct fleet_order){ (uint32_t)a->ledger.last };

	int version = choose_version(a, slot);
	bool stays = has_version(a, slot, version);

	return (struct fleet_order){ (uint32_t)version, view->streams,
		                     .fresh = stays && is_stuck(a, slot),
		                     .cancels = !stays && state->is_loading };
}

bool boundary_review(struct boundary_search *s, const struct fleet_view *view)
{
	struct agenda a;

	agenda_make(&a, s, view);

	bool is_due = a.task == TASK_PROVE && a.lacks_proof;

	if (is_due)
		*PUSH(s->proofs, s->proof_count) =
			(struct boundary_proof){ a.claim.versions[SIDE_BAD],
			                         a.claim.versions[SIDE_GOOD],
			                         (int64_t)view->count };
	agenda_release(&a);
	return is_due;
}

bool boundary_order(const struct boundary_search *s, const struct fleet_view *view, int slot,
                    struct fleet_order *order)
{
	struct agenda a;

	agenda_make(&a, s, view);

	bool goes_on = a.task != TASK_NONE;

	if (goes_on)
		*order = order_slot(&a, slot);
	agenda_release(&a);
	return goes_on;
}

void boundary_status(const struct boundary_search *s, const struct fleet_view *view,
                     struct boundary_status *status)
{
	struct agenda a;

	agenda_make(&a, s, view);
	*status = a.status;
	agenda_release(&a);
}
