/* The tokens of JSON text, or of text that was meant as JSON. It knows no grammar. */
#ifndef BASE_JSON_SCAN_H
#define BASE_JSON_SCAN_H

#include <stdbool.h>
#include <stddef.h>

/* Each is a bit, so that a set of them is a mask. */
enum json_token {
	JSON_END = 1 << 0,
	JSON_OPEN = 1 << 1, /* either kind of bracket */
	JSON_CLOSE = 1 << 2,
	JSON_COMMA = 1 << 3,
	JSON_COLON = 1 << 4,
	JSON_STRING = 1 << 5,
	JSON_CUT_STRING = 1 << 6, /* runs to the end of the text */
	JSON_NUMBER = 1 << 7,
	JSON_BAD_NUMBER = 1 << 8,
	JSON_WORD = 1 << 9,        /* true, false or null */
	JSON_NON_FINITE = 1 << 10, /* NaN or Infinity, as Python writes them */
	JSON_STRAY = 1 << 11,      /* one byte that starts no token */
};

/* Starts as { text, len }. */
struct json_scanner {
	const char *text;
	size_t len;
	size_t start, end; /* of the last token */
	long depth;        /* brackets open after it */
	int line;          /* on which it starts, from 1 */
	int newlines;      /* before its end */
	bool has_escapes;  /* it is a string with a backslash or a control character */
};

enum json_token json_next_token(struct json_scanner *s);

#endif
