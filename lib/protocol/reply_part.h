/* What people print in place of a whole completion, and the completion that it stands for. */
#ifndef PROTOCOL_REPLY_PART_H
#define PROTOCOL_REPLY_PART_H

#include "base/json.h"

/* Each returns a new frame of chat completions, or NULL if the node is no such part. */

cJSON *reply_from_choice(const cJSON *choice);

/* An assistant's message. It has no finish reason. */
cJSON *reply_from_message(const cJSON *message);

/* LangChain's AIMessage, or a chunk of one. A last chunk looks whole, but for those before it. */
cJSON *reply_from_langchain(const cJSON *message, bool after_chunk);
bool is_langchain_message(const cJSON *node);

#endif
