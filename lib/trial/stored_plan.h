/* A plan in a run directory, from which the run can be resumed. */
#ifndef TRIAL_STORED_PLAN_H
#define TRIAL_STORED_PLAN_H

#include "store/rundir.h"
#include "trial/active_trial.h"

/* Stores the scenarios, and lists the tasks in the manifest. Does not save that. */
int plan_store(const struct plan *plan, struct rundir *dir, struct trial_context *ctx,
               struct error *err);

/* Notes in the manifest what the trials have shown: which tasks are skipped, varied or copies. */
void plan_note_findings(const struct plan *plan, struct manifest *manifest);

/* Fills an empty plan, from the directory alone. */
int plan_load(struct plan *plan, const struct rundir *dir, struct error *err);

#endif
