/* Turns the bytes of a response body, streamed or whole, into a reply. */
#ifndef PROTOCOL_ASSEMBLER_H
#define PROTOCOL_ASSEMBLER_H

#include "http/sse.h"
#include "protocol/reply.h"

enum {
	REPLY_MAX_BYTES = 64 << 20, /* on the wire: about 250,000 streamed tokens */
	REPLY_MAX_TEXT = 16 << 20,
};

/* Starts as { .reply = ... }. */
struct assembler {
	struct reply *reply; /* borrowed */
	enum { BODY_UNKNOWN, BODY_WHOLE, BODY_STREAM } kind;
	struct sse_reader sse;
	struct buf pending; /* a whole body, or the data lines of an unfinished event */
	struct buf stray;   /* the first line that belongs in no event stream */
	enum { EVENT_MESSAGE, EVENT_ERROR, EVENT_OTHER } event;
	size_t bytes;
	bool has_line;    /* a body that began as a whole one has had a line end */
	bool keeps_frame; /* for a caller that would otherwise parse it again */
	cJSON *frame;     /* the latest, which that caller may take */
};

/* False once more bytes are of no use: the last event has come, or the reply is too large. */
bool assembler_feed(struct assembler *a, const char *bytes, size_t len);

/* Takes in what is left, and releases the assembler. */
void assembler_finish(struct assembler *a);

#endif
