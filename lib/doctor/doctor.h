/* The driver of `doctor`: checks a launch command, logs and a live server for known trouble. */
#ifndef DOCTOR_DOCTOR_H
#define DOCTOR_DOCTOR_H

#include "doctor/finding.h"
#include "session/session.h"

/* Starts as { 0 }. Borrows from the session. */
struct doctor_result {
	struct doctor_findings findings; /* the gravest first */
	bool unfinished; /* the server could not be reached, or stopped answering; err says why */

	/* For the bisect that would settle it. */
	struct strlist suspects;      /* the findings' flags that would change something here */
	struct strlist out_of_reach;  /* those that lack a way to restart the server */
	struct server_record server;  /* empty unless one was asked */
	struct launch_spec *launcher; /* may be NULL */
	bool lacks_url;               /* nothing tells where the server will listen */
};

/* Reads how the session's server starts, but never starts it. Fails on a stop signal. */
int doctor_run(struct session *s, const struct strlist *logs, struct doctor_result *result,
               struct error *err);
void doctor_result_release(struct doctor_result *result);

/* Fills in the suspects and what is out of reach, from the rest of the result. */
void doctor_choose_suspects(struct doctor_result *result, const struct flag_context *context);

#endif
