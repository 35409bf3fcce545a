/* The driver of `watch`: stands between an agent and its server, and keeps what goes wrong. */
#ifndef WATCH_WATCH_H
#define WATCH_WATCH_H

#include "session/session.h"

/* Of the step's parameters it uses out, nudges and timeout. */
struct watch_params {
	const char *listen; /* "HOST:PORT", or a port on loopback; may be NULL */
	int64_t max_disk;   /* negative for the default */

	/* Gets the base URL for clients, once they can connect. */
	void (*listening)(const void *arg, const char *url);
	/* Gets each failure, once it is stored. May be NULL. */
	void (*failed)(const void *arg, const struct rundir *dir, const struct trial *trial);
	const void *arg;

	bool recovers_calls;
};

struct watch_result {
	int64_t requests, failed; /* also those that a full disk kept out of the directory */
	const struct rundir *dir; /* borrowed from the session */
};

/* Goes on until a stop signal. It never starts the server. */
int watch_run(struct session *s, const struct step_params *step_params,
              const struct watch_params *params, struct watch_result *result, struct error *err);

#endif
