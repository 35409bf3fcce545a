/* Smaller versions of a chat request, each still a valid conversation. No I/O. */
#ifndef DIAGNOSE_REDUCE_H
#define DIAGNOSE_REDUCE_H

#include "base/json.h"

/* One way to cut a request into parts. */
struct cutter {
	const char *name; /* of its parts, for progress */
	size_t (*count)(const cJSON *request);
	/* With only the parts for which keep is true, and any that those cannot do without. To be
	 * freed. */
	cJSON *(*cut)(const cJSON *request, const bool *keep);
};

/* Coarsest first: messages, tools, earlier reasoning, stretches of text. Ends with a NULL name. */
extern const struct cutter cutters[];

/* The same shape, with each message's text replaced by filler of `scale` times its length. To be
 * freed. */
cJSON *reduce_to_filler(const cJSON *request, double scale);

size_t request_bytes(const cJSON *request);

#endif
