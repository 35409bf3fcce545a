/* What the user asks of a session, and of each step in it. All is borrowed. */
#ifndef SESSION_PARAMS_H
#define SESSION_PARAMS_H

#include "trial/runner.h"

/* How to ask the person at the terminal. */
struct terminal {
	bool (*confirm)(struct loop *loop, const char *question);
	/* A launcher that has them restart the server by hand. */
	struct launcher *(*launcher)(struct loop *loop, const struct launch_config *known);
};

struct launch_params {
	const char *command; /* or "@FILE" */
	struct strlist compose;
	const char *service, *systemd;
	const char *slurm; /* a file */
};

struct session_params {
	const char *url, *model, *ca_file;
	const char *api; /* see session_api() */
	struct strlist headers;
	struct launch_params launch;
	bool never_launch; /* whatever `launch` or qwendiag.yaml says */
	bool demo, yes, quiet, dry_run;
	int64_t slots;                   /* to restart the server with, if this is positive */
	int64_t servers;                 /* to keep up at once, if this is positive */
	double wait;                     /* negative if it is not given */
	const struct terminal *terminal; /* NULL if nobody is there */
};

enum { CONCURRENCY_AUTO = 0 }; /* as many trials at once as the server has room for */

/* Starts as STEP_PARAMS_INIT: a count or a time that is not given is negative. */
struct step_params {
	struct strlist scenarios;
	bool all;
	const char *context;

	int64_t trials, concurrency, seed, nudges;
	struct strlist set;
	const char *fail_on;
	bool no_stream, no_abort, save_all;
	double timeout, idle_timeout;
	struct budget budget;

	const struct settings *like; /* an earlier step's, in the place of those above; or NULL */

	const char *out, *resume;
	struct strlist
		not_for_resume; /* the names of given options that a stored run has settled */
};

#define STEP_PARAMS_INIT                                                                           \
	{ .trials = -1,                                                                            \
	  .concurrency = -1,                                                                       \
	  .seed = -1,                                                                              \
	  .nudges = -1,                                                                            \
	  .timeout = -1,                                                                           \
	  .idle_timeout = -1 }

#endif
