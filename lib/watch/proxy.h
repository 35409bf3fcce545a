/* A proxy to one upstream server, which judges the completions that pass through it. */
#ifndef WATCH_PROXY_H
#define WATCH_PROXY_H

#include "server/server.h"
#include "store/raw_exchange.h"
#include "store/trial.h"

struct proxy_config {
	const char *listen; /* "HOST:PORT" */
	const struct endpoint *upstream;
	const struct server *server; /* its model and context may be unknown */
	int nudges;                  /* the most for one turn */
	double hang_seconds; /* a client that leaves after so long a silence has met a hang */

	/*
	 * A completion has ended. The trial lacks its task and number, and may be a
	 * setup-error. The raw exchange is its first attempt, or empty if there is none to keep.
	 */
	void (*judged)(void *arg, struct trial *trial, struct raw_exchange *raw_exchange);
	/* Why some traffic cannot be judged in full. The same may come again and again. */
	void (*warn)(void *arg, const char *message);
	void *arg;

	bool recovers_calls; /* see classify/recovery.h */
};

struct proxy;

/* What the configuration points to must outlive the proxy. */
struct proxy *proxy_start(struct loop *loop, const struct proxy_config *config, struct error *err);
void proxy_stop(struct proxy *proxy); /* takes NULL */

const char *proxy_url(const struct proxy *proxy); /* the base URL for clients */

#endif
