/* HTTP transfers: libcurl, driven by the event loop. */
#ifndef HTTP_HTTP_H
#define HTTP_HTTP_H

#include "base/buf.h"
#include "base/loop.h"

struct http;
struct transfer;

/* Borrowed during http_start() only, except for the body, which must outlive the transfer. */
struct http_request {
	const char *url;
	const struct strlist *headers; /* "Name: value"; may be NULL */
	const char *ca_file;           /* may be NULL */
	const struct buf *body;        /* JSON to POST; NULL to GET */
	double timeout_seconds;        /* for the whole transfer; 0 for none */
	/* If set, this is a proxied request: it goes as it is, with no headers added. */
	const char *method;
};

enum http_outcome {
	HTTP_DONE,        /* with any status; also when the receiver stopped it */
	HTTP_UNREACHABLE, /* the request never went out */
	HTTP_BAD_TLS,     /* likewise, and waiting will not help */
	HTTP_BROKEN,
};

struct http_result {
	enum http_outcome outcome;
	int status;
	double retry_after_seconds; /* 0 if not given */
	char detail[256];           /* what went wrong, unless HTTP_DONE */
	/* Nothing listens at the address, as opposed to a failure of DNS or of the network. */
	bool server_absent;
};

struct http_receiver {
	/* Return false to end the transfer. Must not start or cancel one. */
	bool (*data)(void *arg, int status, const char *bytes, size_t len);
	/* Called once, from the loop, after the transfer has been freed. */
	void (*done)(void *arg, const struct http_result *result);
	void *arg;
	/* Before any data, with the "Name: value" lines. May be NULL. */
	void (*head)(void *arg, int status, const struct strlist *headers);
};

struct http *http_new(struct loop *loop);
void http_free(struct http *http); /* once no transfer is left */
struct loop *http_loop(const struct http *http);

struct transfer *http_start(struct http *http, const struct http_request *request,
                            struct http_receiver receiver);

/* Stops reading, or goes on. Going on may call the receiver at once. */
void http_pause(struct transfer *transfer, bool paused);

/* Is the name of this "Name: value" among these lower-case words? */
bool header_is_one_of(const char *header, const char *names);

/* Closes the connection and frees the transfer, without calling done. */
void http_cancel(struct transfer *transfer);

/* One whole transfer, turning the loop meanwhile. Keeps at most 16 MiB of the body. */
struct http_result http_fetch(struct http *http, const struct http_request *request,
                              struct buf *body);

#endif
