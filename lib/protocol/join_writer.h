/*
 * The client's side of a joined stream: it keeps track of the parts that the client has had, and
 * makes each frame continue them. Private to lib/protocol.
 */
#ifndef PROTOCOL_JOIN_WRITER_H
#define PROTOCOL_JOIN_WRITER_H

#include "protocol/join_rules.h"
#include "protocol/protocol.h"

/* What the client is to get of one text of the attempt. */
struct window {
	size_t from, to;
	bool is_spent; /* nothing of it is left to send, so no part is opened for it */
};

/* Starts as { protocol }, followed by join_writer_begin(). */
struct join_writer {
	const struct protocol *protocol;
	struct joined joined;
	bool rewrites;          /* the stream is no longer the server's own */
	bool wrote[TEXT_KINDS]; /* more than white space */
	size_t closed_count;    /* so many of the first parts are known to be closed */
	int64_t next_index;

	/* Of the attempt in flight. */
	int attempt; /* from 1 */
	size_t first_part;
	struct window windows[TEXT_KINDS];
	size_t offsets[CHANNELS]; /* of the next text */
	bool needs_break[CHANNELS];
};

void join_writer_begin(struct join_writer *w); /* an attempt */
void join_writer_release(struct join_writer *w);

/* Sends an event. It may change the frame, which is NULL if the event has none. */
void join_writer_send(struct join_writer *w, cJSON *frame, const char *raw, size_t len,
                      struct buf *out);

/* Sends a list of frames, as join_rules.h has them, and frees it. */
void join_writer_send_all(struct join_writer *w, cJSON *frames, struct buf *out);

/* Keeps a copy of a closing frame until it is known that no later attempt continues its part. */
void join_writer_defer(struct join_writer *w, cJSON *frame);

void join_writer_close_parts(struct join_writer *w, struct buf *out);

static inline enum text_kind channel_kind(enum channel channel)
{
	return channel == CHANNEL_ANSWER ? KIND_ANSWER : KIND_THINKING;
}

#endif
