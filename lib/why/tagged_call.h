/* Calls written as <function=...> and <parameter=...> tags, of which the server makes the JSON. */
#ifndef WHY_TAGGED_CALL_H
#define WHY_TAGGED_CALL_H

#include "protocol/reply.h"

enum tags {
	TAGS_UNCLEAR,
	TAGS_KEPT,    /* the reply's arguments are those that the tags hold */
	TAGS_CHANGED, /* they differ, and those in the tags suit the tool */
};

/* Compares the calls in a raw text with those that the server made of it. No I/O. */
enum tags tagged_calls_compare(const char *text, const struct reply *reply, const cJSON *request);

/* Adds the text without its parameters' values, in which markup is only quoted. */
void tagged_calls_strip(struct buf *out, const char *text);

#endif
