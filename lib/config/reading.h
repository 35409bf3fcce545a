/* What a launch would start, worked out from its text without running any of it. */
#ifndef CONFIG_READING_H
#define CONFIG_READING_H

#include "config/launch_config.h"

/* What is not known stays as it is written, such as $NAME. */
struct server_start {
	const struct dialect *dialect; /* NULL unless the program or the image is known */
	char *program;
	bool is_direct; /* no unread script stands between these arguments and the server */
	struct strlist args;
	cJSON *env;
	char *folder; /* NULL if it is not known */

	bool in_container;
	const char *env_prefix; /* what a variable's name needs to get past Apptainer; or NULL */
	char *image;            /* may be NULL */
	struct strlist run_options; /* of a `docker run` */
	struct strlist mounts;      /* SOURCE:TARGET */
	struct strlist patches; /* commands in the container that change the server, as written */

	/* The first script file on the way to the server; else NULL. */
	char *script_name, *script_text, *script_shell;
};

struct reading {
	/* The likeliest, and then any others that a command's outcome could lead to. At least one.
	 */
	struct server_start *starts;
	size_t count;

	cJSON *variables;         /* see struct walk */
	struct strlist constants; /* likewise */
	struct strlist unread;    /* files of variables */
	struct strlist others;    /* the commands that lead to no known server */
	bool uses_arguments, needs_argument, repeats_server, starts_several;
	size_t detours;   /* guesses that had to be reversed to reach the server */
	bool is_as_typed; /* the script could not be followed, so only the server's line was read */

	char *key; /* of the launch that it is for */
};

/* Lasts until the launch is changed or released. */
const struct reading *launch_reading(const struct launch_config *launch);
void reading_free(struct reading *reading);

/* Where a file of the server's is on this machine, to be freed; NULL if that cannot be told. */
char *start_host_path(const struct server_start *start, const char *path);

/* Private to lib/config, in server_start.c. */
void start_copy(struct server_start *to, const struct server_start *from);
void start_release(struct server_start *start);

#endif
