/* What some edits change, in the forms that a user can paste. */
#ifndef BISECT_CHANGE_H
#define BISECT_CHANGE_H

#include "launch/launcher.h"

/*
 * Adds "change" and "diff" to an object, and those of "request", "system",
 * "command" and "compose_override" that apply. launcher may be NULL.
 */
void change_describe(cJSON *json, const struct strlist *edits, const struct launch_config *base,
                     struct launcher *launcher);

#endif
