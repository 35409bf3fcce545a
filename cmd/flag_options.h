/* The flags that the user asks for: --flags, --define, and 'flags' in qwendiag.yaml. */
#ifndef CMD_FLAG_OPTIONS_H
#define CMD_FLAG_OPTIONS_H

#include "flags/flag.h"
#include "options.h"
#include "store/rundir.h"

/* Fills an empty list. With a resumed run, the flags are that run's. */
int flag_options_read(struct flag_list *flags, const struct options *o, const cJSON *config,
                      const struct rundir *resumed, struct error *err);

/* Adds each built-in flag that needs no value. */
void flag_options_add_all(struct flag_list *flags);

/* The user's own flags. The first *inline_count, unless that is NULL, are those of --define. */
int flag_options_defined(struct flag_list *defined, const struct options *o, const cJSON *config,
                         size_t *inline_count, struct error *err);

#endif
