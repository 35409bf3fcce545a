/*
 * Finds the replies in whatever someone saved or pasted: a JSON reply, JSON
 * Lines, an event stream, `curl -i` output, or any of those amid other text.
 */
#ifndef CHAT_PASTE_H
#define CHAT_PASTE_H

#include "chat/reply.h"

/* Starts as { .text = ..., .len = ... }, with a NUL after the text. */
struct paste {
	const char *text;
	size_t len;

	/* About the reply that paste_next() found: */
	int line;
	cJSON *request; /* the last request that came before it, or NULL */

	/* The first line that looks like a reply but is not valid JSON, and why; or 0. */
	int broken_line;
	const char *broken_why;

	size_t pos, counted, wasted;
	int newlines;
	cJSON *found; /* requests and replies parsed, but not yet taken */
};

/* Fills an empty reply. False when there are no more. */
bool paste_next(struct paste *p, struct reply *reply);
void paste_release(struct paste *p);

#endif
