/* Following a launch through wrappers, containers and scripts to its server. Private. */
#ifndef CONFIG_FOLLOW_H
#define CONFIG_FOLLOW_H

#include "config/reading.h"
#include "config/server_command.h"
#include "shell/walk.h"

/* One walk. The caller sets walk.flipped and argument, and zeroes the rest. */
struct follower {
	struct walk walk;
	const char *argument;             /* for the script; may be NULL */
	const struct server_start *place; /* the container and the script that the walk is in */
	struct strlist patches, unread, others;
	cJSON *drafts;

	struct server_start best;
	enum likelihood likelihood; /* of the best */
	int known_servers;
};

void follow(struct follower *f, const struct launch_config *launch);
void follower_release(struct follower *f);

/* Where a launch begins: its folder, its variables and any container. To be released. */
struct server_start follow_origin(const struct launch_config *launch);

#endif
