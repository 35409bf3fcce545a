/* What a running server shows of how it was started. That outranks any launch text. */
#ifndef LAUNCH_OBSERVATION_H
#define LAUNCH_OBSERVATION_H

#include "config/launch_config.h"
#include "launch/running.h"
#include "launch/server_log.h"
#include "server/server.h"

/* Starts as { 0 }. */
struct observation {
	const char *source; /* "the running process"; NULL if nothing was seen */
	struct strlist args;
	bool is_verbatim; /* a log leaves out defaults, and spells the rest in its own way */
	cJSON *env;       /* NULL if it cannot be seen. Never to be stored */
	char *command;    /* what may be shared of it */

	struct running_server running; /* empty unless it was looked for */
};

/* Replaces what it held. log is that of the server's start, or NULL. */
void observe(struct observation *o, const struct server *server, const struct endpoint *endpoint,
             const struct server_log *log);
void observation_release(struct observation *o);

/* All that is known of a launch that no text describes. Its kind is CONFIG_UNSEEN if that is
 * nothing. */
void observation_as_launch(const struct observation *o, const struct dialect *dialect,
                           struct launch_config *launch);

/* Makes the launch answer from what was seen, if anything was. */
void observation_apply(const struct observation *o, struct launch_config *launch);

/*
 * The first setting that differs between `base` and `changed`, and that the server has not got as
 * `started` gives it; or NULL. To be freed.
 */
char *observation_lacks(const struct observation *o, const struct launch_config *base,
                        const struct launch_config *changed, const struct launch_config *started);

#endif
