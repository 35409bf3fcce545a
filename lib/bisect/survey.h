/*
 * Trials before a search, which show which scenario to use and which modes occur, and are part of
 * no proof. The tasks take turns until a few trials have failed, or until enough have not.
 */
#ifndef BISECT_SURVEY_H
#define BISECT_SURVEY_H

#include "bisect/dispatch.h"

struct trial_counts survey_count(const struct trial_log *log);

/* Skips all but the one with the most failures a minute. */
void survey_choose_scenario(struct step *step, const struct trial_log *log);

/* For a director: all servers play this configuration, for at most so many clean trials. */
bool survey_order(const struct trial_log *log, int64_t clean, const struct fleet_view *view,
                  uint32_t config, struct fleet_order *order);

#endif
