/* The simulated server's state, and one request to it. Private to lib/sim. */
#ifndef SIM_SERVER_H
#define SIM_SERVER_H

#include "http/listener.h"
#include "sim/sim.h"
#include "sim/wire.h"

struct sim {
	struct sim_config config;
	struct loop *loop;
	struct listener *listener;
	char *url;

	struct scenario **scenarios; /* the borrowed ones, then the bundled */
	size_t scenario_count;

	/* Two generators, so that a seed's faults do not depend on how many ids were drawn. */
	struct rng faults, ids;

	int64_t chats;
	enum mode poison; /* MODE_OK while it is healthy */
};

/* One request, while it is being answered. */
struct sim_request {
	struct sim *sim;
	struct response *response;
	const struct protocol *protocol; /* of its route; the default, if that has none */
	const struct dialect *dialect;   /* the server, as it is on that route */
	cJSON *body;                     /* NULL for a GET */
};

typedef void route(const struct sim_request *req);

/* sim.c. Each answers the request, and the first two release what they are given. */
void sim_answer_text(const struct sim_request *req, int status, struct buf *text);
void sim_answer_json(const struct sim_request *req, cJSON *body);
PRINTF(4)
void sim_refuse(const struct sim_request *req, int status, const char *type, const char *format,
                ...);

/* intake.c. The first two are true if they have refused the request. */
bool intake_refuses_model(const struct sim_request *req);
bool intake_refuses_size(const struct sim_request *req, const cJSON *chat, int64_t prompt);

/* What the server heeds of the request, in chat's form. To be freed; NULL if it is refused. */
cJSON *intake_read(const struct sim_request *req);

/* completion.c */
route serve_completion, serve_count;

/* info.c. NULL if the request is for none of the routes that generate nothing. */
route *info_route(const struct sim *sim, const struct incoming *in);

#endif
