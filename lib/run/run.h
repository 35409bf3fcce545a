/* The driver of `run`: plays scenarios a number of times, in a sweep, or until a gate decides. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "run/summary.h"
#include "session/step.h"

struct run_params {
	/* A gate, as the user wrote it. Each may be NULL. */
	const char *max_fail_rate, *baseline, *margin;

	struct strlist vary, defines; /* a sweep's axes, and the user's own flags for them */
	bool is_for_baseline;         /* which rules out a sweep */
};

/* Starts as { 0 }. Borrows from the session. */
struct run_result {
	const struct preview *preview; /* all that a dry run gives; otherwise NULL */
	enum verdict verdict;
	struct summary summary; /* its dir is the run directory */
};

int run_scenarios(struct session *s, const struct step_params *step_params,
                  const struct run_params *params, struct run_result *result, struct error *err);
void run_result_release(struct run_result *result);

/* In gate_plan.c: puts any gate into the manifest, and refuses one that could never pass. */
int gate_plan(struct step *step, const struct run_params *params, struct error *err);

#endif
