/* The driver of `bisect`: finds the smallest change of settings that removes the failures. */
#ifndef BISECT_BISECT_H
#define BISECT_BISECT_H

#include "session/step.h"

/* With neither, the flags are qwendiag.yaml's and the suspects for the failures seen. */
struct bisect_params {
	struct strlist flags, defines;
	bool first;         /* stop at the first proved fix */
	bool no_quick_pass; /* go straight to the full search */

	/* To search versions in the place of flags: lists of them, or else commits. */
	struct strlist versions;
	const char *git, *good, *bad, *build;

	bool leaves_remedy; /* to the caller: no patch is saved */

	/* What a caller has learnt already. The order of the flags is no evidence. */
	const int64_t *modes; /* counts that choose the flags in place of a survey; or NULL */
	const struct rundir *control; /* a run of this session, whose trials may be the control */
	struct strlist early;         /* flags that go first, even if they take a restart */
	struct strlist likely;        /* flags that go first among those of their kind */
	struct strlist late;          /* flags that go last */
};

/* All is borrowed from the session. */
struct bisect_result {
	const struct preview *preview; /* all that a dry run gives; otherwise NULL */
	enum stop stop;
	const struct bisect_record *found;
	const struct rundir *dir;
};

int bisect_run(struct session *s, const struct step_params *step_params,
               const struct bisect_params *params, struct bisect_result *result, struct error *err);

/* For a step that leads up to a bisect, after step_load(). */
int bisect_check_flags(struct step *step, const struct bisect_params *params, struct error *err);
void bisect_limit(
	struct step *step); /* gives it the default budget, and no slow scenario unasked */

#endif
