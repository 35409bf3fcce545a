/* A systemd service as a launch configuration, and the drop-in that changes it into another. */
#ifndef CONFIG_UNIT_FILE_H
#define CONFIG_UNIT_FILE_H

#include "config/launch_config.h"

/* The drop-in that is there while qwendiag measures. Later names outrank earlier ones. */
#define UNIT_DROP_IN "zzzz-qwendiag.conf"

/* Reads a unit file, or what `systemctl cat` prints. launch is to be released only on success. */
int unit_file_read(struct launch_config *launch, const char *path, const char *text,
                   struct error *err);

enum unit_scope { SCOPE_UNKNOWN, SCOPE_SYSTEM, SCOPE_USER };

struct unit {
	char *name;
	enum unit_scope scope;
	bool is_here;         /* it is this machine's, so a file that is missing here is missing */
	cJSON *inherited;     /* the variables that its manager gives it */
	cJSON *drafts;        /* borrowed; see drafts.h. May be NULL. */
	struct strlist paths; /* of its file and its drop-ins */

	/* As the files have it. A specifier whose value is not known stays as it is written. */
	cJSON *commands; /* each has "words", a "prefix" such as "-", and perhaps an "argv0" */
	cJSON *assigned; /* by Environment= */
	struct strlist env_files, unset;
	char *folder;
	bool is_oneshot;
	struct buf unknown_specifiers; /* their letters, in the commands */

	/* Set by unit_resolve(). */
	cJSON *env;
	cJSON *env_file_of; /* for each variable that a file sets */
	struct strlist unread;
};

void unit_init(struct unit *unit, const char *name, enum unit_scope scope);
void unit_release(struct unit *unit);

/* Takes the unit's file, and then each drop-in. */
int unit_add_file(struct unit *unit, const char *path, const char *text, struct error *err);

/* Once, after the last file: reads each EnvironmentFile=, and on success sets up launch. */
int unit_resolve(struct unit *unit, struct launch_config *launch, struct error *err);

/* Shell text that, given these variables, means what its ExecStart= does. To be freed. */
char *unit_command(const struct unit *unit, const cJSON *env);

/* In unit_drop_in.c. Both are to be freed. */

/* What to paste into `systemctl edit`. */
char *unit_fix(const struct unit *unit, const struct launch_config *launch);

/*
 * The same for measuring: nothing restarts the server or limits its starts. Only a later file
 * outranks an EnvironmentFile=, so what is set is added to `variables`, to be saved at that path.
 */
char *unit_trial(const struct unit *unit, const struct launch_config *launch,
                 const char *variables_path, struct buf *variables);

#endif
