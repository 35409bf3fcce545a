/* The server under test: from the options, a stored run, qwendiag.yaml, the environment or a port.
 */
#ifndef CMD_TARGET_H
#define CMD_TARGET_H

#include "options.h"
#include "serve/sim.h"

/* Starts as { 0 }. */
struct target {
	struct loop *loop;
	struct http *http;
	struct endpoint endpoint;
	struct server server;
	struct sim *sim; /* with --demo */
	cJSON *config;
	char *model; /* the user's choice, or NULL */
};

/*
 * Settles where the server is. stored is a resumed run's "server", or NULL.
 * The plan's scenarios must outlive the target.
 */
int target_locate(struct target *t, const struct options *o, const struct plan *plan,
                  const cJSON *stored, struct error *err);

/* Reaches and recognises it. */
int target_identify(struct target *t, const struct options *o, const struct plan *plan,
                    struct error *err);

/* For the manifest. To be freed. */
cJSON *target_describe(const struct target *t);

void target_release(struct target *t);

#endif
