#include "watch/proxy.h"

#include <stdlib.h>

#include "watch/relay.h"

struct proxy {
	struct proxy_config config;
	struct listener *listener;
	char *url;
};

static void on_request(void *arg, const struct incoming *in, struct response *response)
{
	const struct proxy *proxy = arg;

	/* A target that names a host asks for a forward proxy, which this must never be. */
	if (in->target[0] != '/')
		response_send_error(response, 400,
		                    "qwendiag watch forwards only to its upstream; use it as the "
		                    "base URL, not as a proxy");
	else
		relay_start(&proxy->config, in, response);
}

struct proxy *proxy_start(struct loop *loop, const struct proxy_config *config, struct error *err)
{
	struct proxy *proxy = xcalloc(1, sizeof(*proxy));

	proxy->config = *config;
	proxy->listener = listener_start(loop, config->listen, on_request, proxy, err);
	if (!proxy->listener) {
		free(proxy);
		return NULL;
	}
	proxy->url =
		xasprintf("%s%s", listener_origin(proxy->listener), config->upstream->url.path);
	return proxy;
}

void proxy_stop(struct proxy *proxy)
{
	if (!proxy)
		return;
	listener_stop(proxy->listener);
	free(proxy->url);
	free(proxy);
}

const char *proxy_url(const struct proxy *proxy)
{
	return proxy->url;
}
