/*
 * Trials before the search begins, on the server as it is. They show which
 * scenario to use and which modes occur. They are part of no proof.
 */
#ifndef BISECT_SURVEY_H
#define BISECT_SURVEY_H

#include "bisect/trial_log.h"

#define SURVEY_LABEL "survey"

struct sums survey_sum(const struct trial_log *trial_log);

/*
 * Plays the tasks in turn until a few trials have failed, or until enough have not. step is called
 * after each.
 */
enum stop survey_run(struct trial_log *trial_log, void (*step)(void *arg), void *arg,
                     struct error *err);

/* The task with the most failures a minute; NULL if none has failed. */
const struct task *survey_best_task(const struct trial_log *trial_log);

#endif
