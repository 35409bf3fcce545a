/* The driver of `bisect`: finds the smallest change of settings that removes the failures. */
#ifndef BISECT_BISECT_H
#define BISECT_BISECT_H

#include "session/step.h"

/* With neither, the flags are qwendiag.yaml's and the suspects for the failures seen. */
struct bisect_params {
	struct strlist flags, defines;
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

#endif
