/*
 * The servers of --servers. Each has a runner of its own, and is driven by a job (base/loop.h), so
 * the code that starts one or plays trials on it reads as if it were alone.
 */
#ifndef TRIAL_FLEET_H
#define TRIAL_FLEET_H

#include "trial/runner.h"

struct fleet;
struct fleet_server;

/* Runs in the server's job. err is the server's own. */
typedef enum stop fleet_work(void *arg, struct fleet_server *server, struct error *err);

struct fleet_server {
	int slot;
	struct runner *runner; /* slot 0 has the step's own */
	bool is_waiting;       /* see fleet_wait() */
	bool is_retired;       /* for the driver to set: it gets no more work */

	/* What the other slots have in the place of the session's target. */
	struct endpoint endpoint;
	struct server server;
	struct managed_server managed;
	struct runner own_runner;

	struct job *job;   /* NULL unless it is at work */
	double stalled_at; /* see fleet_make_room(); 0 if it is not */
	fleet_work *work;
	void *arg;
	enum stop stop;
	struct error err;
};

struct fleet {
	struct loop *loop;
	struct fleet_server *servers;
	int count;
	bool is_ending; /* work that sees this is to return */
};

/* Makes the other runners like slot 0's, and has them share its budget and its counts. */
void fleet_follow(struct fleet *f, struct runner *first);

/* Has these slots, a bit for each, start as the user gave them, whenever the loop next turns. */
void fleet_preload(struct fleet *f, uint32_t slots);

/* Waits until one of those is ready. If none gets so far, the lowest says why. */
enum stop fleet_await_first(struct fleet *f, struct error *err);

/*
 * Runs the work for every server, each once any preloading is over, until all have returned.
 * `watch`, which may be NULL, is called meanwhile. The first to return other than STOP_DONE ends
 * the rest, and gives the result.
 */
enum stop fleet_run(struct fleet *f, fleet_work *work, void (*watch)(void *arg), void *arg,
                    struct error *err);

/* Cuts short a server's load or trials, as a stop signal would. Its work then asks the next. */
void fleet_interrupt(struct fleet_server *server);

/* For work that has met STOP_INTERRUPTED: was that only fleet_interrupt(), so that it can go on? */
bool fleet_may_go_on(const struct fleet *f, struct fleet_server *server);

/* Turns the loop, for work that has no use for its server just now. */
bool fleet_wait(const struct fleet *f, struct fleet_server *server);

/*
 * For a server that is queued. If all the others are queued or idle, it may be their own jobs that
 * it waits for, so after a while one that is idle is stopped.
 */
void fleet_make_room(struct fleet *f, struct fleet_server *queued);

/* Interrupts them all, for good. What their work then returns counts as STOP_DONE. */
void fleet_end(struct fleet *f);

/* Does the work for each server at once, whatever signals come and however the others fare. */
void fleet_clean_up(struct fleet *f, fleet_work *work, void *arg);

/* "server 2: ", or "" if there is only one. */
struct slot_prefix {
	char s[24];
};

struct slot_prefix fleet_prefix(const struct fleet *f, const struct fleet_server *server);

#endif
