/* From the evidence about one failure to the layer at fault. No I/O. */
#ifndef WHY_LAYER_H
#define WHY_LAYER_H

#include "why/eos_risk.h"
#include "why/replay.h"

enum layer {
	LAYER_UNKNOWN,
	LAYER_TRANSPORT,
	LAYER_ENGINE,
	LAYER_REQUEST,
	LAYER_PARSER,
	LAYER_MODEL
};

const char *layer_name(enum layer layer);

/* Does the reply, or the error in its place, show that the logits were NaN? */
bool reply_shows_nan(const struct reply *reply);

/* All is borrowed. */
struct layer_evidence {
	const struct replay *failure;
	const struct replay *whole; /* the same seeded request, not streamed; may be NULL */
	const struct replay *cold;  /* the same, past the prefix cache; may be NULL */
	const struct dialect *dialect;
	struct sampler sampler;
	bool same_generation; /* in failure and whole, so that failure has the raw tokens */
	bool server_down;
};

struct layer_verdict {
	enum layer layer;
	struct buf evidence; /* to be released */
	const char *advice;  /* for an unknown layer, what would help */
	bool by_eos;         /* the failure is that the reply ended where it did */
	bool thinking_open;  /* at that point */
};

/* Where several layers fit, names the first. Where the evidence is short, names none. */
struct layer_verdict layer_find(const struct layer_evidence *e);

#endif
