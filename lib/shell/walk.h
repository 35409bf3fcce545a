/*
 * Works out which commands a shell script would run, and with which words, without running any.
 *
 * It follows variables, arrays, conditions, loops and functions. What only a real run could tell,
 * such as a command's output, is carried along as an unknown piece of a word. A condition that
 * depends on one is a guess, and another walk can take its other branch.
 */
#ifndef SHELL_WALK_H
#define SHELL_WALK_H

#include "base/json.h"

/* A command that is not the shell's own. Its texts may have unknown pieces. */
struct invocation {
	struct strlist words;
	const cJSON *env; /* the exported variables */
	const char *folder;
	const char *typed; /* its words as they are written */
	const char *input; /* the rest of its line, with any here-document */
	bool is_piped_to;
};

struct guess {
	uint64_t place;
	bool is_likely; /* it tests a variable that is not set, but that a user could set */
};

/* The caller fills the first group, and zeroes the rest. */
struct walk {
	/* Says whether the command starts a server. That succeeds, and ends any loop around it. */
	bool (*run)(struct walk *walk, const struct invocation *call);
	/*
	 * The text for `source`, whose file is the call's second word, to be freed. NULL if it
	 * cannot be read, after which any variable may be set.
	 */
	char *(*read)(struct walk *walk, const struct invocation *call);
	const struct guess *flipped; /* the guesses to make the other way */
	size_t flipped_count;
	bool has_unread_variables; /* so that any may be set; the walk sets this too */

	struct guess *guesses;
	size_t guess_count;
	cJSON *variables;         /* the first value that each was used with, or null */
	struct strlist constants; /* what the conditions compare with */
	bool uses_arguments;      /* the outermost script uses "$@" */
	bool needs_argument;      /* it would have ended, for want of one */
	bool repeats_server;      /* one starts within `while` or `until` */
	bool gave_up;             /* at syntax that it does not know, or at a limit */

	struct strlist tested_files; /* the script can do without these */
	int depth, servers;
	long work;
};

/* params starts with $0. May be called again from the run hook, for a script that is called. */
void walk_script(struct walk *walk, const char *text, const struct strlist *params,
                 const cJSON *env, const char *folder);
void walk_release(struct walk *walk);

/* A word with its unknown pieces as they were written, such as $NAME. To be freed. */
char *walk_text(const char *word);
bool walk_knows(const char *word);
char *walk_unknown(const char *text); /* as one unknown piece; to be freed */

#endif
