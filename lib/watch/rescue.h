/*
 * A reply that is kept from the client for as long as it may yet be nudged, or have calls
 * recovered from its text. Streamed or whole, the attempts become one response. No I/O.
 */
#ifndef WATCH_RESCUE_H
#define WATCH_RESCUE_H

#include "classify/recovery.h"
#include "protocol/stream_join.h"

/* Starts as { 0 }, followed by rescue_init(). */
struct rescue {
	const cJSON *request; /* the client's; borrowed */
	bool recovers_calls;
	struct buf shown; /* the answer so far, which a nudge is to continue */
	size_t bytes;     /* of this attempt */

	struct stream_join *join; /* NULL for a whole reply */
	struct recovery_monitor monitors[TEXT_KINDS];
	bool has_answer; /* this attempt has more than white space there */

	struct buf whole;
	struct buf earlier_whole; /* as the client would have got it; empty in the first attempt */
	struct usage earlier;
};

void rescue_init(struct rescue *r, const cJSON *request, bool streams, bool recovers_calls);
void rescue_release(struct rescue *r);

/* Each of the rest adds to out what the client is to get. Of a whole reply, that comes at once. */

void rescue_feed(struct rescue *r, struct assembler *a, const char *bytes, size_t len,
                 struct buf *out);

/* The attempt has stalled in this way, and a nudge follows. */
void rescue_retry(struct rescue *r, const struct reply *reply, enum mode stall, struct buf *out);

/* These end the response. The attempt stands; or it brought nothing, and the one before stands. */
void rescue_finish(struct rescue *r, const struct reply *reply, struct buf *out);
void rescue_fall_back(struct rescue *r, struct buf *out);

/*
 * So does this, if the reply ends in calls that were left as text. It returns how many, and makes
 * the reply what the client gets.
 */
size_t rescue_recover(struct rescue *r, struct reply *reply, struct buf *out);

#endif
