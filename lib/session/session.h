/*
 * A session: one server under test, for any number of drivers in turn. Each driver adds a step
 * (step.h). The first step that needs the server finds or starts it, later ones use it as it runs,
 * and the end of the session leaves it as it was found.
 *
 *	struct session session = { &params };
 *
 *	run_scenarios(&session, &step_params, &run_params, &run_result, err);
 *	bisect_run(&session, &step_params, &bisect_params, &bisect_result, err);
 *	... report and release the results, which borrow from the session ...
 *	session_end(&session);
 */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "session/params.h"
#include "trial/fleet.h"

/* See widen.c. */
struct widening {
	int64_t slots; /* that each start now gives the server; 0 for the user's own */
	bool is_over;  /* it would not take them, or they are no longer wanted */
	/* In the user's own setup, of one request and of all slots; 0 if that is not known. */
	int64_t own_context, own_total;
};

/* The server under test. */
struct target {
	struct endpoint endpoint;
	struct server server;
	char *model; /* the user's choice, or NULL */
	bool simulated;
	bool is_connected; /* a step has found or started it */

	struct launch_spec *spec;  /* NULL unless it is known how it starts */
	struct launcher *launcher; /* may be NULL */
	char *no_owner;            /* why that could not be found out, and the remedy; or NULL */
	struct observation seen;   /* of the server as the user has it */
	char *seen_url;            /* if that was of another server than the first */
	struct managed_server managed;
	bool may_restart, has_declined;
	struct fleet fleet;    /* empty until step_open_servers() */
	bool has_stray_server; /* one of those could not be stopped */
	struct widening widening;
	struct launch_config unknown_launch; /* used where there is no launcher */
};

/* Starts as { params }. */
struct session {
	const struct session_params *params;

	/* NULL until a step locates the server: a loop catches Ctrl-C, and input may come first. */
	struct loop *loop;
	struct http *http;
	cJSON *project; /* qwendiag.yaml */
	struct target target;

	struct step *steps;   /* the latest first */
	int64_t told_streams; /* what the user has been told that -j auto comes to */
	int early_signal;     /* one that came before there was a loop */
};

/* The stop signal that came, or 0. */
int session_signal(const struct session *s);

/* The route that --api names, or else a URL that ends in one other than chat's; or NULL. */
int session_api(const struct session *s, const struct protocol **api, struct error *err);

/* How the server is started, as far as that is known. After step_connect(). */
struct launch_config *session_launch_config(struct session *s);

/* From the next step on, the server has the user's own slots again, whatever --slots says. */
void session_narrow(struct session *s);

/* Puts the server back and releases everything. If the first fails, says so and returns -1. */
int session_end(struct session *s);

#endif
