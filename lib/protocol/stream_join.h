/*
 * Joins the event streams of several attempts into one response, so that a
 * client sees one turn with one id and one finish reason. No I/O.
 */
#ifndef PROTOCOL_STREAM_JOIN_H
#define PROTOCOL_STREAM_JOIN_H

#include "protocol/assembler.h"

enum stream_join_part { PART_THINKING, PART_ANSWER, PART_COUNT };

/* Starts as { 0 }. */
struct stream_join {
	int attempt;                /* from 0; the first attempt's bytes pass unchanged */
	struct buf event;           /* one that is not complete yet */
	struct buf held;            /* from this attempt's finish on */
	struct buf fallback;        /* a valid ending, in case the next attempt brings nothing */
	cJSON *identity;            /* what names the response in its first frame */
	struct usage earlier;       /* the first prompt, and all output before this attempt */
	bool wrote[PART_COUNT];     /* an earlier attempt has text there */
	bool separated[PART_COUNT]; /* this attempt's has been set off from it */
};

/* Feeds the assembler, and adds to out what the client may have now. */
void stream_join_feed(struct stream_join *s, struct assembler *a, const char *bytes, size_t len,
                      struct buf *out);

/* The attempt has stalled, and another follows. Adds any text that came with its finish. */
void stream_join_retry(struct stream_join *s, const struct reply *reply, struct buf *out);

/* The attempt stands: adds its ending. */
void stream_join_finish(struct stream_join *s, struct buf *out);

/* The attempt brought nothing: adds the ending of the one before. */
void stream_join_fall_back(struct stream_join *s, struct buf *out);

/* For a protocol: the length of the first event that is held. */
size_t stream_join_first_held(const struct stream_join *s);

void stream_join_release(struct stream_join *s);

#endif
