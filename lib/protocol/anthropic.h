/* Anthropic's Messages. Private to lib/protocol and the simulation. */
#ifndef PROTOCOL_ANTHROPIC_H
#define PROTOCOL_ANTHROPIC_H

#include "base/text.h"
#include "protocol/protocol.h"

extern const struct protocol anthropic_protocol;

/* anthropic_chat.c. The blocks are finished ones, as both a reply and a history have them. */
extern const struct spelling anthropic_spellings[];
cJSON *anthropic_history_to_chat(const cJSON *request);
void anthropic_history_from_chat(cJSON *request, const cJSON *messages, const char *reasoning_in);
cJSON *anthropic_thinking_block(const char *text, const char *signature);
cJSON *anthropic_call_block(const char *id, const char *name, cJSON *input); /* takes input */

/* anthropic_reply.c */
enum frame_kind anthropic_frame_kind(const cJSON *json);
void anthropic_absorb(struct reply *reply, const cJSON *frame);
bool anthropic_starts_next(const struct reply *reply, const cJSON *chunk);
bool anthropic_may_open_stream(const char *line, size_t len);
enum finish anthropic_finish(const char *reason);
cJSON *anthropic_strip_tokens(cJSON *frame);

static inline bool anthropic_block_is(const cJSON *block, const char *types)
{
	return text_is_one_of(json_string(block, "type"), types);
}

#endif
