/* Whether chance has a part in a server's reply to a request. No I/O. */
#ifndef SERVER_SAMPLING_H
#define SERVER_SAMPLING_H

#include "server/server.h"

/* Does it always pick the likeliest token, by the request's fields or else the server's own? */
bool sampling_is_greedy(const struct server *server, const cJSON *request);

/* The seed that the request names, or else the server's own; negative for a random one. */
int64_t sampling_seed(const struct server *server, const cJSON *request);

/* A seed that every server takes, and that no other run is likely to send. */
int64_t sampling_fresh_seed(void);

#endif
