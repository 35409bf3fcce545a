/* Finding the server: by the parameters, a stored run, qwendiag.yaml, the environment or a port. */
#ifndef SESSION_TARGET_H
#define SESSION_TARGET_H

#include "session/step.h"

/* Settles where the server is, unless an earlier step has. */
int target_locate(struct step *step, struct error *err);

/* Reaches and recognises it. wait_seconds is for a server that is loading, unless --wait says. */
int target_identify(struct step *step, double wait_seconds, struct error *err);

/* Makes this the launcher of the session's server. */
void target_set_launcher(struct session *s, struct launcher *launcher);

/* Releases what the record held. */
void target_describe(const struct target *t, struct server_record *record);

/* In connect.c: makes the directory that gets the logs of any launches, unless there is one. */
int step_create_dir(struct step *step, struct error *err);

/* In demo.c: the simulation, running in this process, behind a launcher that pretends to restart.
 */
struct launcher *demo_start(const struct step *step, struct error *err);

#endif
