/*
 * A simulated server of a 27B model, token by token, and a bisect on it that launches and cancels
 * trials as lib/bisect/search_loop.c does. The speeds are assumptions, not measurements.
 */
#ifndef BENCH_SLOTS_H
#define BENCH_SLOTS_H

#include <stdlib.h>

#include "base/alloc.h"
#include "stats/quick.h"
#include "world.h"

#define TOKENS_PER_SECOND 40.0
#define CROWDING 0.08 /* each further stream slows every stream by this share */
#define PREFILL_SECONDS 2.0
#define RESTART_SECONDS 390.0
#define REPLY_TOKENS 4000.0

enum { MOST_STREAMS = 8 };

struct flight {
	flag_set config;
	int64_t number;
	size_t place; /* in launch order */
	double tokens_left;
	bool fails, poisons;
};

struct launched {
	flag_set config;
	int64_t number, launch;
	enum { FLYING, LOST, PASSED, FAILED } state;
};

/* The caller fills the first group. The world's costs are not used. */
struct slots {
	struct world world;
	int64_t streams;
	double tokens;    /* of a healthy trial, on average */
	bool takes_batch; /* a poisoning also fails the trials that are running */
	bool is_found;    /* qwendiag has not started it */
	double budget;    /* in seconds */

	double now;
	struct flight flights[MOST_STREAMS];
	int64_t flying;
	struct launched *log;
	size_t count;
};

static inline double slots_token_seconds(int64_t streams)
{
	return (1 + CROWDING * (double)(streams - 1)) / TOKENS_PER_SECOND;
}

static inline bool slots_must_restart(const struct slots *m, flag_set config, bool fresh)
{
	return world_must_restart(&m->world, (struct search_step){ config, fresh });
}

static inline void slots_restart(struct slots *m, flag_set config)
{
	world_prepare(&m->world, (struct search_step){ config, true });
	m->now += RESTART_SECONDS;
	m->is_found = false;
}

static inline void slots_launch(struct slots *m, flag_set config)
{
	struct world *w = &m->world;
	double normal =
		sqrt(-2 * log(1 - rng_uniform(&w->rng))) * cos(2 * M_PI * rng_uniform(&w->rng));
	double tokens = m->tokens * exp(0.3 * normal - 0.045);
	bool was_poisoned = w->poisoned, fails = world_trial_fails(w, config);
	int64_t number = 1;

	for (size_t i = m->count; i-- > 0 && number == 1;)
		if (m->log[i].config == config)
			number += m->log[i].number;
	m->flights[m->flying++] =
		(struct flight){ config,   number,
		                 m->count, fails ? tokens * (1 - rng_uniform(&w->rng)) : tokens,
		                 fails,    w->poisoned && !was_poisoned };
	*PUSH(m->log, m->count) = (struct launched){ config, number, w->restarts, FLYING };
	/* The poison works only once the trial has ended. */
	w->poisoned = was_poisoned;
	m->now += PREFILL_SECONDS; /* which stalls every stream */
}

/* Waits for the next trial to end. */
static inline struct flight slots_finish(struct slots *m)
{
	struct flight *first = m->flights;

	for (int64_t i = 1; i < m->flying; i++)
		if (m->flights[i].tokens_left < first->tokens_left)
			first = &m->flights[i];

	struct flight done = *first;

	m->now += done.tokens_left * slots_token_seconds(m->flying);
	*first = m->flights[--m->flying];
	for (int64_t i = 0; i < m->flying; i++) {
		m->flights[i].tokens_left -= done.tokens_left;
		m->flights[i].fails |= done.poisons && m->takes_batch;
	}
	m->world.poisoned |= done.poisons;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each flight is in the log */
	m->log[done.place].state = done.fails ? FAILED : PASSED;
	return done;
}

static inline void slots_cancel(struct slots *m)
{
	while (m->flying)
		m->log[m->flights[--m->flying].place].state = LOST;
	while (m->count && m->log[m->count - 1].state == LOST)
		m->count--;
}

/* Request flags first, which are the higher ones. */
static inline struct quick *slots_new_pass(const struct slots *m)
{
	const struct world *w = &m->world;
	struct quick_plan plan = { { 0 }, w->flag_count, w->launch_flags, m->streams, true };

	for (int i = 0; i < w->flag_count; i++)
		plan.order[i] = w->flag_count - 1 - i;

	struct quick *q = quick_new(&plan);

	quick_restarted(q, !m->is_found);
	return q;
}

/* Gives the pass a restart or one trial; false if it is over. */
static inline bool slots_step_pass(struct slots *m, struct quick *q)
{
	struct quick_step step;

	if (!quick_next(q, &step))
		return false;
	if (slots_must_restart(m, step.config, step.fresh)) {
		slots_restart(m, step.config);
		quick_restarted(q, true);
		return true;
	}
	while (m->flying < step.running)
		slots_launch(m, step.config);

	struct flight done = slots_finish(m);

	if (!quick_record(q, done.config, done.number, done.fails ? SEEN_FAILURE : SEEN_PASS))
		slots_cancel(m);
	return true;
}

/* The search reads in launch order, and free streams take whatever it wants just now. */
static inline bool slots_step_search(struct slots *m, struct search *s, size_t *next,
                                     int64_t *launch)
{
	double decode = m->tokens * slots_token_seconds(m->streams) / (double)m->streams;
	struct search_step step;

	if (!search_next(s, (struct search_costs){ PREFILL_SECONDS + decode, RESTART_SECONDS },
	                 &step))
		return false;
	if (*next < m->count && m->log[*next].state != FLYING) {
		struct launched trial = m->log[(*next)++];

		if (trial.launch > *launch)
			search_restarted(s);
		*launch = trial.launch;
		search_record(s, trial.config, trial.state == FAILED);
		return true;
	}

	bool restarts =
		m->is_found ||
		slots_must_restart(m, step.config, step.fresh && m->world.restarts <= *launch);

	if (restarts && !m->flying) {
		slots_restart(m, step.config);
		return true;
	}
	while (!restarts && m->flying < m->streams)
		slots_launch(m, step.config);
	slots_finish(m);
	return true;
}

#endif
