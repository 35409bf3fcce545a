/* Working flags out for the server and the scenarios at hand. */
#ifndef TRIAL_SUSPECTS_H
#define TRIAL_SUSPECTS_H

#include "flags/flag.h"
#include "trial/active_trial.h"

/*
 * Fills in what the tasks that are not skipped say about the flags. Returns the first request,
 * which the context borrows. To be freed.
 */
cJSON *suspects_describe_plan(struct flag_context *context, struct trial_context *ctx,
                              const struct plan *plan);

/* by_program: a launcher will make the changes, and not a person who knows the command. */
void suspects_resolve(struct flag_list *flags, const struct flag_context *context, bool by_program);

/* The names of the flags to suspect for these counts of the counted modes, likeliest first. */
void suspects_of(const int64_t counts[MODE_COUNT], mode_set counted, struct strlist *names);

enum { SUSPECTS_AT_ONCE = 8 }; /* that a search handles well */

/* Adds a reason for each built-in flag that is not in the list. tries_all: suspects or not. */
void suspects_not_tried(struct dict *reasons, const struct flag_list *flags,
                        const struct strlist *suspects, const struct flag_context *context,
                        bool can_restart, bool tries_all);

/*
 * Adds those of the named built-in flags that apply here, until the list has so many. The names of
 * those that only lack a way to restart the server go to out_of_reach, which may be NULL.
 */
void suspects_add(struct flag_list *flags, const struct strlist *names,
                  const struct flag_context *context, bool can_restart, size_t most,
                  struct strlist *out_of_reach);

#endif
