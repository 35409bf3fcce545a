/* Replays a failure with raw tokens on, until a layer can be named or a bound is met. */
#ifndef WHY_WHY_H
#define WHY_WHY_H

#include "store/saved.h"
#include "trial/runner.h"
#include "why/layer.h"

/* The caller fills the first group. */
struct why {
	struct runner *runner;
	struct plan *plan;
	const struct saved_exchange *saved; /* the failure to explain; NULL for any that comes */
	int64_t most_replays;
	int64_t max_tokens; /* for one reply; 0 picks a default */
	int64_t own_seed;   /* of the saved request, which the first replay keeps; or negative */
	void (*step)(void *arg);
	void *arg;

	struct variant whole, streamed;
	int64_t cap;   /* the max_tokens that we impose; 0 if the request's own stands */
	bool streams;  /* the client's request does */
	bool asks_raw; /* until the server refuses */
	struct sampler sampler;
	struct finding original; /* of the saved failure */

	int64_t ordered, replays, capped, wanted_replays;
	int64_t counts[MODE_COUNT];
	struct eos_risk eos_risk;
	struct replay latest; /* a recurrence that awaits its ruling */
	cJSON *latest_facts;
	bool was_refused;

	/* The result. failure.request is NULL if it never recurred. */
	struct replay failure;
	struct layer_verdict verdict;
};

/* Settles the requests; why->whole.patch then holds what a replay adds. Generates nothing. */
void why_prepare(struct why *why);
enum stop why_run(struct why *why, struct error *err);

/* The finding, as qwendiag-why(1) describes it. In why_result.c. */
cJSON *why_result(const struct why *why);
void why_release(struct why *why);

#endif
