/* SHIM: all of this file, until tests/fuzz/command.c builds a struct doctor_result. */
#ifndef REPORT_DOCTOR_REPORT_H
#define REPORT_DOCTOR_REPORT_H

#include "report/report.h"

struct doctor_report {
	const char *program;
	const struct doctor_findings *findings;
	const struct flag_context *flag_context;
	cJSON *manifest;
};

static inline void doctor_report_text(struct page *page, const struct doctor_report *report)
{
	struct launch_spec launcher = { report->flag_context->launch->command, .folder = "." };
	struct doctor_result result = { *report->findings, .launcher = &launcher };

	doctor_choose_suspects(&result, report->flag_context);
	report_doctor_text(page, &result, report->program);
	strlist_release(&result.suspects);
}

#endif
