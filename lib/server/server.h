/* What a server is, learned by asking it. This turns the loop: never call it from a callback. */
#ifndef SERVER_SERVER_H
#define SERVER_SERVER_H

#include "http/endpoint.h"
#include "server/dialect.h"

/* Starts as { 0 }. */
struct server {
	const struct dialect *dialect;
	char *version;         /* may be NULL */
	struct strlist models; /* empty if it lists none */
	char *model;           /* the one under test */
	int64_t context;       /* tokens that one request may use; 0 if it does not say */
	int64_t slots;         /* requests that it answers at once; likewise */
	bool is_serial;        /* with this model it has one slot, whatever it is told */

	/* Its defaults, as far as it shows them: see sampling.h. May be NULL. */
	cJSON *sampling;
	bool shows_sampling; /* all of them */

	/* The rest describes the model's own server, as far as that could be asked. */
	const cJSON *router; /* the entry in data/routers.yaml of what stands before it, or NULL */
	bool is_unloaded;    /* it is not running, and asking it anything would start it */
	char *load_log;      /* set if it would not start: its own last lines, or "" */
};

struct server_query {
	const char *model;    /* the user's choice, or NULL */
	const char *favoured; /* taken if there is no choice and the server has it; may be NULL */
	double wait_seconds;  /* for a server that is not up yet */
	bool touch_nothing;   /* post nothing, and so load no model to learn its context size */
	double load_seconds;  /* for a router to load the model; 0 for the usual limit */
	const struct buf
		*log; /* the last lines of that router's output, kept current; may be NULL */
};

/* Recognises the server and settles on a model. May add a missing /v1 to the endpoint. */
int server_identify(struct server *s, struct endpoint *e, const struct server_query *query,
                    struct error *err);
void server_release(struct server *s);

/* Where a route such as "/props" is for the model under test, behind a router too. To be freed. */
char *server_url(const struct server *s, const struct endpoint *e, const char *route);

/* Does a name, which may be NULL, hold a word of this list in data/models.yaml? */
bool model_is(const char *name, const char *kind);

bool server_has_model(const struct server *s, const char *name);

/* Does anything healthy answer there? A router may load the model again to tell. */
bool server_is_up(const struct server *s, const struct endpoint *e);

/* Does it still produce a token for a tiny request? The request gets fields, which may be NULL. */
bool server_generates(const struct server *s, const struct endpoint *e, const cJSON *fields,
                      double timeout_seconds);

/* The length of a short text in the model's tokens; 0 if the server will not say. */
int64_t server_count_tokens(const struct server *s, const struct endpoint *e, const char *text);

#endif
