/* Ollama's own /api/chat. Private to lib/protocol and the simulation. */
#ifndef PROTOCOL_OLLAMA_H
#define PROTOCOL_OLLAMA_H

#include "protocol/protocol.h"

extern const struct protocol ollama_protocol;

/* An entry of tool_calls. id may be NULL. Takes the arguments. */
cJSON *ollama_call(const char *id, const char *name, cJSON *arguments);

#endif
