/*
 * Messages as scenarios and probes write them, in the form of chat completions; translate.h carries
 * them to the other protocols. To read a request that a client wrote, use request.h.
 */
#ifndef PROTOCOL_MESSAGE_H
#define PROTOCOL_MESSAGE_H

#include "protocol/reply.h"

cJSON *message_new(const char *role, const char *content);
cJSON *message_new_result(const char *call_id, const char *content);
void message_add_call(cJSON *message, const char *id, const char *name, const char *arguments);

/* The reply's answer and reasoning, without its calls. */
cJSON *message_of_reply(const struct reply *reply);

/* Makes a marked request, and takes over the two lists. tools may be NULL. */
cJSON *message_request(cJSON *messages, cJSON *tools);

const char *message_reasoning(const cJSON *message);       /* "" if it has none */
const cJSON *message_reasoning_item(const cJSON *message); /* see struct reply; may be NULL */

/* Ends a string with a paragraph, or a list with a part. It copies the string. */
void message_add_paragraph(cJSON *message, const char *key, const char *text);

/* For many pieces, which make a list until they are joined. */
void message_gather(cJSON *message, const char *key, const char *text);
void message_gather_image(cJSON *message, const char *url);
void message_join(cJSON *message, const char *key); /* as paragraphs, unless one is an image */

cJSON *part_new(const char *type, const char *text);

/* Ends a string with the text, or a list with a part of that type. */
void content_append(cJSON *holder, const char *key, const char *type, const char *text);

/* The text of a string or of a list of parts, as paragraphs. To be freed. */
char *content_text(const cJSON *content);

/* The URL of a part that is an image, or else NULL. */
const char *part_image(const cJSON *part);

/* The Base64 of a data URL, or NULL for another kind. *type is then to be freed. */
const char *data_url_bytes(const char *url, char **type);

/* A call's arguments, whether they are given as text or as an object. Each is to be freed. */
char *arguments_as_text(const cJSON *arguments);
cJSON *arguments_as_object(const cJSON *arguments); /* empty if they are broken */

/* A tool's declaration. The description and the schema may be NULL. */
cJSON *tool_new(const char *name, const char *description, const cJSON *schema);

/* A response_format that asks for JSON of this schema. */
cJSON *schema_format_new(const cJSON *schema);

/* A copy of a list, or else a list of that one value. */
cJSON *value_as_list(const cJSON *value);

/* Moves any reasoning to these fields, whose names are separated by spaces. NULL leaves it. */
void message_place_reasoning(cJSON *message, const char *fields);

#endif
