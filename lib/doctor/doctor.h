/* The driver of `doctor`: checks a launch command, logs and a live server for known trouble. */
#ifndef DOCTOR_DOCTOR_H
#define DOCTOR_DOCTOR_H

#include "doctor/subjects.h"
#include "doctor/symptom.h"
#include "store/rundir.h"

struct doctor_params {
	struct strlist logs;
	const char *symptom; /* the name of a mode, or NULL */
};

/* Starts as { 0 }. Borrows from the session. */
struct doctor_result {
	struct doctor_findings findings; /* by the symptom, and then the gravest first */
	struct symptom symptom;
	struct rundir run; /* its path is NULL unless one was given */
	bool unfinished;   /* the server could not be reached, or stopped answering; err says why */
	struct subjects subjects;

	/* For the bisect that would settle it. */
	const struct subject *chosen; /* the one that it is for; may be NULL */
	struct strlist suspects;      /* the findings' flags that would change something here */
	struct strlist out_of_reach;  /* those that lack a way to restart the server */
	struct server_record server;  /* empty unless one was asked */
	struct launch_spec *launcher; /* the chosen one's; may be NULL */
};

/*
 * Reads how the session's server starts, but never starts it. files are launch files and logs of
 * any kind, and at most one run directory. Fails on a stop signal.
 */
int doctor_run(struct session *s, const struct strlist *files, const struct doctor_params *params,
               struct doctor_result *result, struct error *err);

/* Adds the titles of the subjects that a finding is about, if there are several subjects. */
void doctor_finding_subjects(const struct doctor_result *result,
                             const struct doctor_finding *finding, struct strlist *titles);

/* Is the suggested bisect to reach its server as the given run did? Never a stranger's. */
bool doctor_follows_run(const struct doctor_result *result);

void doctor_result_release(struct doctor_result *result);

/* Fills in the suspects and what is out of reach, from the rest of the result. */
void doctor_choose_suspects(struct doctor_result *result, const struct flag_context *context);

#endif
