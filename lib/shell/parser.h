/* A script's tokens, while a shell goes through them. Private to lib/shell. */
#ifndef SHELL_PARSER_H
#define SHELL_PARSER_H

#include "input/script.h"
#include "shell/state.h"

struct parser {
	struct shell *sh;
	const char *text;
	struct script script;
	size_t at;
	uint64_t hash; /* of the text */
};

static inline const struct shell_token *current(const struct parser *p)
{
	return &p->script.tokens[p->at];
}

/* The text from the current token on. */
static inline const char *source_of(const struct parser *p)
{
	return p->text + current(p)->start;
}

static inline size_t token_length(const struct parser *p)
{
	return current(p)->end - current(p)->start;
}

/* Stays at the last token, which is the end. */
static inline void advance(struct parser *p, size_t count)
{
	p->at = MIN(p->at + count, p->script.count - 1);
}

/* simple_command.c: steps over assignments, words and redirections, and runs them if live. */
void simple_command(struct parser *p, bool live);

/* Steps over a redirection, and returns whether it takes the output away. */
bool skip_redirection(struct parser *p);

#endif
