/* The server that is running at an address of this machine: its process, and its container. */
#ifndef LAUNCH_RUNNING_H
#define LAUNCH_RUNNING_H

#include "config/launch_config.h"
#include "http/url.h"
#include "launch/container.h"
#include "launch/process.h"

struct running_server {
	struct listener listener;
	struct process process; /* its pid is 0 unless a model server's process is seen */
	struct container_list containers;
	const struct container *container; /* one of those, or NULL */
};

/* Stops nothing, and asks a container engine only if the listener is no plain process. */
void running_server_find(struct running_server *r, struct loop *loop, const struct url *url);
void running_server_release(struct running_server *r);

/* The unit that started it, as --systemd takes it, to be freed; or NULL. */
char *running_server_unit(const struct running_server *r, struct loop *loop);

#endif
