/*
 * Makes one response of the streams of several attempts, and of calls that were taken from their
 * text. Events wait in a queue for as long as they may need changing, and a stream that needs no
 * change comes out byte for byte. No I/O.
 */
#ifndef PROTOCOL_STREAM_JOIN_H
#define PROTOCOL_STREAM_JOIN_H

#include "protocol/assembler.h"
#include "protocol/join_rules.h"

struct stream_join;

struct stream_join *stream_join_new(const struct protocol *protocol);
void stream_join_free(struct stream_join *s); /* takes NULL */

/* Feeds the assembler, and queues the events. Too many of them make the reply too large. */
void stream_join_feed(struct stream_join *s, struct assembler *a, const char *bytes, size_t len);

/* The length of the event that is not complete yet. */
size_t stream_join_unfinished(const struct stream_join *s);

/* Each of the rest adds to out what the client is to get. reply is that of the assembler. */

/* Passes on what is certain. clear says how much of each text is. */
void stream_join_pass(struct stream_join *s, const struct reply *reply,
                      const size_t clear[TEXT_KINDS], struct buf *out);

/* While text is held back: a piece of it that is empty, to show that the reply goes on. */
void stream_join_keep_alive(struct stream_join *s, struct buf *out);

/* The attempt has stalled, and another follows. */
void stream_join_retry(struct stream_join *s, const struct reply *reply, struct buf *out);

/* These end the response. The attempt stands; or it brought nothing, and the one before stands. */
void stream_join_finish(struct stream_join *s, const struct reply *reply, struct buf *out);
void stream_join_fall_back(struct stream_join *s, struct buf *out);

/* So does this, unless the client has had some of the markup: then it does nothing. */
bool stream_join_recover(struct stream_join *s, const struct reply *reply,
                         const struct text_calls *found, struct buf *out);

#endif
