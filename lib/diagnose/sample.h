/* A replay that `why` weighs. No I/O. */
#ifndef DIAGNOSE_SAMPLE_H
#define DIAGNOSE_SAMPLE_H

#include "chat/tokens.h"
#include "classify/classify.h"

/* One reply, as the client received it and as the model sampled it. Starts as { 0 }. */
struct sample {
	cJSON *request;
	struct reply reply;
	struct finding finding;
	struct tokens tokens;
};

/* A stream has no raw tokens. If the whole reply is the same generation, it hands over its own. */
bool sample_adopt_tokens(struct sample *streamed, struct sample *whole);

void sample_release(struct sample *s);

#endif
