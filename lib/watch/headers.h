/* The headers that pass through the proxy, as "Name: value". Private to lib/watch. */
#ifndef WATCH_HEADERS_H
#define WATCH_HEADERS_H

#include "http/listener.h"

/* Is there one of this lower-case name, that holds one of the '|'-separated phrases? */
bool headers_mention(const struct strlist *headers, const char *name, const char *phrases);

/*
 * Adds the client's headers that go upstream, and those of our own that it lacks. Registers the
 * secrets among them and in the query.
 */
void headers_for_upstream(struct strlist *out, const struct incoming *in, const struct strlist *own,
                          bool is_judged);

/* Removes those that describe the bytes of a body, for which another is to stand. */
void headers_forget_body(struct strlist *headers);

void headers_to_client(struct response *response, const struct strlist *headers);

#endif
