/* A variable by which a script lets its user turn an option off, or give it another value. */
#ifndef CONFIG_TOGGLE_H
#define CONFIG_TOGGLE_H

#include "config/launch_config.h"

/*
 * An edit such as "env:SPEC_N=0" that does to the server's arguments what these edits would; NULL
 * if there is none, or if the arguments are written out on the server's own line. To be freed.
 */
char *toggle_find(const struct launch_config *launch, const struct strlist *edits);

#endif
