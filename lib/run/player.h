/*
 * A player takes one server through a run's settings and tasks, at its own pace, and plays that
 * server's share of each row.
 */
#ifndef RUN_PLAYER_H
#define RUN_PLAYER_H

#include "run/recheck.h"

/* What the players of a run have in common. */
struct run {
	struct step *step;
	struct summary summary;
	struct player *players; /* one for each of the summary's servers */
	bool is_out_of_budget;

	void (*after_trial)(struct run *run);
	double began_at; /* once the first server was up */
	bool has_weighed_streams;
};

struct player {
	struct run *run;
	int slot;
	struct runner *runner;
	struct fleet_server *server; /* NULL if it is the only one */
	struct recheck recheck;
	enum { PLAYER_LOADING, PLAYER_PLAYING, PLAYER_BETWEEN, PLAYER_REFUSED, PLAYER_DONE } state;

	/* The rows being played: each task's, in one configuration. */
	size_t first_row, task;
	int64_t number;               /* the next of that task */
	struct streak early;          /* of its trials that this player has played */
	struct configuration *config; /* NULL unless it is a sweep */
};

/* Once the summary is loaded, and any further servers are open. The players are to be freed. */
void players_init(struct run *run);

enum stop players_play(struct run *run, struct error *err);

#endif
