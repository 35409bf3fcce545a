/*
 * How the server is to be started, as the JSON that a run stores under
 * "launcher": from the options, from a resumed run, or from qwendiag.yaml.
 */
#ifndef CMD_LAUNCH_SPEC_H
#define CMD_LAUNCH_SPEC_H

#include "launch/launcher.h"
#include "options.h"

/*
 * *spec stays NULL if the server is not ours to start. config and resumed may be
 * NULL. For a resumed run, this changes to the folder in which that began,
 * and reads again the script of which the run has only an excerpt. For a
 * foreign run, only what the user gives is used.
 */
int launch_spec_read(cJSON **spec, const struct options *o, const cJSON *config,
                     const struct rundir *resumed, struct error *err);

/* NULL if the run did not start its server. */
const cJSON *launch_spec_stored(const struct rundir *dir);

struct launcher *launch_spec_open(const cJSON *spec, bool as_running, struct loop *loop,
                                  struct error *err);

/* Sets files to the compose files that the launcher reads. Are they the ones that were named? */
bool launch_spec_files(const cJSON *spec, const struct launcher *launcher, struct strlist *files);

#endif
