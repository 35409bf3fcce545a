/* Putting a result where the options ask for it: on standard output, and in files. */
#ifndef CMD_PUBLISH_H
#define CMD_PUBLISH_H

#include "options.h"
#include "report/run_set.h"

/* Fails if a file could not be written, so that this shows before hours of trials. */
int publish_check(const struct options *o, struct error *err);
int publish_check_path(const char *path, struct error *err);

/* A file that cannot be written does not keep the others from being tried. */
int publish(const struct run_set *d, const struct options *o, struct error *err);

/* For a run that ended with no result: a CI system must not find the JUnit file of an earlier one.
 */
void publish_untested(const struct options *o, const char *why);

/* Appends to the file that GITHUB_STEP_SUMMARY names, if it does. */
void publish_job_summary(const struct run_set *d);

#endif
