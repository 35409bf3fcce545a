/* The request inside a raw HTTP message, as a proxy, a capture or an .http file shows it. */
#ifndef INPUT_RAW_HTTP_H
#define INPUT_RAW_HTTP_H

#include "input/doc.h"

/* The target of the first POST that opens a line, or NULL. */
const char *raw_http_in(const char *text);

/* Its body. Its credentials are registered as secrets. *url is to be freed. */
cJSON *raw_http_request(const struct doc *doc, const char *text, char **url);

#endif
