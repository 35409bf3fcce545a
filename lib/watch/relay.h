/* One client request on its way through the proxy. Private to lib/watch. */
#ifndef WATCH_RELAY_H
#define WATCH_RELAY_H

#include "http/listener.h"
#include "watch/proxy.h"

/* Takes over the response, and frees itself when that has ended or the client has gone. */
void relay_start(const struct proxy_config *config, const struct incoming *in,
                 struct response *response);

#endif
