/* Trials of one task or request, read in launch order until there are enough. */
#ifndef SHRINK_BATCH_H
#define SHRINK_BATCH_H

#include "shrink/search.h"

struct batch {
	struct shrink *shrink;
	struct task *task;
	bool (*is_enough)(const struct batch *batch);
	struct configuration config;
	struct buf outcomes; /* the mode of each trial, or MODE_COUNT while it runs */
	size_t read;
	int64_t modes[MODE_COUNT], prompt_tokens;
	int64_t trials; /* less those that ended early */
	struct streak early;
	cJSON *failing; /* the first request that failed */
};

/* When a batch has had enough trials. */
typedef bool batch_rule(const struct batch *batch);

batch_rule has_a_failure, knows_the_rate, has_decided, has_confirmed, has_passed_or_will_not;

/* Both set s->stop. Of a task's batch, `failing` is the caller's to free. */
struct batch batch_of_task(struct shrink *s, struct task *task, batch_rule *is_enough,
                           struct error *err);
struct batch batch_of_request(struct shrink *s, cJSON *request, batch_rule *is_enough,
                              struct error *err);

/* Its trials in the mode that is being shrunk, or in its commonest failure until that is known. */
int64_t batch_hits(const struct batch *batch);
enum mode batch_commonest_failure(const struct batch *batch);

/* For a batch that the search cannot do without: stops it if too many trials ended early. */
void batch_require_replies(struct shrink *s, const struct batch *batch, struct error *err);

#endif
