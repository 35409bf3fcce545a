/*
 * Keeping trials from being copies of one another. Where a server has a fixed
 * seed, each request gets its own. Where seeds cannot help, each trial's prompt
 * gets a marker. A saved request's prompt is never changed.
 */
#ifndef TRIAL_VARIATION_H
#define TRIAL_VARIATION_H

#include "base/json.h"

/* What the trials on one server share. Starts as { 0 }. */
struct variation {
	int64_t salt;       /* stands in for --seed, so that no two runs are copies either */
	bool has_repeated;  /* the server does not say why, so vary all that may be varied */
	bool refuses_seeds; /* the server has said so */
	unsigned told;      /* what the user has heard to be varied */
	bool told_of_copies;
};

struct active_trial;
struct reply;

/* The seed of the trial's next request. */
int64_t variation_seed(const struct active_trial *active);

/*
 * Gives an otherwise finished request its seed, if it needs one. True if the
 * conversation has just been given a marker, so that the request is out of date.
 */
bool variation_apply(struct active_trial *active, cJSON *request);

/* As a request goes out: notes in the task what was varied, and tells the user once. */
void variation_announce(struct active_trial *active);

/* Learns from a reply that has been judged. True if its request is to be built and sent anew. */
bool variation_learn(struct active_trial *active, const struct reply *reply);

#define GREEDY_CAVEAT                                                                              \
	"The replies were the same word for word. If the server is greedy by default, they are "   \
	"one observation, which any change may turn; give it a temperature with --set."

#endif
