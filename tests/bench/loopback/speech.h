/* Healthy prose of any length, a token at a time: no detector takes it for a loop or for salad. */
#ifndef BENCH_SPEECH_H
#define BENCH_SPEECH_H

#include "base/rng.h"

/* Starts as { 0 }, or with a seed. */
struct speech {
	struct rng rng;
	const char *rest; /* of the present sentence's pattern */
	char token[32];
};

/* Valid until the next call. */
const char *speech_next(struct speech *s);

#endif
