/* The prompt that a server's chat template makes of a request, with nothing generated. */
#ifndef SERVER_RENDER_H
#define SERVER_RENDER_H

#include "server/server.h"

/*
 * Takes a chat request, and asks as `render` in the server's file says. Returns the prompt, to be
 * freed, or NULL if the server has no such means or gave none. Turns the loop.
 */
char *server_render(const struct server *server, const struct endpoint *endpoint,
                    const cJSON *chat);

#endif
