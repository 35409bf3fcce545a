/* What run.json says about a run, and how a run is taken up again from it. */
#ifndef TRIAL_MANIFEST_H
#define TRIAL_MANIFEST_H

#include "store/rundir.h"
#include "trial/active_trial.h"

/* The server and how to reach it, less credentials. To be freed. */
cJSON *manifest_describe_server(const struct server *server, const struct endpoint *endpoint,
                                bool simulated);

/* Stores the scenarios, and lists the tasks in the manifest. Does not save that. */
int manifest_add_plan(struct rundir *dir, const struct plan *plan, struct trial_context *ctx,
                      struct error *err);

/* Notes in the manifest what the trials have shown: which tasks are skipped, varied or copies. */
void manifest_update_plan(struct rundir *dir, const struct plan *plan);

/* Fills an empty plan, from the directory alone. */
int manifest_load_plan(const struct rundir *dir, struct plan *plan, struct error *err);

#endif
