/* What the first replies of a task's trials show about whether those are copies. No I/O. */
#ifndef TRIAL_REPEATS_H
#define TRIAL_REPEATS_H

#include "protocol/reply.h"

/* Starts as { 0 }. */
struct repeats {
	uint64_t config;      /* a hash of the latest reply's configuration */
	uint64_t first, last; /* hashes of replies */
	int64_t replies;
	bool has_repeated, has_changed, has_passed;

	/* The replies that were expected to equal the one before, and those that did not. */
	int64_t expected, unequal;
	bool differ; /* so often that something else, such as batching, plays the part of chance */
};

enum repeat {
	REPEAT_NONE,     /* or one that means nothing, such as a short right answer */
	REPEAT_PREVIOUS, /* as from a server that is greedy or has a fixed seed */
	REPEAT_FIRST,    /* after many that differed, as from one that each launch seeds alike */
};

/* Is it the model's own, rather than an error or what was left by a broken connection? */
bool repeats_can_compare(const struct reply *reply);

/* Too long to come twice by chance? */
bool repeats_is_long(const struct reply *reply);

/* Takes a reply to a request that leaves room for chance, as far as is known. */
enum repeat repeats_note_sampled(struct repeats *r, const char *config, const struct reply *reply,
                                 bool failed);

/* Takes a reply to a deterministic request. */
void repeats_note_copy(struct repeats *r, const char *config, const struct reply *reply);

#endif
