/* Sends a simulated reply at its pace, and never faster than the client reads. */
#ifndef SERVE_SIM_SEND_H
#define SERVE_SIM_SEND_H

#include "serve/listener.h"
#include "serve/sim_wire.h"

struct pace {
	double delay_seconds; /* before each chunk; a whole reply waits for all of them */
	int tokens;           /* in a chunk */
};

/* Takes over the wire's reply, and ends the response now or later. */
void sim_send(struct loop *loop, struct response *response, struct wire *wire, struct pace pace);

#endif
