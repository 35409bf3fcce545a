/* A server that qwendiag may start and stop. Each launch is recorded in a run directory. */
#ifndef TRIAL_MANAGED_SERVER_H
#define TRIAL_MANAGED_SERVER_H

#include "launch/launcher.h"
#include "launch/observation.h"
#include "store/rundir.h"

/* The caller fills the first group; it borrows all of that. */
struct managed_server {
	struct launcher *launcher;
	struct endpoint *endpoint;
	struct server *server; /* recognised anew after each launch */
	const char *model;     /* the user's choice, or NULL */
	struct rundir *dir;

	struct strlist widening; /* edits that add slots to every start, under all others */

	/* See configuration_switch(). */
	char *label;
	struct strlist edits;
	bool needs_restart; /* it is down, or its state is not known */

	int64_t launch; /* its number among dir's launches; 0 if it was running before those */
	bool gave_way;  /* it was stopped while idle; see fleet_make_room() */
	int evictions;  /* since its last trial */
	struct observation seen; /* of the last launch that had edits */
};

/*
 * Starts it, or starts it again, with its edits. deadline is by clock_seconds(), or 0.
 * STOP_SERVER_DOWN means that it will not start with these, and STOP_ERROR that no edits would
 * help.
 */
enum stop managed_server_start(struct managed_server *m, bool tries_twice, double deadline,
                               struct error *err);

/*
 * After a start. If it has `changed`, a flip may have given the model another name, unless a router
 * names it. A router loads its model only now.
 */
int managed_server_recognise(struct managed_server *m, bool changed, double deadline,
                             struct error *err);

/*
 * Of some of the edits that it was started with: why they are seen not to have reached it, to be
 * freed; or NULL. An entrypoint may rewrite what it is given.
 */
char *managed_server_lacks(const struct managed_server *m, const struct strlist *edits);

/* For a server that no longer answers: adds how it ended, if that is known, and records it. */
void managed_server_explain_death(struct managed_server *m, struct buf *how);

/* After a trial has broken off: has a scheduler taken the server away? If so, records that. */
bool managed_server_was_evicted(struct managed_server *m);

void managed_server_release(struct managed_server *m);

#endif
