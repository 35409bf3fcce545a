/* A sweep: the grid of settings that --vary asks for, each a configuration with its edits. */
#ifndef RUN_SWEEP_H
#define RUN_SWEEP_H

#include "run/run.h"

/*
 * Checks the axes, before the step is loaded. An axis of context sizes makes tasks rather than
 * configurations, so it comes back as *sizes, to be freed.
 */
int sweep_check(const struct step *step, const struct run_params *params, char **sizes,
                struct error *err);

/* Once the step is connected: puts the configurations into the manifest, grouped by launch. */
int sweep_plan(struct step *step, const struct run_params *params, struct error *err);
int sweep_allow_restarts(struct step *step, struct error *err);

/* Whether trials are copies depends on the server as it now runs, and on the replies so far. */
void sweep_note_copies(struct plan *plan, struct trial_context *ctx, struct sweep_record *record,
                       struct configuration *config);

#endif
