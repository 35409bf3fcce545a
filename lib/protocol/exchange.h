/* One request in flight: its reply, its raw bytes, and the clock that tells a hang. */
#ifndef PROTOCOL_EXCHANGE_H
#define PROTOCOL_EXCHANGE_H

#include "http/endpoint.h"
#include "protocol/reply.h"

/* Seconds without new text. 0 picks a default. */
struct timeouts {
	double first_seconds; /* before the first text, or for a whole reply */
	double idle_seconds;  /* after it */
};

/* What the exchanges with one server share. Starts as { .endpoint = ..., .patience = ... }. */
struct exchange_pool {
	const struct endpoint *endpoint;
	struct timeouts timeouts;

	/* A request may be waiting behind the pool's others, which is no hang. */
	size_t in_flight, awaiting_text, started;
	double last_text_at;
};

struct exchange;

struct exchange_hooks {
	/* After new text. Return false to cut the reply short. May be NULL. */
	bool (*text)(void *arg, const struct reply *reply);
	/* Called once, from the loop. May free the exchange. */
	void (*done)(void *arg, struct exchange *exchange);
	void *arg;
};

struct exchange *exchange_start(struct exchange_pool *pool, const cJSON *request,
                                struct exchange_hooks hooks);

/* Cancels it if it is still running. */
void exchange_free(struct exchange *x);

const struct reply *exchange_reply(const struct exchange *x);
const struct buf *exchange_sent(const struct exchange *x);
void exchange_received(struct exchange *x, struct buf *out); /* adds the body, as it came */

enum ending ending_of(enum http_outcome outcome);

#endif
