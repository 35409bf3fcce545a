/* What a server's grammar would make of a reply: the format or the call that a request demands. */
#ifndef SIM_OBEY_H
#define SIM_OBEY_H

#include "protocol/reply.h"
#include "server/dialect.h"

/* Changes a healthy reply that the request, in chat's form, rules out. */
void sim_obey(const cJSON *request, const struct dialect *dialect, struct reply *reply);

/* Replaces the answer and the calls by one call with sample arguments. NULL makes a tool up. */
struct call *sim_call_instead(struct reply *reply, const cJSON *tool);

#endif
