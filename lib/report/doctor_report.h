/* What doctor found, and the bisect that would settle it. */
#ifndef REPORT_DOCTOR_REPORT_H
#define REPORT_DOCTOR_REPORT_H

#include "base/term.h"
#include "doctor/finding.h"
#include "flags/flag.h"

/* All is borrowed. */
struct doctor_report {
	const char *program;
	const struct doctor_findings *findings; /* sorted */
	const struct flag_context *flag_context;
	cJSON *manifest; /* with "server" and "launcher" as a run would store them, where known */
	bool lacks_url;  /* a bisect could not tell where the server will listen */
	bool unfinished; /* the server could not be reached, or stopped answering */
};

void doctor_report_text(struct page *page, const struct doctor_report *report);
cJSON *doctor_report_json(const struct doctor_report *report);

#endif
