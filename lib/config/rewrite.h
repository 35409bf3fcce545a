/*
 * Changing a launch so that its server gets other arguments. They may be anywhere: on its line, in
 * an array, in a variable, or in a script that it calls. Each place is tried, and a change is kept
 * only if the launch then reads as it should. Private to lib/config.
 */
#ifndef CONFIG_REWRITE_H
#define CONFIG_REWRITE_H

#include "config/launch_config.h"
#include "config/word_list.h"

/* To make the change twice must be the same as to make it once. */
struct args_change {
	void (*make)(struct args *args, const void *arg);
	const void *arg;
};

/* Both say whether they could, and otherwise leave the launch as it was. */
bool rewrite_args(struct launch_config *launch, const struct args_change *change);

/* For other words than the server's: changes lists until `holds` is true of the launch. */
bool rewrite_words(struct launch_config *launch, word_list_change *change,
                   bool (*holds)(const struct launch_config *launch, const void *arg),
                   const void *arg);

/* A NULL value unsets it. */
void rewrite_variable(struct launch_config *launch, const char *name, const char *value);

/* The same for any order of the options. To be freed. */
char *args_signature(const struct args *args);

#endif
