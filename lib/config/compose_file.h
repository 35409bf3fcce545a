/* Reading compose files where there is no Docker to do it. */
#ifndef CONFIG_COMPOSE_FILE_H
#define CONFIG_COMPOSE_FILE_H

#include "config/launch_config.h"

/*
 * To a single file, adds those that a plain `docker compose` in its folder would read with it: the
 * rest of COMPOSE_FILE, or else the override file.
 */
void compose_add_implied(struct strlist *files);

/*
 * The launch of a service, which is chosen as by service_choose(). Variables come from the
 * environment and from .env; include, extends and env_file are not followed.
 */
int compose_file_read(struct launch_config *launch, const struct strlist *files, const char *wanted,
                      struct error *err);

#endif
