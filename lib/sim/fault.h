/* When a simulated reply fails, and how. */
#ifndef SIM_FAULT_H
#define SIM_FAULT_H

#include "classify/mode.h"
#include "sim/solution.h"
#include "sim/wire.h"

/* The circumstances of one reply. All is borrowed. */
struct fault_context {
	const cJSON *request;
	const struct solution *solution;
	struct wire *wire; /* holds the healthy reply, with its prompt's tokens counted */
	bool thinking;
	int64_t context;
	struct rng *rng;
};

/*
 * Perhaps damages the reply, so that rates[m] of whole trials end in the mode m.
 * Rates that add up to more than 1 are scaled down. Tokens that the reply hides
 * are left in its usage.completion.
 */
void fault_inject(const struct fault_context *ctx, const double rates[MODE_COUNT]);

/* Has this route, on this server, a way to show the mode? If not, it never happens there. */
bool fault_can_show(enum mode mode, const struct wire *wire);

#endif
