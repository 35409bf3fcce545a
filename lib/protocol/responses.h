/* OpenAI's Responses. Private to lib/protocol and the simulation. */
#ifndef PROTOCOL_RESPONSES_H
#define PROTOCOL_RESPONSES_H

#include "base/text.h"
#include "protocol/protocol.h"

extern const struct protocol responses_protocol;

/* responses.c */
void responses_expand_input(cJSON *request);

/* responses_chat.c. The items are finished ones, as both a reply and a history have them. */
extern const struct spelling responses_spellings[];
cJSON *responses_history_to_chat(const cJSON *request);
void responses_history_from_chat(cJSON *request, const cJSON *messages, const char *reasoning_in);
cJSON *responses_reasoning_item(const char *id, const char *text, const char *fields);
cJSON *responses_answer_item(const char *id, const char *text);
cJSON *responses_call_item(const char *call_id, const char *name, const char *arguments);

/* responses_reply.c */
enum frame_kind responses_frame_kind(const cJSON *json);
void responses_absorb(struct reply *reply, const cJSON *frame);
bool responses_starts_next(const struct reply *reply, const cJSON *chunk);
bool responses_may_open_stream(const char *line, size_t len);
enum finish responses_finish(const char *reason);
cJSON *responses_strip_tokens(cJSON *frame);

static inline bool responses_item_is(const cJSON *item, const char *types)
{
	return text_is_one_of(json_string(item, "type"), types);
}

/* The calls that a client runs; those of other types are run by the server. */
#define RESPONSES_CALLS                                                                            \
	"function_call custom_tool_call local_shell_call shell_call apply_patch_call"

#endif
