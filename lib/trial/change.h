/* What some edits change, in the forms that a user can paste. */
#ifndef TRIAL_CHANGE_H
#define TRIAL_CHANGE_H

#include "launch/launcher.h"
#include "store/bisect_record.h"

/* To be released through map_change. launcher may be NULL. */
struct change change_describe(const struct strlist *edits, const struct launch_config *base,
                              struct launcher *launcher);

#endif
