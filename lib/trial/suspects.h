/* Working flags out for the server and the scenarios at hand. */
#ifndef TRIAL_SUSPECTS_H
#define TRIAL_SUSPECTS_H

#include "flags/flag.h"
#include "trial/active_trial.h"

/* Owns what its situation refers to, but for the setup and the server. */
struct scene {
	struct flag_context flag_context;
	cJSON *request;
};

/* live may be NULL. Only the tasks that are not skipped count. */
void scene_init(struct scene *scene, struct trial_context *ctx, const struct plan *plan,
                const struct launch_config *launch, const cJSON *live);
void scene_release(struct scene *scene);

/* by_program: a launcher will make the changes, and not a person who knows the command. */
void suspects_resolve(struct flag_list *flags, const struct scene *scene, bool by_program);

/* The names of the flags to suspect for these counts of the counted modes, likeliest first. */
void suspects_of(const int64_t counts[MODE_COUNT], mode_set counted, struct strlist *names);

/* {flag: reason}, for each built-in flag that is not in the list. To be freed. */
cJSON *suspects_not_tried(const struct flag_list *flags, const struct strlist *suspects,
                          const struct scene *scene, bool can_restart);

/*
 * Adds those of the named built-in flags that apply here, up to the number that
 * a search handles well. The names of those that only lack a way to restart the
 * server go to out_of_reach.
 */
void suspects_add(struct flag_list *flags, const struct strlist *names, const struct scene *scene,
                  bool can_restart, struct strlist *out_of_reach);

#endif
