/* A run's gate: its rules, from the manifest; and its verdicts, in words and as JSON. */
#ifndef RUN_GATING_H
#define RUN_GATING_H

#include "run/summary.h"

/* Gives each row its rule and its baseline. */
void gating_begin(struct summary *s);

/* Feeds the row's gate the trials that have ended, up to the first that has not. */
void gating_advance(const struct summary *s, struct row *row);

/* One sentence on what was proved, or on what it would take. To be freed. */
char *gating_explain(const struct summary *s, const struct row *row);
cJSON *gating_json(const struct summary *s, const struct row *row);

#endif
