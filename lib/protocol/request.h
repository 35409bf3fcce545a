/* Reading the body of a chat request. Each of these takes NULL for a request that is not known. */
#ifndef PROTOCOL_REQUEST_H
#define PROTOCOL_REQUEST_H

#include "base/json.h"

/* The cap on output tokens, under any of its names; 0 if there is none. */
int64_t request_max_tokens(const cJSON *request);

/* How many choices it asks for; at least 1. */
int64_t request_choices(const cJSON *request);

/* A copy whose messages have no images, audio, video or files. To be freed. */
cJSON *request_without_media(const cJSON *request);

/* The size of its messages and tools as JSON. Media are left out: their bytes are no tokens. */
size_t request_prompt_bytes(const cJSON *request);

/* Does it switch thinking off, in any server's spelling? */
bool request_thinking_off(const cJSON *request);

/* Does it ask the server to keep the reasoning to itself? */
bool request_hides_reasoning(const cJSON *request);

/* The tools that the model may call; NULL if there are none. */
const cJSON *request_tools(const cJSON *request);
bool request_requires_call(const cJSON *request);

/* The `function` of a tool or of a call, or the object itself in the flat form. */
const cJSON *tool_function(const cJSON *tool);
const char *tool_name(const cJSON *tool); /* "" if it has none */

/* The function of the declared tool with this name, or NULL. */
const cJSON *request_find_tool(const cJSON *request, const char *name);

bool message_is(const cJSON *message, const char *role);
cJSON *message_new(const char *role, const char *content);

/* Adds a message's text, whether that is a string or a list of parts. */
void message_text(struct buf *out, const cJSON *message);

/* Adds a call to an assistant message. */
void message_add_call(cJSON *message, const char *id, const char *name, const char *arguments);
cJSON *message_new_result(const char *call_id, const char *content);

#endif
