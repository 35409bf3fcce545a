/* Asking a router about the model servers behind it. data/routers.yaml has what is known of each.
 */
#ifndef SERVER_ROUTER_H
#define SERVER_ROUTER_H

#include "server/server.h"

/* The entry of data/routers.yaml for the server that gave this list of models, or NULL. */
const cJSON *router_recognise(const cJSON *list);

/* Is this entry of that list no model at all? */
bool router_lists_nothing(const cJSON *router, const cJSON *entry);

/* The name of the one model that is loaded or loading; otherwise NULL. To be freed. */
char *router_model_in_use(const struct server *s, const struct endpoint *e);

/* These are about the model under test. Only router_load() loads it. */

bool router_has_loaded(const struct server *s, const struct endpoint *e);

/* Returns the answer, to be freed. Sets s->load_log if it failed. log is as in server_query. */
cJSON *router_load(struct server *s, const struct endpoint *e, double timeout_seconds,
                   const struct buf *log, struct http_result *result);

/* Adds the words of its server's command, if the router shows that. */
void router_command(const struct server *s, const struct endpoint *e, struct strlist *words);

/* The text less its comment lines and the backslashes that end a line. To be freed. */
char *swap_command_clean(const char *text);

/* Splits a `cmd` as llama-swap does, without a shell. False if a quote is never closed. */
bool swap_command_words(const char *text, struct strlist *words);

#endif
