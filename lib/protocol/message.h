/*
 * Messages as scenarios and probes write them, in the form of chat completions. A
 * protocol's build() makes a request of them. To read a request that a client wrote, use request.h.
 */
#ifndef PROTOCOL_MESSAGE_H
#define PROTOCOL_MESSAGE_H

#include "base/json.h"

cJSON *message_new(const char *role, const char *content);
cJSON *message_new_result(const char *call_id, const char *content);
void message_add_call(cJSON *message, const char *id, const char *name, const char *arguments);

/* Moves any reasoning to these fields, whose names are separated by spaces. NULL leaves it. */
void message_place_reasoning(cJSON *message, const char *fields);

#endif
