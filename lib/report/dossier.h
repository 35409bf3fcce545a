/* One or more stored runs, opened for a report. Every renderer starts from this. */
#ifndef REPORT_DOSSIER_H
#define REPORT_DOSSIER_H

#include "report/advice.h"
#include "report/compare.h"

struct stored_run {
	char *label; /* short, and unique in its dossier */
	struct rundir dir;
	struct summary summary; /* final; a bisect has a row for each configuration */
	struct advice advice;   /* empty for a bisect */
	cJSON *bisect;          /* bisect_report_json(), or NULL if it is a run or a sweep */
};

/* Starts as { 0 }. */
struct dossier {
	struct stored_run *runs;
	size_t count;
	/* Between the runs; within a lone run, between its settings or sizes. Empty for a lone
	 * bisect. */
	struct comparison comparison;
};

/* program is how the user calls qwendiag. */
int dossier_open(struct dossier *d, const struct strlist *paths, const char *program,
                 struct error *err);

/* For the run that has just ended, whose manifest a full disk may have kept from being saved. */
int dossier_of_live_run(struct dossier *d, const struct rundir *dir, const char *program,
                        struct error *err);

void dossier_release(struct dossier *d);

/* Does any run hold requests that came from someone's own work, and not from a scenario file? */
bool dossier_is_private(const struct dossier *d);

/* Each adds one whole file. The caller redacts it. */
void render_html(struct buf *out, const struct dossier *d);
void render_markdown(struct buf *out,
                     const struct dossier *d); /* a bug report for a server's tracker */
void render_job_summary(struct buf *out,
                        const struct dossier *d); /* Markdown, for a CI job's page */
void render_junit(struct buf *out, const struct dossier *d);
void render_junit_untested(struct buf *out, const char *why);

#endif
