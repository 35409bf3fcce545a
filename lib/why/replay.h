/* A replay that `why` weighs. No I/O. */
#ifndef WHY_REPLAY_H
#define WHY_REPLAY_H

#include "classify/classify.h"
#include "server/tokens.h"

/* One reply, as the client received it and as the model sampled it. Starts as { 0 }. */
struct replay {
	cJSON *request;
	struct reply reply;
	struct finding finding;
	struct tokens tokens;
};

/* A stream has no raw tokens. If the whole reply is the same generation, it hands over its own. */
bool replay_adopt_tokens(struct replay *streamed, struct replay *whole);

void replay_release(struct replay *s);

#endif
