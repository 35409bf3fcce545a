/* The edits of a server's arguments. Each takes the text after its kind. Private to lib/config. */
#ifndef CONFIG_EDIT_ARGS_H
#define CONFIG_EDIT_ARGS_H

#include "config/launch_config.h"

int edit_set_args(struct launch_config *launch, const char *text, struct error *err);
int edit_drop_args(struct launch_config *launch, const char *text, struct error *err);
int edit_first_arg(struct launch_config *launch, const char *text, struct error *err);

/* The same three, on a plain list. */
void args_change_set(struct args *args, const void *text);
void args_change_drop(struct args *args, const void *text);
void args_change_first(struct args *args, const void *text);

/* Returns -1. */
int edit_out_of_reach(const char *option, struct error *err);

#endif
