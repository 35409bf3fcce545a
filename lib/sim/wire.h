/*
 * How each server writes a reply, by the `sim` keys of its file. The sim drafts the
 * struct reply that a client should end up with; this is the assembler's inverse.
 */
#ifndef SIM_WIRE_H
#define SIM_WIRE_H

#include "base/rng.h"
#include "protocol/protocol.h"
#include "server/dialect.h"

/* One reply on its way out. */
struct wire {
	const struct dialect *dialect;
	const struct protocol *protocol;
	const char *model; /* borrowed */
	cJSON *settings;   /* the request without its history, which a reply may repeat */
	uint64_t id;
	int64_t created;
	bool streamed, with_usage;
	double stop_odds; /* if above 0, a whole reply has log-probabilities: see sim_logprobs() */

	/*
	 * Its finish_reason is in the words of chat completions, and NULL if the server gave up.
	 * With ENDING_BROKEN it is cut and with ENDING_TIMEOUT it stalls, after the last text.
	 */
	struct reply reply;

	/* How far a stream has come. */
	size_t parts_begun, parts_sent, parts_ended, bytes_sent;
	int64_t events;
};

void wire_release(struct wire *w);

/* What only some routes can tell a client. */
enum sign {
	SIGN_CAP = 1 << 0,           /* that a limit ended the reply */
	SIGN_CALLS = 1 << 1,         /* that the reply ended in calls, apart from those calls */
	SIGN_FILTER = 1 << 2,        /* that a filter ended it */
	SIGN_STOP_STRING = 1 << 3,   /* which stop string did */
	SIGN_ARGUMENT_TEXT = 1 << 4, /* a call's arguments as written, and not as an object */
};

unsigned wire_signs(const struct wire *w);

/* A new id for a tool call. To be freed. */
char *wire_call_id(const struct dialect *dialect, struct rng *rng);

void sim_set_error(struct reply *reply, int status, const char *type, const char *message);

/* Is the reply an error that is sent under its own status, rather than inside a stream? */
bool wire_is_refusal(const struct wire *w);

/* The body of a refusal, or of a reply that is not streamed. */
void wire_whole(const struct wire *w, struct buf *out);

/* The events of a stream. wire_next() adds up to so many tokens; false if none was left. */
void wire_open(struct wire *w, struct buf *out);
bool wire_next(struct wire *w, int tokens, struct buf *out);
void wire_close(struct wire *w, struct buf *out);

#endif
