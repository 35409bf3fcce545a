/* Replays a failure with raw tokens on, until a layer can be named or a bound is met. */
#ifndef WHY_INVESTIGATION_H
#define WHY_INVESTIGATION_H

#include "store/saved.h"
#include "why/why.h"

/* The caller fills the first group. */
struct investigation {
	struct why_result *found; /* filled in as it goes */
	struct runner *runner;
	struct plan *plan;
	const struct saved_exchange *saved; /* the failure to explain; NULL for any that comes */
	int64_t most_replays;
	int64_t max_tokens; /* for one reply; 0 picks a default */
	int64_t own_seed;   /* of the saved request, which the first replay keeps; or negative */

	/* The first asks chat completions for raw tokens; the second is as the client sends it. */
	struct configuration whole, streamed;
	int64_t cap;   /* the max_tokens that qwendiag imposes; 0 if the request's own stands */
	bool streams;  /* the client's request does */
	bool asks_raw; /* until the server refuses */
	struct finding original; /* of the saved failure */

	int64_t started, wanted_replays;
	struct replay latest; /* a recurrence that awaits its verdict */
	cJSON *latest_facts;
	bool was_refused;
};

/* Settles the requests; whole.patch then holds what a replay adds. Generates nothing. */
void investigation_prepare(struct investigation *inv);
enum stop investigation_run(struct investigation *inv, struct error *err);

/* In result.c: completes the result. */
void investigation_conclude(const struct investigation *inv);
void investigation_release(struct investigation *inv);

#endif
