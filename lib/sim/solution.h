/* Which reply of a scenario comes next. The request alone says so: the server remembers nothing. */
#ifndef SIM_SOLUTION_H
#define SIM_SOLUTION_H

#include "protocol/reply.h"
#include "protocol/request.h"
#include "scenario/scenario.h"

/* One reply of a trial. */
struct solution_reply {
	const cJSON *turn, *step; /* of the scenario and its solution; NULL for a generic answer */
	bool has_tools;
};

/* All the replies of a correct trial, of which there is at least one. */
struct solution {
	struct solution_reply *replies;
	size_t count, current;
};

/* Takes the first scenario that has the request's last user message as a turn. */
void solution_find(struct solution *solution, struct scenario *const *scenarios, size_t count,
                   const cJSON *request);
void solution_release(struct solution *solution);

/* The first message after the last one from the user; its node is NULL if there is none. */
struct message solution_turn_so_far(const struct request_view *view);

/* Fills an empty reply, but for its calls' ids. */
void solution_reply_write(const struct solution_reply *planned, bool thinking, struct reply *reply);

struct call *sim_add_call(struct reply *reply, const char *name, const char *arguments);

#endif
