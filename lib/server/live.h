/* The settings that a running server shows, under names that are the same for every server. */
#ifndef SERVER_LIVE_H
#define SERVER_LIVE_H

#include "server/server.h"

/*
 * A flat object that holds only what this server tells: the sampling defaults
 * by their OpenAI or vLLM names, and "speculation", "kv_cache", "prefix_cache",
 * "cuda_graphs", "async_scheduling", "custom_all_reduce",
 * "context_size", "template" and "model_path". A route of the style "arguments"
 * adds each launch argument. To be freed.
 */
cJSON *live_settings(const struct server *server, const struct endpoint *endpoint);

/* One of the sampling defaults among those, as it holds on the dialect's route. */
double live_default(const cJSON *live, const struct dialect *dialect, const char *field,
                    double absent);

/*
 * These add the sampling defaults alone, with a "seed" if that is fixed, and
 * say whether the server shows them all. The first reads the answer of the
 * dialect's version route; the second asks the servers that have them elsewhere.
 */
bool live_sampling_shown(cJSON *live, const struct dialect *dialect, const cJSON *info);
bool live_sampling_asked(cJSON *live, const struct server *server, const struct endpoint *endpoint);

/* The entry of `live` in a server's file that has this style, or NULL. */
const cJSON *live_route(const struct dialect *dialect, const char *style);
bool live_style_exists(const char *name);

#endif
