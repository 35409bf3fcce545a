/*
 * The look for a second change: on each side of a proved one, or between ends that are alike. A
 * version that seems unlike its neighbours is only accused here, and a proof decides.
 */
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"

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

/* A proof stops on a run of luck, so its bad side is taken to have this share of its rate. */
#define UNFLATTERED 0.75

enum { MOST_CHECK_TRIALS = 100 };

/* A version that should fail at one rate, and would show a second change if it had the other. */
struct check {
	int version;
	double expected, contrary;
	double cleared; /* the log odds below which it needs no more trials */
	int peers[2];   /* that it must be proved unlike */
};

static double version_rate(const struct ledger *l, int version)
{
	return tally_rate(ledger_tally(l, version, -1));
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

		int index = docket_find(d, &claim);

		is_accused |= index >= 0;
		if (is_accused && (index < 0 || d->states[index] == PROOF_OPEN)) {
			agenda_prove(a, d, claim);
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

void agenda_check_sides(struct agenda *a, const struct docket *d,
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

void agenda_check_between(struct agenda *a, const struct docket *d)
{
	static const int quarters[] = { 2, 1, 3 };
	const struct ledger *l = &a->ledger;
	struct tally first = ledger_tally(l, l->first, -1), last = ledger_tally(l, l->last, -1);
	double rate = tally_rate(
		(struct tally){ first.failed + last.failed, first.trials + last.trials });
	struct check c = { .expected = rate,
		           .contrary = ledger_has_clean_ends(l) ? PROBE_RATE : rate * PROBE_SHARE,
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
		a->status.phase =
			ledger_has_clean_ends(l) ? BOUNDARY_NOT_REPRODUCED : BOUNDARY_ENDS_ALIKE;
}
