/*
 * A document that a person wrote, in YAML or JSON, held as a JSON tree that
 * remembers its lines; and checks on it whose messages say where to look.
 */
#ifndef BASE_DOC_H
#define BASE_DOC_H

#include "base/error.h"
#include "base/json.h"

enum {
	DOC_MAX_DEPTH = 64,
	DOC_MAX_KEYS = 10000,    /* in one mapping */
	DOC_MAX_NODES = 500000,  /* with aliases expanded */
	DOC_MAX_TEXT = 64 << 20, /* likewise */
};

/* Where complaints about a tree go. */
struct doc {
	const char *path;
	struct error *err;
};

/*
 * Parses one YAML document, with anchors and merge keys; an empty one is null.
 * A plain scalar that reads as a number or a boolean keeps its spelling, in
 * case text is wanted.
 */
cJSON *doc_parse_yaml(const struct doc *doc, const char *text, size_t len);
cJSON *doc_parse_json(const struct doc *doc, const char *text, size_t len);

/* Blanks out a Markdown fence around the text, and // comments above it. Lines keep their numbers.
 */
void doc_unwrap(struct buf *text);

/* The line of a node, or of its key; 0 if unknown. It lives in cJSON's unused valueint. */
int doc_line(const cJSON *node);

/* Sets the error to "path:line: message", and returns -1. */
PRINTF(3) int doc_fail(const struct doc *doc, const cJSON *node, const char *format, ...);

enum doc_type {
	DOC_TEXT = 1 << 0,
	DOC_COUNT = 1 << 1, /* a whole number, 0 or more */
	DOC_BOOL = 1 << 2,
	DOC_LIST = 1 << 3,
	DOC_MAP = 1 << 4,
	DOC_REQUIRED = 1 << 5,
};

struct doc_key {
	const char *name; /* NULL ends a table */
	unsigned types;
};

/*
 * Fails unless the node has one of the types. what names it in the message.
 * A scalar such as 1.10 becomes a string if only text will do.
 */
int doc_expect(const struct doc *doc, cJSON *node, unsigned types, const char *what);

/* Fails unless the node is a mapping with only these keys. A key left empty is removed. */
int doc_check(const struct doc *doc, cJSON *node, const struct doc_key *keys, const char *what);

#endif
