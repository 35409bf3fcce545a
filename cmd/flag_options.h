/* The flags that the user asks for: --flags, --define, and 'flags' in qwendiag.yaml. */
#ifndef CMD_FLAG_OPTIONS_H
#define CMD_FLAG_OPTIONS_H

#include "launch/flag.h"
#include "options.h"

/* Fills an empty list. With a resumed run's manifest, the flags are that run's. */
int flag_options_read(struct flag_list *flags, const struct options *o, const cJSON *config,
                      const cJSON *resumed, struct error *err);

/* Adds each built-in flag that needs no value. */
void flag_options_add_all(struct flag_list *flags);

/* The flags that a checked qwendiag.yaml defines. */
int flag_options_from_config(struct flag_list *defined, const cJSON *config, struct error *err);

#endif
