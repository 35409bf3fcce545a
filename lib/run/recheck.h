/*
 * When a scenario or setting ends in a run of failures, finds out whether the server has gone bad:
 * by playing something that passed before, and by a restart. These trials count in no rate. What
 * they show goes into the manifest's rechecks, where run/trend.h reads it.
 */
#ifndef RUN_RECHECK_H
#define RUN_RECHECK_H

#include "run/summary.h"
#include "session/step.h"

/* For one server. */
struct recheck {
	struct step *step;
	struct summary *summary;
	struct runner *runner;
	int slot;
	char name[24]; /* "the server", or "server 2" if there are several */

	const struct row *control; /* the last to pass a trial, or NULL */
	int64_t control_launch;
	int64_t futile_launch;  /* a restart that cured nothing, or 0 */
	struct streak failures; /* of the trials that this process has played */
};

void recheck_init(struct recheck *r, struct step *step, struct summary *summary,
                  struct runner *runner, int slot);

/* For each of its trials, once the summary has it. */
void recheck_note(struct recheck *r, const struct trial *trial);

/* Might the server be bad just now? Then the next row should wait for recheck_row(). */
bool recheck_is_needed(const struct recheck *r);

/* For a row whose trials on this server are over, with none in flight. */
enum stop recheck_row(struct recheck *r, const struct row *row, struct error *err);

#endif
