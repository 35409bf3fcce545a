/* Writing the report of stored runs to standard output, and to the files that the user names. */
#ifndef REPORT_PUBLISH_H
#define REPORT_PUBLISH_H

#include "report/run_set.h"

struct publish_params {
	const char *program; /* how to call qwendiag from any folder */
	bool json;
	const char *html, *markdown, *junit, *save_baseline; /* files or "-"; each may be NULL */
};

/* Fails if a file could not be written, so that this shows before hours of trials. */
int publish_check(const struct publish_params *params, struct error *err);
int publish_check_path(const char *path, struct error *err);

/* A file that cannot be written does not keep the others from being tried. */
int publish(struct run_set *set, const struct publish_params *params, struct error *err);

/* For a run with no result, so that a CI system does not find the JUnit file of an earlier one. */
void publish_untested(const struct publish_params *params, const char *why);

/* Appends to the file that GITHUB_STEP_SUMMARY names, if it does. */
void publish_job_summary(const struct run_set *set);

#endif
