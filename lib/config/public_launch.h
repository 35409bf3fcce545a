/*
 * A launch as a stranger can repeat it: the server's final arguments and its variables, with no
 * script around them, no secret, and none of the user's folders.
 */
#ifndef CONFIG_PUBLIC_LAUNCH_H
#define CONFIG_PUBLIC_LAUNCH_H

#include "config/launch_config.h"

/* Starts as { 0 }. The user's files are named as if they lay in the current folder. */
struct public_launch {
	char *command;          /* for a shell; NULL if nothing is known */
	char *seen_in;          /* where its arguments were seen; NULL if they were only read */
	struct strlist unknown; /* phrases for what the command may lack */

	/* Of a container. */
	char *image;
	char *program;              /* the server's, unless that is not known */
	struct strlist gpu_options; /* words for `docker run` */
	struct strlist patch_mounts, patch_commands;
};

/* What the running server adds to its launch. Any part may be missing. */
struct launch_sighting {
	const char *program;
	const cJSON *env;       /* of its process */
	const cJSON *image_env; /* NAME=VALUE texts, which go without saying */
	int port;               /* at which it was reached */
};

void public_launch_make(struct public_launch *p, const struct launch_config *launch,
                        const struct launch_sighting *seen);

#endif
