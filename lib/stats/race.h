/*
 * The quick pass on several servers. All of them fill a bank of the user's own failures. Then the
 * flags race, each on other servers, and a flag drops out at its first failure. To win, it must run
 * clean on every server of the bank, for as many trials as that server's share calls for. So no
 * difference between machines can pass for a flag's.
 *
 * A configuration is a flag_set of one flag at most. The chance that an innocent flag wins is at
 * most 4%, as in stats/quick.h, and a fifth of that for each risk taken before. See
 * docs/statistics.md.
 */
#ifndef STATS_RACE_H
#define STATS_RACE_H

#include "stats/fleet.h"

struct race_plan {
	int order[SEARCH_MAX_FLAGS], flag_count; /* each flag's index, first to last */
	flag_set launch_flags;
	flag_set barred; /* cannot run */
	bool stops_at_first;
	int64_t risks; /* that earlier searches took; see search_risks_taken() */
};

/* Valid at any time. */
struct race_status {
	struct fix fixes[SEARCH_MAX_FLAGS];   /* in the plan's order */
	struct tally banks[SEARCH_MAX_FLAGS]; /* what each of those has beaten */
	size_t fix_count;
	struct tally bank; /* so far */
	flag_set failed;
};

/* False once it is over. */
bool race_order(const struct race_plan *plan, const struct fleet_view *view, int slot,
                struct fleet_order *order);

void race_status(const struct race_plan *plan, const struct fleet_view *view,
                 struct race_status *status);

/*
 * Once it is over: the slot on which the search should go on, as the likeliest to be both sound and
 * able to show the failure.
 */
int race_best_slot(const struct fleet_view *view);

/* Gives its trials, and its fixes, to a search that has recorded none and will run on that slot. */
void race_teach(const struct fleet_view *view, const struct race_status *status, int slot,
                struct search *s);

#endif
