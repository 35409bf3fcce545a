/* What the launch rules may ask, whether the command or the live server tells it. Private. */
#ifndef DOCTOR_LAUNCH_FACTS_H
#define DOCTOR_LAUNCH_FACTS_H

#include "doctor/finding.h"
#include "flags/flag.h"

struct launch_facts {
	const struct flag_context *at;
	const struct launch_config *launch;
	const cJSON *live; /* may be NULL */
	enum dialect_id server;
	struct args args;
	struct doctor_findings
		*findings; /* told of each setting that is asked for and cannot be read */
	cJSON *template_defaults, *overrides; /* may be NULL */
	struct strlist kept;                  /* the strings that have been lent out */

	const char *model;  /* every name that it goes by */
	const char *tag;    /* the server's version, or its image's; may be NULL */
	const char *denial; /* see launch_config_file_denial() */
	double context;     /* NAN if unknown */
	bool complete;      /* every argument is in sight */
	bool hybrid;        /* Qwen3.5 and its kin, which mix attention with recurrent layers */
	bool thinks;        /* a Qwen model that does, and has not been told otherwise */
	bool speculates, uses_mtp;
	bool caches_prefixes; /* means something only for a hybrid on vLLM */
};

void launch_facts_init(struct launch_facts *f, const struct flag_context *at,
                       const char *unread_variables, struct doctor_findings *findings);
void launch_facts_release(struct launch_facts *f);

/* Borrowed from the facts. "" for a switch; NULL if it is not known to be set. */
const char *fact_option(struct launch_facts *f, const char *option);
const char *fact_variable(struct launch_facts *f, const char *name);

/* Is the switch set, and not undone by its opposite later on? */
bool fact_switch(struct launch_facts *f, const char *option, const char *opposite);

/* Is the option known not to be set? */
bool fact_lacks(struct launch_facts *f, const char *option);

/* These give NAN, with which no comparison holds, for what is unknown. */
double fact_number(struct launch_facts *f, const char *option);
double fact_sampling(struct launch_facts *f, const char *name, const char *llama_cpp_option);

/* The KV cache's coarsest type; NULL if none is named. */
const char *fact_cache_type(struct launch_facts *f);

/* What a rule returns: its message, to be freed, or NULL. */
static inline char *say_if(bool holds, const char *message)
{
	return holds ? xstrdup(message) : NULL;
}

#endif
