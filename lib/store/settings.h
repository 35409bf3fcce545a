/* How trials are played and counted. Stored with a run, so that it resumes the same way. */
#ifndef STORE_SETTINGS_H
#define STORE_SETTINGS_H

#include "classify/mode.h"
#include "protocol/exchange.h"

enum { RUN_FORMAT = 1 }; /* of run directories, baselines and --json */
enum { CONCURRENCY_MAX = 1024, TRIALS_MAX = 10000000, NUDGES_MAX = 20 };

struct settings {
	int64_t trials; /* for each task */
	int64_t concurrency;
	bool fills_slots;           /* the concurrency was chosen by -j auto */
	int64_t slots;              /* that --slots gave the server; 0 if it had its own */
	int64_t servers;            /* of --servers, each with that concurrency; or 0 */
	const struct protocol *api; /* that every request is translated to; may be NULL */
	cJSON *set;                 /* patched over every request; owned; may be NULL */
	int64_t seed;               /* from which each trial's own derives; negative for none */
	bool no_abort, save_all;
	mode_set fail_on;
	int64_t nudges; /* the most for one reply */
	bool recovers_calls;
	struct timeouts timeouts;
};

static inline int settings_servers(const struct settings *settings)
{
	return settings->servers > 1 ? (int)settings->servers : 1;
}

void settings_copy(struct settings *to, const struct settings *from); /* releases what `to` held */

#endif
