/* The simulated model's raw tokens and their log-probabilities, in vLLM's shape. */
#ifndef SIM_LOGPROBS_H
#define SIM_LOGPROBS_H

#include "protocol/reply.h"

/* Every token is certain, but where the thinking ends EOS has these odds. To be freed. */
cJSON *sim_logprobs(const struct reply *reply, double stop_odds);

#endif
