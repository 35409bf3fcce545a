/* The edits of a compose service's or a `docker run`'s container. Private to lib/config. */
#ifndef CONFIG_EDIT_CONTAINER_H
#define CONFIG_EDIT_CONTAINER_H

#include "config/launch_config.h"

int edit_image(struct launch_config *launch, const char *image, struct error *err);
int edit_add_volume(struct launch_config *launch, const char *volume, struct error *err);
int edit_drop_volume(struct launch_config *launch, const char *path, struct error *err);

/* Skips a command with which the entrypoint patches the server. */
int edit_drop_command(struct launch_config *launch, const char *command, struct error *err);

#endif
