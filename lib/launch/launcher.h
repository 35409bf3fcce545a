/* Starts and stops the server under test. It turns the loop: never call it from a callback. */
#ifndef LAUNCH_LAUNCHER_H
#define LAUNCH_LAUNCHER_H

#include "config/edit.h"
#include "http/endpoint.h"
#include "launch/server_log.h"
#include "launch/slurm.h"

struct launcher;
struct router;

enum launch_result {
	LAUNCH_READY,
	LAUNCH_FAILED,   /* this configuration will not start */
	LAUNCH_CUT_OFF,  /* by a stop signal, or at the deadline */
	LAUNCH_HOPELESS, /* none will: the old server stays, or the user gave up */
	LAUNCH_EVICTED,  /* through no fault of its own, so another start may do better */
};

/* One way of starting servers. Only start is required. */
struct launcher_kind {
	/* The base configuration after edits of the environment. If NULL, it is copied. */
	int (*reread)(struct launcher *l, const struct strlist *edits, struct launch_config *launch,
	              struct error *err);
	int (*start)(struct launcher *l, const struct launch_config *launch,
	             const struct strlist *edits, struct error *err);
	/*
	 * After start, where servers wait in a queue: returns once this one has a machine, and the
	 * endpoint points there. Until then nothing is sent to that, and no port is looked at.
	 */
	enum launch_result (*await_turn)(struct launcher *l, struct error *err);
	/* Once a start or a trial has broken off: if a scheduler was the cause, adds how. */
	bool (*was_evicted)(struct launcher *l, struct buf *how);
	/* Brings the log up to date. If NULL, it always is. */
	void (*catch_up)(struct launcher *l);
	/* If the server is known to have ended, adds how. */
	bool (*has_ended)(struct launcher *l, struct buf *how);
	/* Fails if the user's server would not stop, or something has started it again. */
	int (*check_stopped)(struct launcher *l, struct error *err);
	/* Before the server that was found is stopped. If this fails, it stays. */
	int (*prepare_to_stop)(struct launcher *l, struct error *err);
	void (*stop)(struct launcher *l);
	/* Prepares to stop a server that another process started with this configuration. */
	void (*inherit)(struct launcher *l, const struct launch_config *launch);
	/* Is a server running that may be stopped and put back? If NULL, a busy port is refused. */
	bool (*finds_running)(struct launcher *l);
	/* After stop: leaves things as they were found, or fails. */
	int (*restore)(struct launcher *l, struct error *err);
	/* Starts the user's own server for good, in this way. If NULL, restore does, from their
	 * files. */
	int (*hand_over)(struct launcher *l, const struct launch_config *launch, struct error *err);
	/* What to paste to start this configuration, to be freed. If NULL, its command. */
	char *(*recipe)(struct launcher *l, const struct strlist *edits);
	void (*release)(struct launcher *l);
	double poll_seconds;      /* between calls of has_ended while it loads */
	bool restores_after_kill; /* by itself, without --resume */
};

struct launcher {
	const struct launcher_kind *kind;
	void *own; /* the kind's private state */
	struct loop *loop;
	struct launch_config base;
	char *url;               /* where its server will be, if that can be told */
	cJSON *project;          /* under compose: the "files" and "env_files" that are read */
	char *mismatch;          /* why the running server is not what base describes, or NULL */
	char *owner;             /* for people, such as "the container 'llm'"; may be NULL */
	char *caution;           /* what a restart loses, for whoever must agree to one; or NULL */
	struct routing *routing; /* see launcher_route() */

	/* For the caller to set. */
	struct endpoint *endpoint;
	double ready_seconds;
	char *builds; /* the folder with one for each {version}, which is its {build}; or NULL */
	const struct strlist *known_files; /* that were once seen to start it; may be NULL */
	/*
	 * Called before the first stop and before each start, with the edits of the server that a
	 * kill would then leave. May be NULL.
	 */
	int (*record)(void *arg, const struct launcher *l, const struct strlist *edits,
	              struct error *err);
	void *record_arg;

	/* For a kind that queues. The callbacks get record_arg, and may be NULL. */
	char *given_url; /* with its placeholders; NULL to go by the launch */
	void (*tell)(void *arg, const struct launcher *l, const char *text);
	void (*make_room)(void *arg, const struct launcher *l); /* again and again, while queued */
	struct slurm_job job;
	bool is_queued, has_lost_node;
	char *queue_reason;          /* once it has been queued for a while; else NULL */
	double queued_seconds;       /* of the last start */
	const struct strlist *edits; /* of the start in progress */

	int slot, port;     /* see launcher_place() */
	bool found_running; /* before the first stop or start */
	bool touched, running, loading, stopping;
	bool is_handed_over; /* what runs is the user's own server, with a change */
	double deadline;     /* of the start in progress, or 0 */
	double stopped_at;   /* by clock_seconds() */
	struct server_log log;
};

struct launcher *launcher_new(const struct launcher_kind *kind, void *own, struct loop *loop);

/* script_name becomes the command's $0; it may be NULL. */
struct launcher *launcher_for_command(struct loop *loop, const char *command,
                                      const char *script_name, struct error *err);

/* command, which may be NULL, is what the start hook runs, so that flags can read and change it. */
struct launcher *launcher_for_hooks(struct loop *loop, const char *start, const char *stop,
                                    const char *command, struct error *err);

/*
 * service may be NULL if only one looks like a model server. project is that of the run which is
 * resumed, or NULL.
 */
struct launcher *launcher_for_compose(struct loop *loop, const struct strlist *files,
                                      const char *service, const cJSON *project, struct error *err);

/* Under compose: reads the service from the files that its running container was made from. */
int launcher_follow_container(struct launcher *l, struct error *err);

/*
 * If it starts a router, makes base the launch of this model, to which edits then apply. model may
 * be NULL if there is only one. On failure base stays the router's, and says that it is unread.
 */
int launcher_route(struct launcher *l, const char *model, struct error *err);
void launcher_end_routing(struct launcher *l);
const char *launcher_routed_model(const struct launcher *l); /* or NULL */

/* The router, or NULL. Between two calls of launcher_turn(), the launcher is as if not routed. */
const struct router *launcher_router(const struct launcher *l);
void launcher_turn(struct launcher *l);

/* If it is routed, adds what these edits come to in the user's own file. Takes NULL. */
bool launcher_router_diff(const struct launcher *l, const struct strlist *edits,
                          struct strlist *diff);

/* Adds those of the edits that are for what the launcher itself starts, and not for a router's
 * file. */
void launcher_outer_edits(const struct launcher *l, const struct strlist *edits,
                          struct strlist *outer);

/* The launch of what the launcher itself starts: base, or else that of the router. */
const struct launch_config *launcher_outer(const struct launcher *l);

/* From now on {slot} and {port} stand for these in what it runs, unless the port is 0. */
void launcher_place(struct launcher *l, int slot, int port);

/* The text with its placeholders filled, to be freed. version may be NULL. */
char *launcher_fill(const struct launcher *l, const char *version, const char *text);

static inline bool launcher_queues(const struct launcher *l)
{
	return l->kind->await_turn != NULL;
}

/* For a kind's await_turn. */
PRINTF(2) void launcher_tell(const struct launcher *l, const char *format, ...);
int launcher_record_job(const struct launcher *l, struct error *err);
bool launcher_is_overdue(const struct launcher *l);

/* If a scheduler has taken the server away, adds how. This may wait until it says so. */
bool launcher_was_evicted(struct launcher *l, struct buf *how);

/* Does its server go on when this program is killed? */
bool launcher_outlives(const struct launcher *l);

/* Sees whether a server is there already, and fails if it may not be stopped. */
int launcher_look(struct launcher *l, struct error *err);

/* In place of launcher_look(): a killed run left a server with these edits, listening or not. */
void launcher_inherit(struct launcher *l, const struct strlist *edits, bool found_running);

/* The configuration that these edits give. To be released, even on failure. */
int launcher_prepare(struct launcher *l, const struct strlist *edits, struct launch_config *launch,
                     struct error *err);
char *launcher_recipe(struct launcher *l, const struct strlist *edits);

/*
 * Stops what is running, starts the server with these edits, and waits until
 * it is ready. deadline is by clock_seconds(), or 0.
 */
enum launch_result launcher_start(struct launcher *l, const struct strlist *edits,
                                  const char *log_path, double deadline, struct error *err);

/*
 * For a server that was found running: starts the user's own again, now with these edits, and waits
 * until it is ready. Clear `touched` to keep it; otherwise launcher_finish() restores as ever.
 */
int launcher_hand_over(struct launcher *l, const struct strlist *edits, const char *log_path,
                       struct error *err);

/* Stops its server for the time being. */
void launcher_stop(struct launcher *l);

/* Stops a server that answers but has no use, and adds the end of its log, with more, to err. */
void launcher_give_up(struct launcher *l, const char *more_log, struct error *err);

/* If the server has ended by itself, adds how. */
bool launcher_has_ended(struct launcher *l, struct buf *how);

/* Is a server ready on its port? This works after a stop signal too. */
bool launcher_answers(const struct launcher *l);

/* For a kind's restore: waits until the stopped server has left its port. False if it has not. */
bool launcher_port_clears(struct launcher *l);

/* Stops the test's server, puts the user's own back, and frees the launcher. Takes NULL. */
int launcher_finish(struct launcher *l, struct error *err);

#endif
