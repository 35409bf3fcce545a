/* A simulated server: it answers scenarios from their solutions, over HTTP, and fails on cue. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "base/loop.h"
#include "classify/mode.h"
#include "protocol/protocol.h"
#include "scenario/scenario.h"
#include "server/dialect.h"

struct sim_config {
	const char *listen; /* "HOST:PORT"; port 0 picks a free one */
	const struct dialect *dialect;
	bool every_route;    /* even those that the real server lacks */
	const char *model;   /* NULL for "simulated-qwen" */
	const char *api_key; /* NULL for none */
	int64_t context;     /* in tokens; 0 for 262,144 */
	uint64_t seed;
	double delay_seconds; /* between chunks */

	/* The share of whole trials, not of replies, that end in each mode. */
	double fault_rates[MODE_COUNT];

	/* The chance that a request leaves every trial from then on to end in each mode. */
	double poison_rates[MODE_COUNT];

	/* Unless a request says otherwise: the same draws for each, or none at all. */
	bool fixed_seed, greedy;

	/* Counted from 1: this request for a completion and all later ones get a 502. 0 for never.
	 */
	int64_t first_dead_chat;

	/* A third of the trials stop in thinking, while thinking and speculation are both on. */
	bool demo_fault;
	bool speculation;

	/* Searched before the bundled scenarios. Borrowed while the sim lives. */
	struct scenario *const *scenarios;
	size_t scenario_count;
};

struct sim;

/* Copies the configuration, whose strings must outlive the sim. */
struct sim *sim_start(struct loop *loop, const struct sim_config *config, struct error *err);
void sim_stop(struct sim *sim); /* closes its connections; takes NULL */

const char *sim_url(const struct sim *sim); /* such as http://127.0.0.1:41234/v1 */

/* Does it serve this protocol's route? */
bool sim_serves(const struct sim_config *config, const struct protocol *protocol);

/* Can a reply on that route end in the mode? Some routes have no way to say what went wrong. */
bool sim_can_show(const struct dialect *dialect, const struct protocol *protocol, enum mode mode);

/* What a restart with speculation on or off would do, for the demo. */
void sim_set_speculation(struct sim *sim, bool on);

#endif
