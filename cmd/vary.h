/* run --vary: from the options to the configurations, and from one configuration to the next. */
#ifndef CMD_VARY_H
#define CMD_VARY_H

#include "session.h"

/* Starts as { 0 }. */
struct vary {
	struct session *session;
	char *sizes;            /* of a context axis */
	cJSON *configs;         /* see sweep_plan(); NULL or empty if there is no sweep */
	struct variant variant; /* of the configuration last entered */
	char *running; /* the launch edits that the server has now; NULL if that is not known */
};

/* Before session_load(): checks the axes, and hands a context axis to the session. */
int vary_read(struct vary *v, struct session *s, struct error *err);

/* After session_connect(). */
int vary_plan(struct vary *v, struct error *err);
int vary_allow_restarts(struct vary *v, struct error *err);

/* Makes the server and the variant ready for one of the manifest's configurations, or marks that
 * skipped. */
enum stop vary_enter(struct vary *v, cJSON *config, struct error *err);

/* What only this configuration brings on makes it skipped, and is no reason to stop. */
enum stop vary_absorb(struct vary *v, cJSON *config, enum stop stop, const struct error *err);

void vary_release(struct vary *v);

#endif
