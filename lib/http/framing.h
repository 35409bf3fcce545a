/*
 * Follows the requests on one connection, to blank out the start of each chunk extension:
 * libevent refuses "5;name" with 413, but takes "5 name". No I/O. Private to lib/http.
 */
#ifndef HTTP_FRAMING_H
#define HTTP_FRAMING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as { 0 }. */
struct framing {
	enum { FRAMING_HEAD, FRAMING_CHUNKS, FRAMING_TRAILERS } part;
	uint64_t data_left; /* of a body or a chunk */
	char line[96];      /* the start of the current line, without white space */
	size_t line_len;

	/* What the head has said so far. */
	bool is_chunked, has_length;
	uint64_t content_length;
};

/* Takes the connection's next bytes, and changes them in place. */
void framing_feed(struct framing *f, char *bytes, size_t len);

#endif
