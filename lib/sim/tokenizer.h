/* The simulated model's tokenizer: about four bytes a token. */
#ifndef SIM_TOKENIZER_H
#define SIM_TOKENIZER_H

#include "protocol/reply.h"

/* The bytes in the first so many tokens of a text, which never end inside a character. */
size_t sim_token_bytes(const char *text, int64_t tokens);
int64_t sim_count_tokens(const char *text);

int64_t sim_prompt_tokens(const cJSON *request);
int64_t sim_reply_tokens(const struct reply *reply);

/* Keeps only the first so many tokens of a reply. */
void sim_reply_truncate(struct reply *reply, int64_t tokens);
void sim_reply_keep_calls(struct reply *reply, size_t count);

#endif
