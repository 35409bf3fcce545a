/* Where healthy replies came close to ending too soon, and the stop rate that follows. No I/O. */
#ifndef DIAGNOSE_HAZARD_H
#define DIAGNOSE_HAZARD_H

#include "chat/tokens.h"

enum { HAZARD_SPOTS = 3 };

struct sampler {
	double temperature, top_p, min_p;
	int64_t top_k;         /* 0 for no limit */
	bool temperature_last; /* the cuts see the model's own probabilities */
	bool assumed;          /* neither the request nor the server tells the temperature */
	bool penalised;        /* which the estimate leaves out */
	bool bent;             /* it may rightly pick a token that the model all but rules out */
};

/* The request's fields over the server's defaults, which live_settings() gives. */
struct sampler sampler_of(const cJSON *request, const cJSON *defaults,
                          const struct dialect *dialect);

/* Should the settings, where they are known, have kept this sampled EOS from being picked? */
bool sampler_bars_eos(const struct sampler *s, const struct token *eos, bool tempered);

struct spot {
	int64_t position; /* in tokens, from 1 */
	char *before;
	double probability, sampled; /* of EOS, before and after the sampler */
};

/* Starts as { 0 }. */
struct hazard {
	int64_t replies;
	int64_t unmeasured; /* tokens that came without choices */
	double rate_sum;
	struct spot spots[HAZARD_SPOTS]; /* the closest first */
	size_t spot_count;
};

/* Takes a healthy reply. Only an EOS before the answer or call begins counts as too soon. */
void hazard_add(struct hazard *h, const struct tokens *tokens, const struct reply *reply,
                const struct sampler *sampler);

/* null if no reply had probabilities. */
cJSON *hazard_to_json(const struct hazard *h, const struct sampler *sampler);
void hazard_release(struct hazard *h);

#endif
