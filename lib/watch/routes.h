/* Which requests the proxy judges, by the protocols' routes and data/routes.yaml. */
#ifndef WATCH_ROUTES_H
#define WATCH_ROUTES_H

#include "protocol/protocol.h"

/* Its strings last as long as the process. */
struct route {
	const struct protocol *protocol; /* NULL if the request is not judged */
	const char *warning;             /* why not, if it generates text; else NULL */
};

/*
 * upgrade is that header's value, or NULL. So may the body be, while it is not parsed yet: then a
 * route that is judged may still turn out not to be.
 */
struct route route_of(const char *method, const char *path, const char *upgrade, const cJSON *body);

#endif
