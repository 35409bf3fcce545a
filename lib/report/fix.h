/* The result of `fix`. Its text comes in parts, so that a question can stand between them. */
#ifndef REPORT_FIX_H
#define REPORT_FIX_H

#include "base/term.h"
#include "fix/fix.h"
#include "report/run_set.h"

/* All is borrowed. */
struct fix_report {
	const struct fix_result *result;
	const struct run_set *set; /* the search, or else the trials that were to reproduce it */
	const char *bug_report;    /* its path, if one was written */
	const char *program;
};

void report_fix_headline(struct page *page, const struct fix_report *r);
void report_fix_state(struct page *page, const struct fix_report *r); /* is it mended yet? */
void report_fix_change(struct page *page, const struct fix_report *r);
void report_fix_details(struct page *page, const struct fix_report *r);

cJSON *report_fix_json(const struct fix_report *r);

#endif
