/* The server under test: from the options, a stored run, qwendiag.yaml, the environment or a port.
 */
#ifndef CMD_TARGET_H
#define CMD_TARGET_H

#include "launch/launcher.h"
#include "options.h"

/* Starts as { 0 }. */
struct target {
	struct loop *loop;
	struct http *http;
	struct endpoint endpoint;
	struct server server;

	/* For the caller to set. */
	bool never_launch;                   /* qwendiag.yaml then only says where the server is */
	const struct rundir *uses_server_of; /* a run that is not being resumed; may be NULL */

	bool simulated;
	struct launcher *launcher; /* may be NULL; to be finished before the target is released */
	cJSON *spec;               /* see launch_spec.h; may be NULL */
	cJSON *config;
	double wait_seconds; /* for a server that is loading, where --wait does not say */
	char *model;         /* the user's choice, or NULL */
};

/*
 * Settles where the server is. resumed may be NULL.
 * The plan's scenarios must outlive the target.
 */
int target_locate(struct target *t, const struct options *o, const struct plan *plan,
                  const struct rundir *resumed, struct error *err);

/* Reaches and recognises it. */
int target_identify(struct target *t, const struct options *o, const struct plan *plan,
                    struct error *err);

/* For the manifest. To be freed. */
cJSON *target_describe(const struct target *t);

void target_release(struct target *t);

#endif
