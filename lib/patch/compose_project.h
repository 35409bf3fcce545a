/* A compose project while its files are being edited. Private to lib/patch/compose*.c. */
#ifndef PATCH_COMPOSE_PROJECT_H
#define PATCH_COMPOSE_PROJECT_H

#include "launch/launcher.h"
#include "patch/draft.h"

/* Ways to make one change, from the smallest. */
enum way {
	WAY_VARIABLE, /* what a ${NAME} gave is changed where that gets its value */
	WAY_LITERAL,  /* it takes the place of the ${NAME} */
	WAY_OUTRANK,  /* the old entry stays, and the service gets one that wins */
};

struct compose_project {
	struct draft draft;
	const cJSON *given; /* the launcher's project */
	const char *service;
	char *folder;
	enum way way;
	cJSON *turned;  /* the new values of the variables that were changed in .env */
	char *exported; /* a variable that would have been, but which the shell sets */
};

/* compose_places.c: where things are written. */

/* A node of one of the files. Its number holds until something before it is edited. */
struct place {
	struct draft_file *file;
	size_t node;
	bool is_inherited; /* by `extends` */
};

struct places {
	struct place *items; /* to be freed */
	size_t count;
};

/* The mappings that make up the service, or with a key their members. The winner comes first. */
struct places compose_places(struct compose_project *p, const char *key);
struct place compose_winner(struct compose_project *p, const char *key); /* file may be NULL */

/* The files that give Compose its variables, and those that give the container its. Likewise. */
struct places compose_dotenvs(struct compose_project *p);
struct places compose_env_files(struct compose_project *p);

/* Gives the service its own copy of a member that it shares. False if it has one already. */
bool compose_unshare(struct compose_project *p, const char *key);

/* compose_values.c: values that hold variables. */

char *compose_expand(struct compose_project *p, const char *written); /* to be freed */
char *compose_escape(const char *value);                              /* to be freed */

/* What to write for this value, with the variables that it does not concern. To be freed. */
char *compose_respell(struct compose_project *p, const char *written, const char *value);
bool compose_set_scalar(struct compose_project *p, struct yaml_text *y, size_t node,
                        const char *value);

/* Changes the first of the files that sets it, or with NULL all. Says whether any did. */
bool compose_assign(struct compose_project *p, struct places files, const char *name,
                    const char *value);

/* Makes ${NAME} give this value, or with NULL be unset. */
bool compose_set_variable(struct compose_project *p, const char *name, const char *value);

/* compose_words.c: the entrypoint and the command. */

/* From the words that the service has now, of which the first `split` are its entrypoint. */
bool compose_set_words(struct compose_project *p, const struct strlist *old, size_t split,
                       const struct strlist *new);

/* The new JSON with the blanks of the old; NULL unless both are objects. To be freed. */
char *json_respaced(const char *old, const char *new);

/* compose_entries.c: the other members. A NULL value removes one. */

bool compose_set_member(struct compose_project *p, const char *key, const char *value);
bool compose_set_env(struct compose_project *p, const char *name, const char *value);
bool compose_set_volume(struct compose_project *p, const char *target, const char *volume);

/* compose_mounted.c: a script or a --config file in a volume. */

void compose_mounted_files(const struct launch_config *base, struct strlist *paths);

/*
 * An edited launch has the text of such a file in its command. This moves what differs back into
 * the file, and the file's name back into the goal. config is the whole project's.
 */
int compose_edit_mounted(struct compose_project *p, const cJSON *config,
                         const struct launch_config *base, struct launch_config *goal,
                         struct error *err);

#endif
