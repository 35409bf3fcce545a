/* What the commands that play trials share: scenarios, a server, settings and a run directory. */
#ifndef CMD_SESSION_H
#define CMD_SESSION_H

#include "target.h"

/* Starts as { .options = ..., .command = ... }. */
struct session {
	const struct options *options;
	const char *command;
	const char *sizes; /* instead of --context; may be NULL */

	struct plan plan;
	struct settings settings;
	struct target target;
	struct launch_config unseen; /* stands in where there is no launcher */
	struct rundir dir;
	struct managed_server managed; /* lab.host points here once the server is ours to restart */
	struct runner runner;
	double earlier_seconds; /* that a resumed run has already taken */
};

/*
 * Loads the scenarios, or else those named in `defaults` (NULL: all), and the settings,
 * from the options or from the run to resume; and locates the server.
 */
int session_load(struct session *s, const char *defaults, struct error *err);

/* Starts or reaches the server and fits the plan to it. A dry run does without a server if it must.
 */
int session_connect(struct session *s, struct error *err);

/* How the server is started, as far as that is known. After session_connect(). */
struct launch_config *session_launch_config(struct session *s);

/*
 * Makes the server ours to restart, asking the user where that is due. reason
 * names what needs it; if that is NULL, to be refused is no error.
 */
int session_allow_restarts(struct session *s, const char *reason, struct error *err);

/* Makes the run directory, unless resuming, and saves the manifest with the command's own keys, if
 * any. */
int session_open_dir(struct session *s, const cJSON *own, struct error *err);

/*
 * Notes in the manifest why and when the trials stopped. Returns -1 if an error
 * came before any trial: then there is no result, only the reason.
 */
int session_record_stop(struct session *s, enum stop stop, const struct error *why);

/* Puts the server back, releases everything, and returns the status to exit with. */
int session_end(struct session *s, int status);

#endif
