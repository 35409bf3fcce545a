/* A server that a shell command runs, with any containers that the command starts. */
#ifndef LAUNCH_SHELL_SERVER_H
#define LAUNCH_SHELL_SERVER_H

#include "base/proc.h"
#include "launch/launcher.h"

/* Starts as { 0 }. */
struct shell_server {
	const char *owner; /* for TRIAL_LABEL; if NULL, one is made up */
	struct proc *proc;
	char *wrappers; /* the folder that is first on its PATH; see data/engine-wrapper.yaml */
};

/* The words that run a script. name becomes its $0, and may be NULL. */
struct strlist shell_argv(const char *script, const char *name);

/* Runs the command in launch->folder and with launch->inherited, and adds its output to l->log. */
int shell_server_start(struct shell_server *s, struct launcher *l,
                       const struct launch_config *launch, struct error *err);
bool shell_server_has_ended(struct shell_server *s, struct buf *how);

/* Also removes its containers, and frees all that it holds. Takes one that is not running. */
void shell_server_stop(struct shell_server *s, struct loop *loop);

#endif
