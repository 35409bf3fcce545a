/* Simulated trials for the bisect's search, shared by its benchmark and its unit tests. */
#ifndef BENCH_WORLD_H
#define BENCH_WORLD_H

#include <math.h>

#include "base/rng.h"
#include "stats/posterior.h"
#include "stats/search.h"

enum cure {
	CURE_ANY,    /* any one guilty flip removes the failures */
	CURE_SHARED, /* each removes its share */
	CURE_JOINT,  /* nothing improves until all are flipped */
};

struct world {
	struct rng rng;
	int flag_count;
	flag_set launch_flags;
	struct search_costs costs;

	double rate;     /* of failure, with nothing flipped */
	double residual; /* the share of it that no flip removes */
	enum cure cure;
	flag_set guilty;
	flag_set harmful; /* each adds a failure at harm_rate */
	double harm_rate;
	flag_set dead; /* each keeps a configuration from running */
	double drift;  /* the standard deviation of a shift in log odds, drawn at each launch */
	/* The chance that a trial fails, with all later ones until a restart. Flips cure it alike.
	 */
	double poison;
	bool poisons_silently; /* that trial itself passes */
	flag_set masks;        /* each lets trials pass on a poisoned server */

	flag_set running;
	bool down, poisoned;
	double shift;
	int64_t trials, restarts;
};

static inline double world_seconds(const struct world *w)
{
	return (double)w->trials * w->costs.trial_seconds +
	       (double)w->restarts * w->costs.restart_seconds;
}

static inline void world_draw_shift(struct world *w)
{
	if (w->drift > 0) {
		double radius = sqrt(-2 * log(1 - rng_uniform(&w->rng)));

		w->shift = w->drift * radius * cos(2 * M_PI * rng_uniform(&w->rng));
	}
}

static inline bool world_must_restart(const struct world *w, struct search_step step)
{
	return step.fresh || w->down || (step.config & w->launch_flags) != w->running;
}

/* Restarts the server if need be. Returns 0, or the flips that a user would suspect if it fails. */
static inline flag_set world_prepare(struct world *w, struct search_step step)
{
	flag_set config = step.config, launch = config & w->launch_flags;

	if (world_must_restart(w, step)) {
		w->restarts++;
		w->running = launch;
		w->down = launch & w->dead;
		w->poisoned = false;
		world_draw_shift(w);
	}
	if (w->down)
		return launch;
	return config & w->dead ? config & ~launch : 0;
}

static inline double world_share_left(const struct world *w, flag_set config)
{
	if (!(config & w->guilty))
		return 1;
	if (w->cure == CURE_SHARED)
		return (double)flag_set_size(w->guilty & ~config) / flag_set_size(w->guilty);
	return w->cure == CURE_JOINT && w->guilty & ~config;
}

static inline bool world_trial_fails(struct world *w, flag_set config)
{
	double rate = w->rate * (w->residual + (1 - w->residual) * world_share_left(w, config));
	double odds = exp(w->shift);

	rate = 1 - (1 - rate) * pow(1 - w->harm_rate, flag_set_size(config & w->harmful));
	w->trials++;

	bool was_poisoned = w->poisoned;

	if (w->poison > 0)
		w->poisoned |= rng_uniform(&w->rng) < w->poison * world_share_left(w, config);
	if ((w->poisons_silently ? was_poisoned : w->poisoned) && !(config & w->masks))
		return true;
	return rng_uniform(&w->rng) < rate * odds / (1 - rate + rate * odds);
}

/* Gives the search one outcome; false if it is over. */
static inline bool world_step(struct world *w, struct search *s)
{
	struct search_step step;
	int64_t restarts = w->restarts;

	if (!search_next(s, w->costs, &step))
		return false;

	flag_set culprits = world_prepare(w, step);

	if (w->restarts > restarts)
		search_restarted(s);
	if (culprits)
		search_cannot_run(s, culprits);
	else
		search_record(s, step.config, world_trial_fails(w, step.config));
	return true;
}

static inline flag_set blamed_flags(const struct search_status *status)
{
	flag_set flags = 0;

	for (size_t i = 0; i < status->fix_count; i++)
		flags |= status->fixes[i].flags;
	return flags;
}

/* Whether the fixes are exactly the true ones. */
static inline bool world_is_solved(const struct world *w, const struct search_status *status)
{
	size_t fixes = w->cure == CURE_ANY ? (size_t)flag_set_size(w->guilty) : 1;

	return blamed_flags(status) == w->guilty && status->fix_count == fixes;
}

#endif
