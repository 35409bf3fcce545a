/* How the URL of a request for text ends, for the layers that know nothing of lib/protocol. */
#ifndef BASE_API_ROUTES_H
#define BASE_API_ROUTES_H

#define API_ROUTES "/chat/completions", "/completions", "/responses", "/messages", "/api/chat"

#endif
