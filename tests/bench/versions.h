/* A simulated history of versions, and a search of it on the servers of fleet.h. */
#ifndef BENCH_VERSIONS_H
#define BENCH_VERSIONS_H

#include "fleet.h"
#include "stats/boundary.h"

enum { MOST_CHANGES = 3 };

/* The caller fills the first group, and the first group of the servers but for their callbacks. */
struct versions_sim {
	int count;
	int changes[MOST_CHANGES]; /* the first version after each, in order; then 0 */
	bool starts_bad;
	double rate, poison; /* of the bad versions */
	double good_rate, good_poison;
	int bad_slot;
	double node_rate;   /* of the failures that it adds, whatever the version */
	const bool *breaks; /* by version: it will not start */
	struct boundary_search search;
	struct fleet_sim servers;

	bool is_skipped[BOUNDARY_MAX_VERSIONS];
	int64_t reviewed; /* the trials that had ended */
};

static inline bool versions_is_bad(const struct versions_sim *v, int version)
{
	bool is_bad = v->starts_bad;

	for (int i = 0; i < MOST_CHANGES && v->changes[i]; i++)
		is_bad ^= version >= v->changes[i];
	return is_bad;
}

static inline struct fleet_odds versions_odds(void *arg, uint32_t config, int slot)
{
	const struct versions_sim *v = arg;
	bool is_bad = versions_is_bad(v, (int)config);
	double own = is_bad ? v->rate : v->good_rate,
	       added = slot == v->bad_slot ? v->node_rate : 0;

	return (struct fleet_odds){ 1 - (1 - own) * (1 - added),
		                    is_bad ? v->poison : v->good_poison,
		                    v->breaks && v->breaks[config] };
}

static inline void versions_skip(void *arg, uint32_t config)
{
	struct versions_sim *v = arg;

	v->is_skipped[config] = true;
	v->reviewed = -1;
}

static inline bool versions_order(void *arg, const struct fleet_view *view, int slot,
                                  struct fleet_order *order)
{
	struct versions_sim *v = arg;

	/* No trial is ever cancelled, so asking for a full server would only slow the simulation.
	 */
	if (v->servers.servers[slot].flying == view->streams) {
		*order = (struct fleet_order){ view->slots[slot].config };
		return true;
	}
	if (v->reviewed != v->servers.ended)
		boundary_review(&v->search, view);
	v->reviewed = v->servers.ended;
	return boundary_order(&v->search, view, slot, order);
}

static inline void versions_prepare(struct versions_sim *v)
{
	v->search.count = v->count;
	v->search.is_skipped = v->is_skipped;
	v->servers.launch_mask = UINT32_MAX;
	v->servers.arg = v;
	v->servers.odds = versions_odds;
	v->servers.order = versions_order;
	v->servers.cannot_run = versions_skip;
}

static inline struct boundary_status versions_status(const struct versions_sim *v)
{
	struct fleet_view view = fleet_sim_view(&v->servers);
	struct boundary_status status;

	boundary_status(&v->search, &view, &status);
	return status;
}

/* Has it proved two versions to differ that do not, or not in that direction? */
static inline bool versions_blames_falsely(const struct versions_sim *v,
                                           const struct boundary_status *status)
{
	return status->is_proved && (versions_is_bad(v, status->high) != status->is_broken ||
	                             versions_is_bad(v, status->low) == status->is_broken);
}

static inline void versions_release(struct versions_sim *v)
{
	free(v->search.proofs);
	free(v->servers.trials);
}

#endif
