/* Launchers for a container that was found running. */
#ifndef LAUNCH_CONTAINER_LAUNCHER_H
#define LAUNCH_CONTAINER_LAUNCHER_H

#include "launch/container.h"
#include "launch/launcher.h"

/*
 * The container is only stopped and started, and each trial runs in a copy of it. To recover from
 * a kill, give its name and not its id: one that was made with --rm has been replaced by then.
 */
struct launcher *launcher_for_container(struct loop *loop, const char *engine, const char *name,
                                        struct error *err);

/*
 * The compose service that a container's labels name, from any folder. Fails if Compose cannot
 * read it, as when a file has gone; launcher_for_container() may still do.
 */
struct launcher *launcher_for_service(struct loop *loop, const struct container *container,
                                      struct error *err);

/*
 * Why bringing the service up from its files would not put its running container back as it is;
 * NULL if it would, and for any launcher that has not followed a container of Compose's.
 */
const char *launcher_drift(const struct launcher *l);

/* Sets the mismatch or the caution, if a new container might not be what this one is. */
void launcher_check_container(struct launcher *l, const struct container *c);

#endif
