/* What the launch rules may ask, whether the command or the running server tells it. Private. */
#ifndef DOCTOR_LAUNCH_FACTS_H
#define DOCTOR_LAUNCH_FACTS_H

#include "doctor/finding.h"
#include "flags/flag.h"

struct launch_facts {
	const struct flag_context *ctx;
	const struct launch_config *launch;
	const struct dialect *dialect;
	struct args args;
	struct doctor_findings *findings;             /* told of each setting that cannot be read */
	bool complete;                                /* every argument is in sight */
	cJSON *template_defaults, *sampling_defaults; /* may be NULL */
	cJSON *answers;                               /* of fact(), so far */
};

void launch_facts_init(struct launch_facts *f, const struct flag_context *ctx,
                       struct doctor_findings *findings);
void launch_facts_release(struct launch_facts *f);

/*
 * The value of a subject, of the kinds that data/launch-rules.yaml lists. "" for a switch that is
 * set or a fact that holds; NULL if it is not known to. Borrowed from the facts.
 */
const char *fact(struct launch_facts *f, const char *subject);

/* Is it a named fact, or a subject that has been asked for? */
bool fact_exists(const struct launch_facts *f, const char *name);

/* NAN, with which no comparison holds, if it is unknown or no number. */
double fact_number(struct launch_facts *f, const char *subject);

/* Is the option known to be turned on; or, if `on` is false, off? */
bool fact_switch(struct launch_facts *f, const char *option, bool on);

/* Is the option known not to be set? */
bool fact_lacks(struct launch_facts *f, const char *option);

/* A named fact, or a rule's `check`. The function returns its text, to be freed, or NULL. */
struct fact_function {
	const char *name;
	char *(*find)(struct launch_facts *f);
};

const struct fact_function *launch_check_named(const char *name); /* NULL if there is none */

/* The message of an entry of the rules, to be freed; NULL if its conditions or its check fail. */
char *launch_rule_message(struct launch_facts *f, const cJSON *rule);

#endif
