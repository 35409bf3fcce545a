/* What a launch comes to for its server, however it is written. Private to lib/patch. */
#ifndef PATCH_OUTCOME_H
#define PATCH_OUTCOME_H

#include "config/launch_config.h"

#define PART_VOLUME "the volume"
#define PART_COMMAND "the command"

/* An option, a key of an option's JSON value, a variable, or something else such as the image. */
struct part {
	enum { PART_OPTION, PART_VARIABLE, PART_OTHER } kind;
	char *name, *value;
	char *key;            /* "" unless it is within JSON, and then the value is JSON too */
	struct strlist words; /* the whole option */
	size_t starts;        /* how many of the ways in which the launch may go have it */
	size_t last_start;
};

struct outcome {
	struct part *parts;
	size_t count, starts;
	struct buf written; /* every argument and variable, even those that are outranked */
};

/* A variable that stands for an option counts as that option. The ignored ones are left out. */
struct outcome outcome_of(const struct launch_config *launch, const struct strlist *ignored);
void outcome_release(struct outcome *outcome);

enum presence { PRESENT_NEVER, PRESENT_SOMETIMES, PRESENT_ALWAYS };

enum presence outcome_has(const struct outcome *outcome, const struct part *part);
bool outcome_equal(const struct outcome *a, const struct outcome *b);

/* Do they set the same thing, to whatever value? */
bool part_is_rival(const struct part *a, const struct part *b);

/* As it would be typed in a shell. To be freed. */
char *part_as_typed(const struct part *part);

#endif
