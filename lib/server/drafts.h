/* What a server reports of its speculative drafts, as `drafts` in its file says. */
#ifndef SERVER_DRAFTS_H
#define SERVER_DRAFTS_H

#include "server/server.h"

/* Starts as { 0 }. A server gives either the counts of tokens or the mean. */
struct drafts {
	double drafted, accepted;
	double mean_length; /* tokens from one step, with the one that was not drafted */
};

/* Adds the counts in the body of a whole reply, if it has any. */
void drafts_add_reply(struct drafts *d, const struct dialect *dialect, const struct buf *body);

/* Adds what the server keeps for all its clients since it started, if it does. Turns the loop. */
void drafts_ask(struct drafts *d, const struct server *server, const struct endpoint *endpoint);

/* True unless the server names its method, and that is none of the kind. Turns the loop. */
bool drafts_may_be_ngrams(const struct server *server, const struct endpoint *endpoint);

#endif
