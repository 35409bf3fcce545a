/* --dry-run: what would be sent, and what would be changed. */
#ifndef CMD_PREVIEW_H
#define CMD_PREVIEW_H

#include "flags/flag.h"
#include "session.h"

/* The first request of each task, and the change that each of a sweep's configurations, if any,
 * makes. */
void preview_requests(struct session *s, const cJSON *configs);

/* The exact change that each resolved flag makes. */
void preview_flags(struct session *s, const struct flag_list *flags,
                   const struct launch_config *launch);

#endif
