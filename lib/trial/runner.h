/* Plays trials, several at once and within a budget, and keeps each in the run directory. */
#ifndef TRIAL_RUNNER_H
#define TRIAL_RUNNER_H

#include "trial/active_trial.h"
#include "trial/managed_server.h"

/* 0 is no limit. Tokens are those of prompts and of output together. */
struct budget {
	double seconds;
	int64_t tokens;
};

struct schedule {
	/* False if there is nothing to start just now; it is asked again after each trial. */
	bool (*next)(void *arg, struct trial_spec *spec);
	/* Gets trials as they end. Return false to cancel those still running and stop. */
	bool (*take)(void *arg, const struct trial *trial);
	void *arg;
	/* Before take, for a driver that needs the request or the reply. May be NULL. */
	void (*inspect)(void *arg, const struct active_trial *active);
};

/* The caller fills the first group. */
struct runner {
	struct trial_context ctx;
	struct rundir *dir;             /* NULL to keep nothing */
	struct managed_server *managed; /* if a server that dies can be started again; else NULL */
	struct budget budget;
	double started_at;    /* when the budget began */
	struct runner *first; /* of a fleet, which has the budget and the counts of all; or NULL */

	int64_t trials_run, tokens_used; /* by this runner */
	int64_t unfinished_tokens;       /* spent on trials that were cancelled */
	struct active_trial **active;    /* in flight, oldest first */
	size_t active_count;
	int fruitless_restarts; /* since the last trial */

	/* After STOP_ERROR: the configuration whose request the server refused, or NULL. */
	const struct configuration *refused;
};

/* Turns the loop until the schedule has no more. err is set for the last two kinds of stop. */
enum stop runner_run(struct runner *runner, struct schedule schedule, struct error *err);

/* Starts the managed server again as it was. STOP_DONE if it is ready. */
enum stop runner_restart(struct runner *runner, struct error *err);

/* When the time budget ends, by clock_seconds(); 0 if there is none. */
double runner_deadline(const struct runner *runner);
bool runner_out_of_budget(const struct runner *runner);

/* Makes the loop turn when the time budget ends. To be freed. */
struct timer *runner_wake_at_deadline(const struct runner *runner);

/* Of the replies that are arriving now. */
int64_t runner_tokens_in_flight(const struct runner *runner);

#endif
