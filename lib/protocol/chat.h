/* OpenAI's chat completions. Private to lib/protocol and the simulation. */
#ifndef PROTOCOL_CHAT_H
#define PROTOCOL_CHAT_H

#include "protocol/protocol.h"

extern const struct protocol chat_protocol;

/* chat.c, for the protocols whose messages are much the same */
struct message chat_read_message(cJSON *node);
struct past_call chat_read_call(const cJSON *node);
const char *chat_result_id(const cJSON *node);
void chat_add_message(cJSON *request, enum role role, const char *text);
void chat_add_system_text(cJSON *request, const char *text);
void chat_append_text(cJSON *message, const char *text);
void chat_drop_media(cJSON *message);

/* chat_reply.c */
enum frame_kind chat_frame_kind(const cJSON *json);
void chat_absorb(struct reply *reply, const cJSON *frame);
bool chat_starts_next(const struct reply *reply, const cJSON *chunk);
bool chat_may_open_stream(const char *line, size_t len);
enum finish chat_finish(const char *reason);
cJSON *chat_strip_tokens(cJSON *frame);

#endif
