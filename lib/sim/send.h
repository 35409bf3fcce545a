/* Sends a simulated reply at its pace, and never faster than the client reads. */
#ifndef SIM_SEND_H
#define SIM_SEND_H

#include "http/listener.h"
#include "sim/wire.h"

struct pace {
	double delay_seconds; /* before each chunk; a whole reply waits for all of them */
	int tokens;           /* in a chunk */
};

/* Takes over the wire, and ends the response now or later. */
void sim_send(struct loop *loop, struct response *response, struct wire *wire, struct pace pace);

#endif
