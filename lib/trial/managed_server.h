/* The server under test, where it is ours to start. Each launch is recorded in the run directory.
 */
#ifndef TRIAL_MANAGED_SERVER_H
#define TRIAL_MANAGED_SERVER_H

#include "launch/launcher.h"
#include "store/rundir.h"
#include "trial/active_trial.h"

/* The caller fills the first group; it borrows all of that. */
struct managed_server {
	struct launcher *launcher;
	struct endpoint *endpoint;
	struct server *server; /* recognised anew after each launch */
	const char *model;     /* the user's choice, or NULL */
	struct rundir *dir;

	char *label;          /* of the configuration that was last started */
	struct strlist edits; /* likewise */
	int64_t launch; /* its number in the manifest's "launches"; 0 for a server found running */
	double starting_since; /* 0 unless it is starting now */
};

/* label may be NULL. deadline is by clock_seconds(), or 0. */
enum launch_result managed_server_start(struct managed_server *h, const char *label,
                                        const struct strlist *edits, double deadline,
                                        struct error *err);

/* The same configuration again. */
enum launch_result managed_server_restart(struct managed_server *h, double deadline,
                                          struct error *err);

/* For a server that no longer answers: adds how it ended, if that is known, and records it. */
void managed_server_explain_death(struct managed_server *h, struct buf *how);

void managed_server_release(struct managed_server *h);

#endif
