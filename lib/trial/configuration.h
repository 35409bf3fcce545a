/* A configuration: one of the setups that a sweep or a bisect compares, and switching to it. */
#ifndef TRIAL_CONFIGURATION_H
#define TRIAL_CONFIGURATION_H

#include "launch/launcher.h"
#include "store/manifest.h"

/* { 0 } is the user's own setup, without a label. */
struct configuration {
	char *label;
	struct strlist edits;

	/* What the edits come to. */
	struct strlist launch_edits; /* those that take a restart */
	const struct protocol *api;  /* NULL unless it changes the route */
	cJSON *patch;                /* over the settings' own request fields; may be NULL */
	char *system;                /* added to the system prompt; may be NULL */

	/* Its replies with and without a lone </think> in their content. */
	int64_t inline_replies, other_replies;
};

/* edits may be NULL. */
void configuration_init(struct configuration *c, const char *label, const struct strlist *edits);
void configuration_release(struct configuration *c);

/* What edits change, as a user can paste it. launcher may be NULL. Release with map_change. */
struct change change_describe(const struct strlist *edits, const struct protocol *api,
                              const struct launch_config *base, struct launcher *launcher);

struct runner;

/* Is the server up, and started with these launch edits? */
bool configuration_is_served(const struct configuration *c, const struct runner *runner);

/*
 * Restarts the runner's managed server with these launch edits. STOP_SERVER_DOWN means that this
 * configuration will not start, and STOP_ERROR that none would. One that has started before may
 * only have met a GPU that was not yet free, so it gets a second try.
 */
enum stop configuration_switch(const struct configuration *c, struct runner *runner,
                               bool has_started_before, struct error *err);

/* A failure that one configuration causes skips that one, and does not end the run. */
enum blame {
	BLAME_NONE,
	BLAME_REQUEST, /* the server refuses the requests of runner->refused */
	BLAME_LAUNCH,  /* the server keeps dying with its launch edits, and needs a switch */
};

/* For how runner_run() has stopped. */
enum blame configuration_blame(struct runner *runner, enum stop stop);

#endif
