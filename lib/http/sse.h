/* Splits a server-sent event stream into its lines, however the bytes arrive. */
#ifndef HTTP_SSE_H
#define HTTP_SSE_H

#include "base/json.h"

enum sse_field {
	SSE_BLANK, /* ends an event */
	SSE_DATA,
	SSE_EVENT,
	SSE_ERROR, /* not in the standard, but older llama.cpp sends it */
	SSE_OTHER, /* a comment, or a field of no interest */
};

struct sse_line {
	enum sse_field field;
	const char *value; /* not NUL-terminated; borrowed until the next call */
	size_t len;
};

/* Starts as { 0 }. The caller bounds the length of a line. */
struct sse_reader {
	struct buf partial;
	bool partial_returned, after_cr;
};

/* Takes the next complete line off the bytes. False when they are used up. */
bool sse_next(struct sse_reader *r, const char **bytes, size_t *len, struct sse_line *line);

/* At the end of the stream: the last line, if it lacks its line end. */
bool sse_rest(struct sse_reader *r, struct sse_line *line);

void sse_release(struct sse_reader *r);

/* Writes one event, and frees its data. */
void sse_add_json(struct buf *out, cJSON *data);

#endif
