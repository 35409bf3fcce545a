/* What the user is to change, so that some edits last: in their own files, or in their client. */
#ifndef SESSION_REMEDY_H
#define SESSION_REMEDY_H

#include "flags/defaults.h"
#include "patch/file_patch.h"
#include "session/step.h"

#define FIX_PATCH "fix.patch"

/* Starts as { 0 }. */
struct remedy {
	struct lasting_change change;

	/* Of the launch edits, if there are any. */
	struct file_patch patch;
	char *diff;            /* as it may be shown */
	bool applies;          /* no secret had to be left out of it */
	char *no_patch;        /* or else why there is none, */
	struct change by_hand; /* and what to do instead */
};

/* is_clients says that the step's requests are a client's own. Writes nothing. */
void remedy_plan(struct remedy *r, struct step *step, const struct strlist *edits, bool is_clients);

/* The second half of that, for a change that is known already. */
void remedy_make_patch(struct remedy *r, struct session *s);

/* Saves a diff that applies in the run directory. Returns its path, to be freed; or NULL. */
char *remedy_save(const struct remedy *r, const struct rundir *dir, const char *name);
void remedy_release(struct remedy *r);

#endif
