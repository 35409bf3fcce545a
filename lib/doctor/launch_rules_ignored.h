/* The launch rules on settings that do not do what they say. Private to launch_rules.c. */
#ifndef DOCTOR_LAUNCH_RULES_IGNORED_H
#define DOCTOR_LAUNCH_RULES_IGNORED_H

#include "doctor/launch_facts.h"

char *rule_ignored_sampling(struct launch_facts *f);
char *rule_maybe_ignored_sampling(struct launch_facts *f);
char *rule_ignored_neutral_sampling(struct launch_facts *f);
char *rule_ignored_backend(struct launch_facts *f);
char *rule_ignored_variable(struct launch_facts *f);
char *rule_ignored_false(struct launch_facts *f);
char *rule_ignored_json(struct launch_facts *f);
char *rule_ignored_thinking_switch(struct launch_facts *f);
char *rule_ignored_spec_none(struct launch_facts *f);

#endif
