/*
 * How each server writes a reply. The sim drafts the struct reply that a client
 * should end up with, and this module is the assembler's inverse.
 */
#ifndef SIM_WIRE_H
#define SIM_WIRE_H

#include "base/rng.h"
#include "protocol/reply.h"
#include "server/dialect.h"

/* What the client's table of dialects has no need to know. */
struct wire_style {
	const char *owner;           /* where the dialect has none to be recognised by */
	const char *context_path;    /* in an entry of the list of models; may be NULL */
	const char *reasoning_field; /* NULL if it never shows reasoning */
	const char *stop_field;      /* where it names a stop string; may be NULL */
	const char *fingerprint;     /* may be NULL */
	const char *call_prefix;
	int call_digits;
	bool null_content;      /* rather than "" */
	bool whole_calls;       /* in one delta */
	bool counts_max_tokens; /* against the context, before it starts */
};

extern const struct wire_style wire_styles[DIALECT_COUNT];

/* One reply on its way out. */
struct wire {
	const struct dialect *dialect;
	const char *model; /* borrowed */
	uint64_t id;
	int64_t created;
	bool streamed, with_usage;
	double stop_odds; /* if above 0, a whole reply has log-probabilities: see sim_logprobs() */

	/* With ENDING_BROKEN it is cut and with ENDING_TIMEOUT it stalls, after the last text. */
	struct reply reply;

	/* How far a stream has come. */
	size_t reasoning_sent, content_sent, calls_sent, arguments_sent;
	bool call_named;
};

/* The prefix, then hexadecimal digits. To be freed. */
char *wire_call_id(const struct dialect *dialect, struct rng *rng);

void sim_set_error(struct reply *reply, int status, const char *type, const char *message);

/* Is the reply an error that is sent under its own status, rather than inside a stream? */
bool wire_is_refusal(const struct wire *w);

/* The body of a refusal, or of a reply that is not streamed. */
void wire_whole(const struct wire *w, struct buf *out);

/* The events of a stream. wire_next() adds up to so many tokens; false if none was left. */
void wire_open(const struct wire *w, struct buf *out);
bool wire_next(struct wire *w, int tokens, struct buf *out);
void wire_close(const struct wire *w, struct buf *out);

#endif
