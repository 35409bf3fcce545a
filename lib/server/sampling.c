#include "server/sampling.h"

#include <event2/util.h>

#include "server/live.h"

/* Model cards write "greedy" as a temperature or top_p this low. */
#define NEARLY_ZERO 0.01

static const struct dialect *route_of(const struct server *server, const cJSON *request)
{
	return dialect_on(server->dialect, protocol_of_request(request));
}

static double setting(const struct server *server, const cJSON *request, const char *field,
                      double absent)
{
	const struct dialect *dialect = route_of(server, request);
	double own = live_default(server->sampling, dialect, field, absent);

	return dialect_ignores(dialect, field) ? own : request_number(request, field, own);
}

bool sampling_is_greedy(const struct server *server, const cJSON *request)
{
	return setting(server, request, "temperature", 1) <= NEARLY_ZERO ||
	       setting(server, request, "top_p", 1) <= NEARLY_ZERO ||
	       setting(server, request, "top_k", 0) == 1 ||
	       setting(server, request, "min_p", 0) >= 1;
}

int64_t sampling_seed(const struct server *server, const cJSON *request)
{
	int64_t own = json_integer(server->sampling, "seed", -1);

	return dialect_ignores(route_of(server, request), "seed") ? own
	                                                          : request_seed(request, own);
}

int64_t sampling_fresh_seed(void)
{
	uint32_t seed;

	evutil_secure_rng_get_bytes(&seed, sizeof(seed));
	return seed % INT32_MAX;
}
