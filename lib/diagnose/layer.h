/* From the evidence about one failure to the layer at fault. No I/O. */
#ifndef DIAGNOSE_LAYER_H
#define DIAGNOSE_LAYER_H

#include "diagnose/hazard.h"
#include "diagnose/sample.h"

enum layer {
	LAYER_UNKNOWN,
	LAYER_TRANSPORT,
	LAYER_ENGINE,
	LAYER_REQUEST,
	LAYER_PARSER,
	LAYER_MODEL
};

const char *layer_name(enum layer layer);

static inline bool mode_is_decay(enum mode mode)
{
	return mode == MODE_GARBAGE || mode == MODE_LOOP || mode == MODE_WORD_SALAD;
}

/* Does the reply, or the error in its place, show that the logits were NaN? */
bool reply_shows_nan(const struct reply *reply);

/* All is borrowed. */
struct dispute {
	const struct sample *failure;
	const struct sample *whole; /* the same seeded request, not streamed; may be NULL */
	const struct sample *cold;  /* the same, past the prefix cache; may be NULL */
	const struct dialect *dialect;
	struct sampler sampler;
	bool same_generation; /* in failure and whole, so that failure has the raw tokens */
	bool server_down;
};

struct ruling {
	enum layer layer;
	struct buf evidence; /* to be released */
	const char *advice;  /* for an unknown layer, what would help */
	bool by_eos;         /* the failure is that the reply ended where it did */
	bool thinking_open;  /* at that point */
};

/* Where several layers fit, names the first. Where the evidence is short, names none. */
struct ruling layer_find(const struct dispute *d);

#endif
