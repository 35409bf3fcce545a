/*
 * Each driver's result as text and as JSON, and the parts that the texts share. A JSON tree is to
 * be freed. program is how the user calls qwendiag.
 */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "agent/log.h"
#include "base/term.h"
#include "doctor/doctor.h"
#include "report/run_set.h"
#include "shrink/shrink.h"
#include "why/why.h"

/* One or more runs, sweeps, watches or bisects. */
void report_runs_text(struct page *page, const struct run_set *set);
cJSON *report_runs_json(const struct run_set *set);

void report_why_text(struct page *page, const struct why_result *result, const char *program);
cJSON *report_why_json(const struct why_result *result, const char *program);

void report_shrink_text(struct page *page, const struct shrink_result *result, const char *program);
cJSON *report_shrink_json(const struct shrink_result *result, const char *program);

void report_doctor_text(struct page *page, const struct doctor_result *result, const char *program);
cJSON *report_doctor_json(const struct doctor_result *result, const char *program);

void report_preview_text(struct page *page, const struct preview *preview);
void report_shrink_preview(struct page *page, const struct preview_task *task);
cJSON *report_preview_json(const struct preview *preview);

/* What `classify` says of one reply. */
void report_finding_text(struct page *page, const char *source, const char *finish_reason,
                         const struct finding *finding);
cJSON *report_finding_json(const char *source, const char *finish_reason,
                           const struct finding *finding);

/* What it says of a stall in an agent's log; and of all the logs, whose other replies it counts. */
struct log_totals {
	int64_t logs, stalls, setup_errors, healthy, unjudged;
	bool may_hide_caps;
	char *replayable; /* the last log that has a stall, or NULL; the caller's to free */
};

void report_stall_text(struct page *page, const struct agent_log *log, const struct stall *stall);
cJSON *report_stall_json(const struct agent_log *log, const struct stall *stall);
cJSON *report_healthy_json(const struct agent_log *log);
void report_log_totals(struct page *page, const struct log_totals *totals, const char *program);

/* The line for a failure that `watch` has just seen. */
void report_watched_failure(struct page *page, const struct rundir *dir, const struct trial *trial,
                            const char *program);

enum colour report_colour(enum verdict verdict);

/* "vLLM 0.27.1 · qwen · http://localhost:8000/v1" */
void report_server(struct page *page, const struct server_record *server);

/* "10/30 failed · 33% (95%: 19–51%)" */
void report_rate_interval(struct page *page, int64_t failed, int64_t trials);

/* The same for some of a row's trials, but only the count if the row has no rate. */
void report_row_rate(struct page *page, const struct row *row, int64_t failed);

/* The end of the text at fault, on one indented line. */
void report_tail(struct page *page, int indent, const char *tail);

/* The diff of a change; and the command or override to paste, unless it is to be brief. */
void report_change(struct page *page, const struct change *change, bool is_brief);

void report_comparison(struct page *page, const struct comparison *comparison);
void report_flag_line(struct page *page, const struct bisect_view *view,
                      const struct flag_line *line, const char *name);
void report_bisect_text(struct page *page, const struct stored_run *run);

#endif
