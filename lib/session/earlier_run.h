/* A run, a watch or one of their saved failures, given in the place of a scenario. */
#ifndef SESSION_EARLIER_RUN_H
#define SESSION_EARLIER_RUN_H

#include "session/step.h"
#include "store/saved.h"

/* Starts as { 0 }. */
struct earlier_run {
	struct strlist scenario; /* the folder of the saved failure, or else the name as given */
	struct rundir run;       /* its path may be NULL */
	struct saved_exchange saved; /* its request is NULL if the name was a scenario's */
};

/* Of a whole run, takes the commonest failure. Anything that is no run is taken for a scenario. */
int earlier_run_open(struct earlier_run *earlier, const char *name, struct error *err);
void earlier_run_release(struct earlier_run *earlier);

/* Before step_load(): the step goes to that run's server, unless another is named. */
int earlier_run_lend_server(const struct earlier_run *earlier, struct step *step,
                            struct error *err);

/* step_connect(), with a remedy if that server was one that the run itself started. */
int earlier_run_connect(const struct earlier_run *earlier, struct step *step, struct error *err);

#endif
