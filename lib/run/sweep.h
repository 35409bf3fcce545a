/* A sweep: the grid of settings that --vary asks for, each a configuration with its edits. */
#ifndef RUN_SWEEP_H
#define RUN_SWEEP_H

#include "trial/suspects.h"

enum { SWEEP_MAX_CONFIGS = 256 };

/* Splits "KEY=A,B,C", where a value may be JSON with commas of its own. *key is to be freed. */
int sweep_read_axis(const char *text, char **key, struct strlist *values, struct error *err);

/*
 * The manifest's "configs": [{name, values, edits}], those with the same launch
 * together. defined has the user's own flags. An axis of context sizes is left
 * out, since those make tasks. NULL on error; empty if no other axis is left.
 */
cJSON *sweep_plan(const struct strlist *axes, const struct flag_list *defined,
                  const struct scene *scene, struct error *err);

/* Those of a configuration's edits that take a restart. */
void sweep_launch_edits(const cJSON *config, struct strlist *edits);

#endif
