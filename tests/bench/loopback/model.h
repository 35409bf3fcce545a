/* A server that costs its clients nothing but its bytes: it streams a reply made beforehand. */
#ifndef BENCH_MODEL_H
#define BENCH_MODEL_H

#include "rig.h"

enum { MODEL_STREAMS = 16, MODEL_WORKERS = MODEL_STREAMS + 2 };

/* The request that its replies answer. */
extern const char model_request[];

/* Half of the tokens are thinking, a quarter are the answer, and the rest go into a tool call. */
struct script {
	enum { AS_VLLM, AS_LLAMA_CPP } wording;
	int tokens;
	int pause_us;   /* before each chunk; 0 to send them all at once */
	int fail_every; /* each worker stops one in so many replies in its thinking; 0 for none */
};

struct model {
	int port;
	pid_t workers[MODEL_WORKERS];
	int64_t chunks, body_bytes; /* of a healthy reply */
};

struct model model_start(const struct script *script);
void model_stop(const struct model *model);

#endif
