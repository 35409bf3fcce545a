/* A task: one scenario at one context size, fitted to the server so that it can pass. */
#ifndef TRIAL_TASK_H
#define TRIAL_TASK_H

#include "scenario/scenario.h"
#include "server/server.h"
#include "trial/repeats.h"

struct task {
	const struct scenario *scenario;
	char *name;    /* "chess", "long-context@32k"; unique in its plan and safe in a file name */
	int64_t size;  /* of the first prompt, in tokens; 0 leaves it as it is */
	char *skipped; /* why the server cannot play it, or NULL */

	size_t filler_bytes;
	cJSON *filler;         /* see task_filler() */
	int64_t prompt_tokens; /* an estimate for the first request */
	double bytes_per_token;
	bool measured; /* by the model's own tokenizer */
	bool uncapped; /* the server has refused qwendiag's max_tokens */

	/* About the trials so far: see variation.h. */
	unsigned varied;
	bool has_copies;     /* among those of no configuration */
	bool hides_sampling; /* a saved request, whose temperature nothing shows */
	struct repeats repeats;
};

/* The scenarios of a run, and their tasks. Owns both. Starts as { 0 }. */
struct plan {
	struct scenario **scenarios;
	size_t scenario_count;
	struct task *tasks;
	size_t count;
};

/* Takes the scenario, even on failure. sizes, such as "8k,32k", overrides its own, or is NULL. */
int plan_add(struct plan *plan, struct scenario *scenario, const char *sizes, struct error *err);

/* Sizes each task, or skips it. Asks the server, unless the endpoint is NULL. */
void plan_fit(struct plan *plan, const struct server *server, const struct endpoint *endpoint);

struct task *plan_find(const struct plan *plan, const char *name);

/* How many tasks are not skipped; and one of those, counting round and round. */
size_t plan_runnable(const struct plan *plan);
struct task *plan_pick(const struct plan *plan, uint64_t index);

void plan_release(struct plan *plan);

/* Have its replies all been the same, where nothing rules out greedy sampling? */
bool task_may_be_greedy(const struct task *task);

/* Made when first wanted. */
const cJSON *task_filler(struct task *task);

/*
 * The context that a trial takes if one of its replies runs to the limit; 0 if there is no limit.
 * The patches, which end with NULL, go over its requests. The server counts the tokens unless the
 * endpoint is NULL.
 */
int64_t task_most_tokens(const struct task *task, const cJSON *const *patches,
                         const struct server *server, const struct endpoint *endpoint);

/*
 * The max_tokens for a request that holds `known` tokens by the server's count
 * and more by estimate; 0 to send none.
 */
int64_t task_output_cap(const struct task *task, int64_t context, int64_t known, int64_t estimated);

/* The largest that is safe to send, for a route that insists on one. */
int64_t task_output_room(int64_t context, int64_t known, int64_t estimated);

#endif
