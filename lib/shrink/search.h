/* Cuts a failing request down while the same mode still appears at a comparable rate. */
#ifndef SHRINK_SEARCH_H
#define SHRINK_SEARCH_H

#include "stats/search.h"
#include "stats/streak.h"
#include "trial/runner.h"

/* A request that fails, and the trials that showed it. */
struct candidate {
	cJSON *request;
	struct tally tally;
	int64_t prompt_tokens;
	bool is_filler; /* only if a short one did not fail: the failure needs only length */
};

/* The caller fills the first group. */
struct shrink {
	struct runner *runner;
	struct task *task;
	/* With each request that is the best so far. An error stops the search. */
	int (*improved)(void *arg, const cJSON *request, struct error *err);
	void *arg;

	enum mode mode; /* MODE_OK until a failure has been seen */
	double rate;
	struct candidate *trail; /* the original, then each smaller one that was accepted */
	size_t count;
	bool confirmed;
	struct tally fresh;      /* the confirming trials of the best */
	struct tally first_look; /* at the original, however that came out */
	const char *doing;
	enum stop stop;

	/* On a server that has gone bad, every request "still fails". */
	struct streak failures;   /* over the trials of all requests */
	size_t trusted;           /* the length of the trail when a trial last passed */
	struct candidate control; /* the request that failed least; its request may be NULL */
};

/* With STOP_DONE and an empty trail, the failure did not reproduce. */
enum stop shrink_search(struct shrink *s, struct error *err);

void shrink_release(struct shrink *s);

#endif
