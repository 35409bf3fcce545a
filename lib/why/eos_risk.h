/* Where healthy replies came close to ending too soon, and the stop rate that follows. No I/O. */
#ifndef WHY_EOS_RISK_H
#define WHY_EOS_RISK_H

#include "server/tokens.h"

enum { EOS_RISK_POSITIONS = 3 };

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
bool sampler_bars_eos(const struct sampler *s, const struct raw_token *eos, bool tempered);

struct eos_position {
	int64_t position; /* in tokens, from 1 */
	char *before;
	double probability, sampled; /* of EOS, before and after the sampler */
};

/* Starts as { 0 }. */
struct eos_risk {
	int64_t replies;
	int64_t unmeasured; /* tokens that came without choices */
	double rate_sum;
	struct eos_position positions[EOS_RISK_POSITIONS]; /* the closest first */
	size_t position_count;
};

/* Takes a healthy reply. Only an EOS before the answer or call begins counts as too soon. */
void eos_risk_add(struct eos_risk *risk, const struct tokens *tokens, const struct reply *reply,
                  const struct sampler *sampler);

void eos_risk_release(struct eos_risk *risk);

#endif
