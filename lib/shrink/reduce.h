/* Smaller versions of a chat request, each still a valid conversation. No I/O. */
#ifndef SHRINK_REDUCE_H
#define SHRINK_REDUCE_H

#include "protocol/request.h"

/* One way to cut a request into parts. */
struct reducer {
	const char *doing; /* for a progress line */
	size_t (*count)(const cJSON *request);
	/* With only the parts for which keep is true, and any that those cannot do without. To be
	 * freed. */
	cJSON *(*cut)(const cJSON *request, const bool *keep);
};

/*
 * Coarsest first: messages, parallel calls, tools, parts of content, earlier
 * reasoning, stretches of text. Ends with a NULL entry.
 */
extern const struct reducer reducers[];

/* With only the user's last message, and the tools. To be freed. */
cJSON *reduce_to_last_turn(const cJSON *request);

/* The same settings, with no tools and one user message of this much filler. To be freed. */
cJSON *reduce_to_filler(const cJSON *request, size_t bytes);

/* Of all of it, as JSON. */
size_t request_bytes(const cJSON *request);

#endif
