/* An HTTP server on the event loop: libevent's, with its traps kept in this one place. */
#ifndef HTTP_LISTENER_H
#define HTTP_LISTENER_H

#include "base/buf.h"
#include "base/error.h"
#include "base/json.h"
#include "base/loop.h"

enum { LISTENER_MAX_BODY = 128 << 20 };

struct evkeyvalq;
struct listener;
struct response;

/* Borrowed until the handler returns or ends the response, whichever comes first. */
struct incoming {
	const char *method;
	const char *path;   /* without the query */
	const char *target; /* with it */
	const char *body;   /* not NUL-terminated */
	size_t body_len;
	const struct evkeyvalq *headers;
};

const char *incoming_header(const struct incoming *in, const char *name); /* NULL if absent */

void incoming_each_header(const struct incoming *in,
                          void (*visit)(void *arg, const char *name, const char *value), void *arg);

/* Must end the response, or else watch it and end it later. */
typedef void listener_handler(void *arg, const struct incoming *in, struct response *response);

/* address is "HOST:PORT" or "[IPV6]:PORT"; port 0 picks a free one. Ignores SIGPIPE from now on. */
struct listener *listener_start(struct loop *loop, const char *address, listener_handler *handler,
                                void *arg, struct error *err);

/* Closes every connection, so that the open responses are gone. Takes NULL. */
void listener_stop(struct listener *listener);

const char *listener_origin(const struct listener *listener); /* such as http://127.0.0.1:41234 */

/* Neither is called once the response has been ended. */
struct response_hooks {
	/* All that was written has left. Writing only then bounds the memory. May be NULL. */
	void (*drained)(void *arg);
	/* The connection has closed, and the response has been freed. */
	void (*gone)(void *arg);
	void *arg;
};

void response_watch(struct response *response, struct response_hooks hooks);

/* "Name: value", before the response begins. */
void response_add_header(struct response *response, const char *header);

/* A body in pieces. content_type may be NULL. */
void response_begin(struct response *response, int status, const char *content_type);
void response_write(struct response *response, const char *bytes, size_t len);

/* Bytes that were written and have not left yet. */
size_t response_backlog(const struct response *response);

/* Each of these ends the response, which must not be used again. */
void response_send(struct response *response, int status, const char *content_type,
                   const struct buf *body);
void response_send_json(struct response *response, int status,
                        cJSON *json); /* redacts and frees it */
void response_send_error(struct response *response, int status,
                         const char *message); /* in OpenAI's shape */
void response_end(struct response *response);
void response_cut(struct response *response); /* sends what was written, then hangs up */

/*
 * A port on which nothing here listens just now. It lies below those that the system gives to
 * connections, one of which could take it while a server loads.
 */
int listener_spare_port(void);

#endif
