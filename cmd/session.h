/* What the commands that play trials share: scenarios, a server, settings and a run directory. */
#ifndef CMD_SESSION_H
#define CMD_SESSION_H

#include "target.h"

/* Starts as { .options = ..., .command = ... }. */
struct session {
	const struct options *options;
	const char *command;

	struct plan plan;
	struct settings settings;
	struct target target;
	struct rundir dir;
	struct lab lab;
	double earlier_seconds; /* that a resumed run has already taken */
};

/*
 * Loads the scenarios, or else those named in `defaults`, and the settings,
 * from the options or from the run to resume; and locates the server.
 */
int session_load(struct session *s, const char *defaults, struct error *err);

/* Reaches the server and fits the plan to it. A dry run does without a server if it must. */
int session_connect(struct session *s, struct error *err);

/* Makes the run directory, unless resuming, and saves the manifest. */
int session_open_dir(struct session *s, struct error *err);

/* Notes in the manifest why and when the trials stopped. */
void session_record_stop(struct session *s, enum stop stop, const struct error *why);

/* Prints the first request of each task. */
void session_print_requests(struct session *s);

/* The status to exit with, given the one that the result calls for. */
int session_status(const struct session *s, int status);

void session_release(struct session *s);

#endif
