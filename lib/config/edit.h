/*
 * An edit is one change, written KIND:TEXT as --define takes it. Built-in flags
 * yield the same strings, and a run directory stores them.
 */
#ifndef CONFIG_EDIT_H
#define CONFIG_EDIT_H

#include "config/launch_config.h"

/* Checks what a user wrote. Returns it in the usual spelling, with any @FILE read in; or NULL. */
char *edit_parse(const char *text, struct error *err);

/* The same for what a run has stored. That may come from anyone, so it names no file. */
char *edit_restore(const char *text, struct error *err);

bool edit_needs_restart(const char *edit);
bool edits_need_restart(const struct strlist *edits);

/* Of stored edits: was a secret in them left out? */
bool edits_lost_secret(const struct strlist *edits);

/* Cuts each new command down to the excerpt that may be shared. */
void edits_cut_scripts(struct strlist *edits);

/* "remove --speculative-config; request temperature=1". To be freed. */
char *edits_describe(const struct strlist *edits);

/* Applies those that need a restart. A new command goes first, so that the others change it. */
int edits_apply(const struct strlist *edits, struct launch_config *launch, struct error *err);

/* Makes those that change arguments to a plain list of them. Says whether all are of that kind. */
bool edits_change_args(const struct strlist *edits, struct args *args);

/* Do they give the cache or the weights a narrower type? */
bool edits_lower_precision(const struct strlist *edits, const struct launch_config *base);

/* Collects the rest: fields as a patch, and text to add to the system prompt. */
void edits_for_request(const struct strlist *edits, cJSON *patch, struct buf *system);

/* The route that they send requests over. */
const struct protocol *edits_api(const struct strlist *edits, const struct protocol *absent);

/* For showing: names the requests' fields as a client must on this route, or on the edits' own. */
void edits_respell(struct strlist *edits, const struct protocol *api);

#endif
