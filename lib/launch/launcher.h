/* Starts and stops the server under test. All of it turns the loop: never call it from a callback.
 */
#ifndef LAUNCH_LAUNCHER_H
#define LAUNCH_LAUNCHER_H

#include "chat/endpoint.h"
#include "launch/edit.h"
#include "launch/server_log.h"

struct launcher;

/* One way of starting servers. Only start is required. */
struct launcher_kind {
	/* The base setup as edits of the environment leave it; otherwise it is just copied. */
	int (*reread)(struct launcher *l, const struct strlist *edits, struct setup *setup,
	              struct error *err);
	int (*start)(struct launcher *l, const struct setup *setup, const struct strlist *edits,
	             struct error *err);
	/* If the server is known to have ended, adds how. */
	bool (*has_ended)(struct launcher *l, struct buf *how);
	void (*stop)(struct launcher *l);
	/* Is a server running that we may stop and put back? Without this, a busy port is refused.
	 */
	bool (*finds_running)(struct launcher *l);
	/* Leaves things as they were found. */
	int (*restore)(struct launcher *l, struct error *err);
	/* What the user would paste to start this setup; otherwise its command. To be freed. */
	char *(*recipe)(struct launcher *l, const struct strlist *edits);
	void (*release)(struct launcher *l);
	double poll_seconds; /* between calls of has_ended while it loads */
};

struct launcher {
	const struct launcher_kind *kind;
	void *own; /* the kind's */
	struct loop *loop;
	struct setup base;
	char *url; /* where its server will be, if that can be told */

	/* For the caller to set. */
	const struct endpoint *endpoint;
	double ready_seconds;

	bool found_running; /* before we touched anything */
	bool touched, running;
	struct server_log log;
};

struct launcher *launcher_new(const struct launcher_kind *kind, void *own, struct loop *loop);

/* script_name becomes the command's $0; it may be NULL. */
struct launcher *launcher_for_command(struct loop *loop, const char *command,
                                      const char *script_name, struct error *err);

/* command, which may be NULL, is what the start hook runs, so that flags can read and change it. */
struct launcher *launcher_for_hooks(struct loop *loop, const char *start, const char *stop,
                                    const char *command, struct error *err);

/* service may be NULL if only one looks like a model server. */
struct launcher *launcher_for_compose(struct loop *loop, const struct strlist *files,
                                      const char *service, struct error *err);

/* Sees whether a server is there already, and fails if that is one that we may not stop. */
int launcher_look(struct launcher *l, struct error *err);

/* The setup that these edits give. To be released, even on failure. */
int launcher_prepare(struct launcher *l, const struct strlist *edits, struct setup *setup,
                     struct error *err);
char *launcher_recipe(struct launcher *l, const struct strlist *edits);

enum launch_result {
	LAUNCH_READY,
	LAUNCH_FAILED,   /* this setup will not start */
	LAUNCH_CUT_OFF,  /* by a stop signal, or at the deadline */
	LAUNCH_HOPELESS, /* nor would any other: the old server will not go, or the user gave up */
};

/*
 * Stops what is running, starts the server with these edits, and waits until
 * it is ready. deadline is by clock_seconds(), or 0.
 */
enum launch_result launcher_start(struct launcher *l, const struct strlist *edits,
                                  const char *log_path, double deadline, struct error *err);

/* If the server has ended by itself, adds how. */
bool launcher_has_ended(struct launcher *l, struct buf *how);

/* Stops what we started, puts back what we stopped, and frees the launcher. Takes NULL. */
int launcher_finish(struct launcher *l, struct error *err);

#endif
