/*
 * Between protocols. Scenarios, flags and --set name everything as chat completions does, and every
 * translation goes through that form. A field that no protocol knows passes as it is.
 */
#ifndef PROTOCOL_TRANSLATE_H
#define PROTOCOL_TRANSLATE_H

#include "protocol/protocol.h"

/* The cap for a request that has none, on a protocol that wants one. */
enum { DEFAULT_MAX_TOKENS = 16384 };

/*
 * Returns a marked copy, in the given protocol. reasoning_in names the fields in which the server
 * reads earlier reasoning there, separated by spaces; NULL means the usual ones.
 */
cJSON *request_translate(const cJSON *request, const struct protocol *to, const char *reasoning_in);

/* For reading. Returns the request itself if it is NULL or chat's; else *copy, to be freed. */
const cJSON *request_as_chat(const cJSON *request, cJSON **copy);

/* The dotted path of one of chat's top-level fields; NULL if the protocol has nothing like it. */
const char *protocol_field(const struct protocol *protocol, const char *chat_name);

/* Is a top-level field part of the protocol itself, under either name, and no server's addition? */
bool protocol_defines(const struct protocol *protocol, const char *field);

/* Such a field as the request holds it; and a copy of it, in chat's form. Either may be NULL. */
const cJSON *request_field(const cJSON *request, const char *chat_name);
cJSON *request_field_as_chat(const cJSON *request, const char *chat_name);
double request_number(const cJSON *request, const char *chat_name, double absent);
int64_t request_seed(const cJSON *request, int64_t absent);

/* Fields in chat's spelling, or in the protocol's own, all in the latter. To be freed. */
cJSON *protocol_respell(const struct protocol *protocol, const cJSON *fields);

/* json_patch() with such fields. */
void request_patch(cJSON *request, const cJSON *patch);
void request_remove(cJSON *request, const char *chat_name);
void request_set_integer(cJSON *request, const char *chat_name, int64_t value);

#endif
