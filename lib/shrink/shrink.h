/* The driver of `shrink`: cuts a failing conversation down to a small one that still fails. */
#ifndef SHRINK_SHRINK_H
#define SHRINK_SHRINK_H

#include "session/step.h"

enum shrink_verdict { SHRINK_INCONCLUSIVE, SHRINK_CONFIRMED, SHRINK_NOT_REPRODUCED };

/* A request, and the trials that it failed. */
struct shrink_size {
	struct tally tally;
	int64_t messages, tools, bytes, prompt_tokens; /* only if there is a file */
};

/* Borrows from the session, and the path. */
struct shrink_result {
	const struct preview *preview; /* all that a dry run gives; otherwise NULL */
	size_t previewed_task;         /* the one that would be shrunk */

	enum shrink_verdict verdict;
	enum stop stop;
	enum mode mode;   /* MODE_OK if no failure was seen */
	const char *file; /* with the smallest request that failed; NULL if none did */
	struct shrink_size before, after;
	bool needs_only_length;

	int64_t trials, tokens;
	double seconds;
	struct server_access access;
};

/* path, where nothing may be yet, gets each request that is the best so far. */
int shrink_run(struct session *s, const struct step_params *params, const char *path,
               struct shrink_result *result, struct error *err);

#endif
