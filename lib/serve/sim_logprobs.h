/* The simulated model's raw tokens and their log-probabilities, in vLLM's shape. */
#ifndef SERVE_SIM_LOGPROBS_H
#define SERVE_SIM_LOGPROBS_H

#include "chat/reply.h"

/* Every token is certain, but where the thinking ends EOS has these odds. To be freed. */
cJSON *sim_logprobs(const struct reply *reply, double stop_odds);

#endif
