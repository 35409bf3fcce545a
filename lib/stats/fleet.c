#include "stats/fleet.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/evidence.h"
#include "stats/poison.h"

/* The chances below which a streak is a server's fault, and a slot's failures are its own. */
#define STREAK_CHANCE 0.002
#define ODD_CHANCE 0.01

struct launch_state {
	int64_t last_pass; /* when the latest of its later passes ended */
	bool has_separate, has_spell;
	int64_t streak;
};

/* Other trials than the search's own may each have had another version or scenario. */
static bool is_comparable(const struct fleet_trial *trial)
{
	return (trial->state == FLEET_PASSED || trial->state == FLEET_FAILED) &&
	       trial->config != FLEET_OTHER;
}

/* Launches are numbered from 0, and a stored number may be anything. */
static size_t launch_index(const struct fleet_trial *trial, size_t launches)
{
	return (size_t)trial->launch % launches;
}

static size_t count_launches(const struct fleet_view *view)
{
	enum { MOST_LAUNCHES = 1 << 16 };
	int64_t last = 0;

	for (size_t i = 0; i < view->count; i++)
		last = MAX(last, view->trials[i].launch);
	return (size_t)MIN(last + 1, MOST_LAUNCHES);
}

enum fleet_weight *fleet_weigh(const struct fleet_view *view)
{
	size_t count = count_launches(view);
	struct launch_state *launches = xcalloc(count, sizeof(*launches));
	enum fleet_weight *weights = xcalloc(view->count, sizeof(*weights));

	for (size_t i = view->count; i-- > 0;) {
		const struct fleet_trial *trial = &view->trials[i];
		struct launch_state *launch = &launches[launch_index(trial, count)];

		if (trial->state == FLEET_PASSED) {
			weights[i] = FLEET_PASS;
			launch->last_pass = MAX(launch->last_pass, trial->ended);
		} else if (trial->state == FLEET_FAILED) {
			weights[i] =
				launch->last_pass > trial->ended ? FLEET_SEPARATE : FLEET_REPEAT;
			launch->has_separate |= weights[i] == FLEET_SEPARATE;
		}
	}
	for (size_t i = 0; i < view->count; i++) {
		struct launch_state *launch = &launches[launch_index(&view->trials[i], count)];

		if (weights[i] != FLEET_REPEAT || launch->has_spell)
			continue;
		launch->has_spell = true;
		/* With several streams, a failure that is counted already may have begun it. */
		if (view->streams == 1 || !launch->has_separate)
			weights[i] = FLEET_SPELL;
	}
	free(launches);
	return weights;
}

int64_t fleet_streak(const struct fleet_view *view, int64_t launch)
{
	int64_t last_pass = 0, streak = 0;

	for (size_t i = view->count; i-- > 0;) {
		const struct fleet_trial *trial = &view->trials[i];

		if (trial->launch == launch && trial->state == FLEET_PASSED)
			last_pass = MAX(last_pass, trial->ended);
		streak += trial->launch == launch && trial->state == FLEET_FAILED &&
		          trial->ended > last_pass;
	}
	return streak;
}

/* Only this slot's own trials, since another machine may have another rate. */
static struct tally separate_tally(const struct fleet_view *view, const enum fleet_weight *weights,
                                   const struct fleet_trial *like, int64_t *recoveries)
{
	struct tally tally = { 0 };

	*recoveries = 0;
	for (size_t i = 0; i < view->count; i++) {
		if (view->trials[i].config != like->config || view->trials[i].slot != like->slot ||
		    weights[i] == FLEET_NOTHING || weights[i] == FLEET_REPEAT)
			continue;
		tally.trials++;
		tally.failed += weights[i] != FLEET_PASS;
		*recoveries += weights[i] == FLEET_SEPARATE;
	}
	return tally;
}

bool fleet_stays_bad(const struct fleet_view *view)
{
	size_t count = count_launches(view);
	struct launch_state *launches = xcalloc(count, sizeof(*launches));
	enum fleet_weight *weights = fleet_weigh(view);
	double chance = 1;

	for (size_t i = 0; i < view->count; i++) {
		if (weights[i] != FLEET_REPEAT || !is_comparable(&view->trials[i]))
			continue;

		int64_t streak = ++launches[launch_index(&view->trials[i], count)].streak;
		/* Failures end sooner than passes, so each further stream adds to a streak. */
		int64_t repeats = streak - (view->streams - 1);

		if (repeats < POISON_STREAK - 1)
			continue;

		int64_t recoveries;
		struct tally seen = separate_tally(view, weights, &view->trials[i], &recoveries);
		double rate = tally_rate(seen);

		/* A configuration that has never passed may simply fail every trial. */
		if (seen.failed == seen.trials)
			continue;
		/* Each failure that it recovered from was another chance of such a streak. */
		chance *= repeats == POISON_STREAK - 1
		                  ? pow(rate, (double)repeats) * (double)(recoveries + 1)
		                  : rate;
	}
	free(weights);
	free(launches);
	return chance < STREAK_CHANCE;
}

struct tally fleet_tally(const struct fleet_view *view, uint32_t config, int slot)
{
	struct tally tally = { 0 };

	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++) {
		if (t->config != config || !is_comparable(t) || (slot >= 0 && t->slot != slot))
			continue;
		tally.trials++;
		tally.failed += t->state == FLEET_FAILED;
	}
	return tally;
}

static bool is_first_on_its_slot(const struct fleet_view *view, const struct fleet_trial *trial)
{
	for (const struct fleet_trial *t = view->trials; t < trial; t++)
		if (is_comparable(t) && t->config == trial->config && t->slot == trial->slot)
			return false;
	return is_comparable(trial);
}

void fleet_compare(const struct fleet_view *view, int slot, struct tally *own, struct tally *others)
{
	*own = *others = (struct tally){ 0 };
	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++) {
		if (t->slot != slot || !is_first_on_its_slot(view, t))
			continue;

		struct tally here = fleet_tally(view, t->config, slot);
		struct tally all = fleet_tally(view, t->config, -1);

		if (here.trials == all.trials)
			continue;
		own->trials += here.trials;
		own->failed += here.failed;
		others->trials += all.trials - here.trials;
		others->failed += all.failed - here.failed;
	}
}

/*
 * The exact chance of so many failures on this slot, if each configuration's failures fell on its
 * trials at random: the tail of a sum of hypergeometric counts.
 */
static double chance_of_failures(const struct fleet_view *view, int slot)
{
	double *sums = xcalloc(view->count + 1, sizeof(*sums)), chance = 0;
	int64_t most = 0, seen = 0;

	sums[0] = 1;
	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++) {
		if (t->slot != slot || !is_first_on_its_slot(view, t))
			continue;

		struct tally here = fleet_tally(view, t->config, slot);
		struct tally all = fleet_tally(view, t->config, -1);
		int64_t top = MIN(here.trials, all.failed);
		double *each = xcalloc((size_t)top + 1, sizeof(*each));

		for (int64_t f = 0; f <= top; f++)
			each[f] = fisher_term(f, here.trials, all.failed - f,
			                      all.trials - here.trials);
		most += top;
		seen += here.failed;
		for (int64_t sum = most; sum >= 0; sum--) {
			sums[sum] *= each[0];
			for (int64_t f = 1; f <= MIN(top, sum); f++)
				sums[sum] += sums[sum - f] * each[f];
		}
		free(each);
	}
	for (int64_t sum = seen; sum <= most; sum++)
		chance += sums[sum];
	free(sums);
	return chance;
}

int fleet_odd_slot(const struct fleet_view *view)
{
	double least = ODD_CHANCE / view->slot_count;
	int odd = -1;

	for (int slot = 0; slot < view->slot_count && view->slot_count > 1; slot++) {
		double chance = chance_of_failures(view, slot);

		odd = chance < least ? slot : odd;
		least = MIN(least, chance);
	}
	return odd;
}
