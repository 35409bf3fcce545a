/* How many trials play at once: -j auto and --slots. Drivers need only what step.h declares. */
#ifndef SESSION_STREAMS_H
#define SESSION_STREAMS_H

#include "session/step.h"

enum { AUTO_STREAMS_MAX = 8 };

/* In streams.c. */

/* How many requests a server answers at once. */
struct slots {
	int64_t count;      /* 0 if that is not known */
	bool share_context; /* or may, for all that is known: together they have one request's */
};

/* Of the session's server as it runs now; before its first start, as its launch says. */
struct slots streams_slots(struct session *s);

/*
 * The most context that one trial of the step is to take; 0 if its replies have no limit.
 * may_ask lets the server count tokens, which turns the loop. Otherwise the figure is higher.
 */
int64_t streams_trial_context(const struct step *step, bool may_ask);

/* How many trials the server has room for, at least 1. */
int64_t streams_room(const struct step *step, bool may_ask);

/* Under -j auto, sets the step's concurrency, and says how it came about. */
void streams_settle(struct step *step);

/* In connect.c: starts the server as the user gave it, but for any slots that are added. */
int step_start_server(struct step *step, struct error *err);

/* In widen.c. */

/* The slots that the step's server is to be given; 0 for the user's own. */
int64_t widen_wanted(const struct step *step);

/* Sets what starts add for this step. Says whether that differs from what the last one had. */
bool widen_plan(struct step *step);

/* Starts the server in the user's own configuration, with more slots if it will take them. */
enum stop widen_start(struct step *step, struct error *err);

/* Takes the added slots out of what was seen of the server, which is to be the user's own. */
void widen_hide(struct target *t);

#endif
