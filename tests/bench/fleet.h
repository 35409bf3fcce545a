/*
 * Several simulated servers, which obey a search's orders as lib/bisect/dispatch.c does. The speeds
 * are those of slots.h.
 */
#ifndef BENCH_FLEET_H
#define BENCH_FLEET_H

#include "slots.h"
#include "stats/fleet.h"

/* What a configuration does on a slot. */
struct fleet_odds {
	double rate;   /* of separate failures */
	double poison; /* the chance that a trial turns its server bad */
	bool will_not_start;
};

struct sim_server {
	double ready_at;
	bool is_poisoned, is_used;
	struct sim_flight {
		size_t place;
		double ends_at;
		bool fails, poisons;
	} flights[MOST_STREAMS];
	int64_t flying;
};

/* The caller fills the first group. */
struct fleet_sim {
	struct rng rng;
	int slot_count;
	int64_t streams;
	struct search_costs costs; /* of a trial that has its server to itself, and of a start */
	uint32_t launch_mask; /* two configurations share a launch if they agree in these bits */
	bool starts_up;       /* each server has configuration 0 already */
	bool poisons_silently, takes_batch; /* as in slots.h */
	double budget;
	void *arg;
	struct fleet_odds (*odds)(void *arg, uint32_t config, int slot);
	bool (*order)(void *arg, const struct fleet_view *view, int slot,
	              struct fleet_order *order);
	void (*cannot_run)(void *arg, uint32_t config);

	double now;
	int64_t launches, ended;
	struct sim_server servers[FLEET_MAX];
	struct fleet_slot slots[FLEET_MAX];
	struct fleet_trial *trials;
	size_t count;
};

static inline double fleet_sim_crowding(const struct fleet_sim *f)
{
	return 1 + CROWDING * (double)(f->streams - 1);
}

static inline struct fleet_view fleet_sim_view(const struct fleet_sim *f)
{
	struct search_costs costs = f->costs;

	costs.trial_seconds *= fleet_sim_crowding(f) / (double)f->streams;
	return (struct fleet_view){
		f->trials, f->count, f->slots, f->slot_count, f->streams, costs
	};
}

static inline void fleet_sim_cancel(struct fleet_sim *f, int slot)
{
	struct sim_server *server = &f->servers[slot];

	while (server->flying)
		f->trials[server->flights[--server->flying].place] =
			(struct fleet_trial){ FLEET_LOST };
	if (f->slots[slot].is_loading)
		f->slots[slot] = (struct fleet_slot){ .config = FLEET_OTHER };
}

static inline void fleet_sim_begin_trial(struct fleet_sim *f, int slot)
{
	struct sim_server *server = &f->servers[slot];
	struct fleet_odds odds = f->odds(f->arg, f->slots[slot].config, slot);
	double normal =
		sqrt(-2 * log(1 - rng_uniform(&f->rng))) * cos(2 * M_PI * rng_uniform(&f->rng));
	double seconds = f->costs.trial_seconds * fleet_sim_crowding(f) * exp(0.3 * normal - 0.045);
	bool poisons = rng_uniform(&f->rng) < odds.poison;
	bool fails = server->is_poisoned || (poisons && !f->poisons_silently) ||
	             rng_uniform(&f->rng) < odds.rate;

	seconds *= fails ? 1 - rng_uniform(&f->rng) : 1;
	server->is_used = true;
	server->flights[server->flying++] =
		(struct sim_flight){ f->count, f->now + seconds, fails, poisons };
	*PUSH(f->trials, f->count) = (struct fleet_trial){ FLEET_RUNNING, f->slots[slot].config,
		                                           slot, f->slots[slot].launch };
}

/* Takes one step toward the order. False if there is none to take. */
static inline bool fleet_sim_obey(struct fleet_sim *f, int slot, struct fleet_order order)
{
	struct sim_server *server = &f->servers[slot];
	struct fleet_slot *state = &f->slots[slot];
	bool is_busy = server->flying || state->is_loading;
	bool restarts = state->config == FLEET_OTHER || (order.fresh && server->is_used) ||
	                (state->config ^ order.config) & f->launch_mask;

	if (order.cancels && is_busy) {
		fleet_sim_cancel(f, slot);
		return true;
	}
	if (state->is_loading || server->flying >= order.running ||
	    (is_busy && (restarts || state->config != order.config)))
		return false;
	state->config = order.config;
	if (restarts) {
		*state = (struct fleet_slot){ false, true, order.config, ++f->launches };
		*server = (struct sim_server){ f->now + f->costs.restart_seconds };
	} else {
		fleet_sim_begin_trial(f, slot);
	}
	return true;
}

static inline void fleet_sim_end_trial(struct fleet_sim *f, int slot, struct sim_flight *flight)
{
	struct sim_server *server = &f->servers[slot];
	struct sim_flight done = *flight;

	*flight = server->flights[--server->flying];
	for (int64_t i = 0; i < server->flying; i++)
		server->flights[i].fails |= done.poisons && f->takes_batch;
	server->is_poisoned |= done.poisons;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each flight is in the log */
	f->trials[done.place].state = done.fails ? FLEET_FAILED : FLEET_PASSED;
	f->trials[done.place].ended = ++f->ended;
}

/* Waits for the next trial or load to end. False if every server is idle. */
static inline bool fleet_sim_wait(struct fleet_sim *f)
{
	struct sim_flight *flight = NULL;
	double soonest = INFINITY;
	int slot = -1;

	for (int s = 0; s < f->slot_count; s++) {
		struct sim_server *server = &f->servers[s];

		for (int64_t i = 0; i < (f->slots[s].is_loading ? 1 : server->flying); i++) {
			double at = server->flying ? server->flights[i].ends_at : server->ready_at;

			if (at >= soonest)
				continue;
			soonest = at;
			slot = s;
			flight = server->flying ? &server->flights[i] : NULL;
		}
	}
	if (slot < 0)
		return false;
	f->now = soonest;
	f->slots[slot].is_loading = false;
	if (flight) {
		fleet_sim_end_trial(f, slot, flight);
	} else if (f->odds(f->arg, f->slots[slot].config, slot).will_not_start) {
		f->cannot_run(f->arg, f->slots[slot].config);
		f->slots[slot].config = FLEET_OTHER;
	}
	return true;
}

/* Free its trials afterwards. */
enum fleet_ending { FLEET_FINISHED, FLEET_OUT_OF_TIME, FLEET_DEADLOCKED };

static inline enum fleet_ending fleet_sim_run(struct fleet_sim *f)
{
	for (int slot = 0; slot < f->slot_count && !f->count; slot++)
		f->slots[slot] = f->starts_up ? (struct fleet_slot){ .launch = ++f->launches }
		                              : (struct fleet_slot){ .config = FLEET_OTHER };
	while (f->now < f->budget) {
		bool has_moved = false;

		for (int slot = 0; slot < f->slot_count; slot++) {
			struct fleet_view view = fleet_sim_view(f);
			struct fleet_order order;

			if (!f->order(f->arg, &view, slot, &order))
				return FLEET_FINISHED;
			has_moved |= fleet_sim_obey(f, slot, order);
		}
		if (!has_moved && !fleet_sim_wait(f))
			return FLEET_DEADLOCKED;
	}
	return FLEET_OUT_OF_TIME;
}

#endif
