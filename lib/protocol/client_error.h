/* The line that an SDK or LiteLLM prints for an error, read as the reply that caused it. */
#ifndef PROTOCOL_CLIENT_ERROR_H
#define PROTOCOL_CLIENT_ERROR_H

#include "protocol/reply.h"

/* Does one start at this word? The rest of its line is looked at only so far. */
bool client_error_at(const char *s);

/*
 * Folds that error into the reply, and returns how many bytes it took. A timeout, a failed
 * connection or a client's own fault gives ENDING_UNREACHABLE, and a reply that broke off gives
 * ENDING_BROKEN.
 */
size_t client_error_read(const char *s, struct reply *reply);

#endif
