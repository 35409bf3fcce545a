/*
 * Follows the attempts at one chat completion from the side, and makes a trial
 * of them. Private to lib/serve.
 */
#ifndef SERVE_WITNESS_H
#define SERVE_WITNESS_H

#include "base/spool.h"
#include "chat/assembler.h"
#include "serve/proxy.h"

struct witness {
	const struct proxy_config *config;
	const struct buf *body; /* the client's request, unpacked */
	cJSON *request;         /* see witness_request() */
	bool parsed;

	/* The attempt in flight. */
	struct reply reply;
	struct assembler assembler;
	struct lookout lookout;
	struct spool raw;
	double last_text_at;

	struct finding finding; /* of the last attempt that was judged */
	struct trial trial;
	struct exhibit exhibit;
	double started_at;
	int attempts;
};

void witness_init(struct witness *w, const struct proxy_config *config, const struct buf *body);

/* Parsed when first wanted, so that a large one delays nothing; NULL if it is not JSON. */
const cJSON *witness_request(struct witness *w);

/* After the assembler has had these bytes. */
void witness_note(struct witness *w, const char *bytes, size_t len, size_t text_before);

/* Ends the attempt and sets the finding. */
void witness_judge(struct witness *w, enum ending ending, const char *detail);
void witness_next_attempt(struct witness *w);

/* The client has gone before the end. False if what it saw until then says nothing. */
bool witness_judge_abandoned(struct witness *w);

/* Hands the trial to the proxy's owner. */
void witness_report(struct witness *w);
void witness_release(struct witness *w);

#endif
