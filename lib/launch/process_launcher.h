/* Restarting a server that was started by hand, from what its process shows. */
#ifndef LAUNCH_PROCESS_LAUNCHER_H
#define LAUNCH_PROCESS_LAUNCHER_H

#include "launch/launcher.h"
#include "launch/process.h"

/* The launch that a process shows: its arguments, and its folder and variables if it may be asked.
 */
void launch_of_process(struct launch_config *launch, const struct process *p);

/* Why the process could not be started again as it is, to be freed; or NULL. */
char *process_obstacle(const struct process *p, const struct launch_config *launch);

/* What else would notice that it was stopped, to be freed; or NULL. */
char *process_caution(const struct process *p);

struct launcher *launcher_for_process(struct loop *loop, const struct process *p);

/* The shell that had started such a launcher's process, as it was then; otherwise NULL. */
const struct launch_config *launcher_parent_shell(const struct launcher *l);

#endif
