/* A server's address, in any of the forms in which people have it. */
#ifndef HTTP_URL_H
#define HTTP_URL_H

#include <stdbool.h>

#include "base/buf.h"
#include "base/error.h"

struct url {
	char *scheme;
	char *login; /* "user:password@", or "" */
	char *host;
	int port;     /* the scheme's own if none was given */
	char *origin; /* host, and the port if one was given */
	char *path;   /* the API's base, such as "/v1"; never ends in a slash */
	char *query;  /* "?a=b", or "" */
};

/*
 * Takes "localhost:8000", ".../v1/" and ".../v1/chat/completions" alike, and
 * registers any credentials in it as secrets.
 */
int url_parse(struct url *url, const char *text, struct error *err);
void url_release(struct url *url);

char *url_api(const struct url *url, const char *route);   /* under the base */
char *url_root(const struct url *url, const char *route);  /* beside its /v1 */
char *url_route(const struct url *url, const char *route); /* the first for "/v1/..." */
char *url_show(const struct url *url);                     /* the base, without the login */

/* A client's own path and query, on this host. The base's query serves if that has none. */
char *url_at(const struct url *url, const char *target);

/* Adds text to a path or a query. Slashes stay. */
void url_escape(struct buf *out, const char *text);

bool url_same_origin(const struct url *a, const struct url *b);
bool url_is_loopback(const char *text);

#endif
