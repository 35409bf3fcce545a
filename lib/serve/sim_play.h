/* Which reply is due. The request alone says so: the server remembers nothing. */
#ifndef SERVE_SIM_PLAY_H
#define SERVE_SIM_PLAY_H

#include "chat/reply.h"
#include "scenario/scenario.h"

/* One reply of a play. */
struct cue {
	const cJSON *turn, *step; /* of the scenario and its solution; NULL for a generic answer */
	bool has_tools;
};

/* All the replies of a correct play, of which there is at least one. */
struct play {
	struct cue *cues;
	size_t count, due;
};

/* Takes the first scenario that has the request's last user message as a turn. */
void play_find(struct play *play, struct scenario *const *scenarios, size_t count,
               const cJSON *request);
void play_release(struct play *play);

/* The first message after the last one from the user, or NULL. */
const cJSON *play_turn_so_far(const cJSON *request);

/* Fills an empty reply, but for its calls' ids. */
void cue_write(const struct cue *cue, bool thinking, struct reply *reply);

struct call *sim_add_call(struct reply *reply, const char *name, const char *arguments);

#endif
