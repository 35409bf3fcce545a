/* How to reach a server: its URL, and the credentials that may go there. */
#ifndef HTTP_ENDPOINT_H
#define HTTP_ENDPOINT_H

#include "base/json.h"
#include "http/http.h"
#include "http/url.h"

/* Starts as { .http = ... }. */
struct endpoint {
	struct http *http; /* borrowed */
	struct url url;
	struct strlist headers;
	size_t given_headers; /* these come first; a key from the environment follows */
	char *ca_file;
	bool discovered; /* nobody named it, so it gets no credentials */
	bool from_file;  /* only a stored run names it, so it gets no key from the environment */
};

/* Checks a "Name: value" header, and registers its value if that is a secret. */
int endpoint_add_header(struct endpoint *e, const char *header, struct error *err);

/* Call after adding the headers. Adds the key from the environment that this URL may get. */
int endpoint_set_url(struct endpoint *e, const char *url, struct error *err);

void endpoint_release(struct endpoint *e);

bool header_is_secret(const char *header);
bool endpoint_has_header(const struct endpoint *e, const char *name_and_colon);
bool endpoint_is_openai(const struct endpoint *e);

/* Adds what to do about a refused key. */
void endpoint_key_remedy(const struct endpoint *e, struct error *err);

/*
 * GETs a URL, or POSTs a body to it, and frees the URL. Returns the response's
 * JSON whatever its status, or NULL. result may be NULL; then only a 200 counts.
 */
cJSON *endpoint_fetch(const struct endpoint *e, char *url, const cJSON *body,
                      double timeout_seconds, struct http_result *result);

#endif
