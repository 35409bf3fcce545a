/* The tokens that a model sampled, before any parser: how to ask for them, and how to read them. */
#ifndef SERVER_TOKENS_H
#define SERVER_TOKENS_H

#include "protocol/reply.h"
#include "server/server.h"

enum { TOKEN_CHOICES_MAX = 10 };

/* One of the likeliest tokens at some position. */
struct token_choice {
	char *text;
	int64_t id; /* negative if not given */
	double probability;
	bool is_eos;
};

struct raw_token {
	size_t offset;                /* of its text */
	double probability;           /* NAN if the server did not measure it */
	struct token_choice *choices; /* likeliest first */
	size_t choice_count;
};

/* Starts as { 0 }, which means that the server gave nothing. */
struct tokens {
	struct buf text; /* without the EOS; asterisks stand for a secret */
	struct raw_token *items;
	size_t count;
	bool complete; /* the text is all that was generated */
	bool tempered; /* the probabilities are those after the temperature */

	enum {
		EOS_ABSENT,
		EOS_COUNTED, /* the server counts one last token that it does not show */
		EOS_SHOWN,   /* it is the last item, if there are items */
	} eos;
	char *eos_text; /* may be NULL */
	int64_t eos_id; /* negative if not given */
};

/* Adds the fields that ask for a whole reply of up to so many tokens, with those tokens. */
void tokens_ask(cJSON *patch, const struct dialect *dialect, int64_t most);

/* Adds the field that keeps a request from the prefix cache. False if the server has none. */
bool tokens_ask_cold(cJSON *request, const struct dialect *dialect);

/* Reads the body of a whole reply. May ask the server to spell token ids, which turns the loop. */
void tokens_read(struct tokens *t, const struct buf *body, const struct reply *reply,
                 const struct server *server, const struct endpoint *endpoint);

/* Takes a list of ids, and asks the server for their text. Returns that, to be freed, or NULL. */
char *tokens_spell(cJSON *ids, const struct server *server, const struct endpoint *endpoint);

/* With a draft model llama.cpp measures next to nothing. */
bool tokens_mostly_measured(const struct tokens *t);

/* The length of one token's text. */
size_t token_length_at(const struct tokens *t, size_t index);

/* The raw text after the tag that closes the thinking; NULL if there is no such tag. */
const char *tokens_after_thinking(const struct tokens *t);

void tokens_release(struct tokens *t);

#endif
