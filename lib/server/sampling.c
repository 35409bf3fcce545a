#include "server/sampling.h"

#include <event2/util.h>

#include "base/text.h"

/* Model cards write "greedy" as a temperature or top_p this low. */
#define NEARLY_ZERO 0.01

static double setting(const struct server *server, const cJSON *request, const char *field,
                      double absent)
{
	double own = json_number(server->sampling, field, absent);

	return text_is_one_of(field, server->dialect->ignored_fields)
	               ? own
	               : json_number(request, field, own);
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
	return json_integer(request, "seed", json_integer(server->sampling, "seed", -1));
}

int64_t sampling_fresh_seed(void)
{
	uint32_t seed;

	evutil_secure_rng_get_bytes(&seed, sizeof(seed));
	return seed % INT32_MAX;
}
