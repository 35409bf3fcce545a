/*
 * How each server writes a reply, by the `sim` keys of its file. The sim drafts the
 * struct reply that a client should end up with; this is the assembler's inverse.
 */
#ifndef SIM_WIRE_H
#define SIM_WIRE_H

#include "base/rng.h"
#include "protocol/reply.h"
#include "server/dialect.h"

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

/* A new id for a tool call. To be freed. */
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
