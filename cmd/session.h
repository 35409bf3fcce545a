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
	struct host host; /* lab.host points here once the server is ours to restart */
	struct lab lab;
	bool is_kept;           /* the directory holds a run */
	double earlier_seconds; /* that a resumed run has already taken */
};

/*
 * Loads the scenarios, or else those named in `defaults` (NULL: all), and the settings,
 * from the options or from the run to resume; and locates the server.
 */
int session_load(struct session *s, const char *defaults, struct error *err);

/* For a server that the options gave no way to start. The session owns the launcher. */
void session_adopt_launcher(struct session *s, struct launcher *launcher);

/* Starts or reaches the server and fits the plan to it. A dry run does without a server if it must.
 */
int session_connect(struct session *s, struct error *err);

/* Makes the run directory, unless resuming, and saves the manifest. */
int session_open_dir(struct session *s, struct error *err);

/*
 * Notes in the manifest why and when the trials stopped. Returns -1 if an error
 * came before any trial: then there is no result, only the reason.
 */
int session_record_stop(struct session *s, enum stop stop, const struct error *why);

/* Puts the server back, releases everything, and returns the status to exit with. */
int session_end(struct session *s, int status);

#endif
