/* One or more stored runs, opened for a report. Every renderer starts from this. */
#ifndef REPORT_RUN_SET_H
#define REPORT_RUN_SET_H

#include "report/advice.h"
#include "report/bisect_view.h"
#include "report/compare.h"

struct stored_run {
	char *label; /* short, and unique in its set */
	struct rundir dir;
	struct summary summary;     /* final; a bisect has a row for each configuration */
	struct advice advice;       /* empty for a bisect */
	struct bisect_view *bisect; /* NULL if it is a run, a sweep or a watch */
};

/* NULL unless it is a bisect over versions. */
static inline const struct version_view *stored_run_versions(const struct stored_run *run)
{
	return run->bisect ? run->bisect->versions : NULL;
}

/* Starts as { 0 }. */
struct run_set {
	struct stored_run *runs;
	size_t count;
	/* Between the runs, or between a lone run's settings or sizes. A lone bisect has none. */
	struct comparison comparison;
};

/* program is how the user calls qwendiag. */
int run_set_open(struct run_set *set, const struct strlist *paths, const char *program,
                 struct error *err);

/* For the run that has just ended, whose manifest a full disk may have kept from being saved. */
int run_set_of_live_run(struct run_set *set, const struct rundir *dir, const char *program,
                        struct error *err);

void run_set_release(struct run_set *set);

/* Does any run hold requests that came from someone's own work, and not from a scenario file? */
bool run_set_is_private(const struct run_set *set);

/* Each adds one whole file. The caller redacts it. */
void render_html(struct buf *out, const struct run_set *set);
void render_markdown(struct buf *out, const struct run_set *set);    /* a bug report */
void render_job_summary(struct buf *out, const struct run_set *set); /* for a CI job's page */
void render_junit(struct buf *out, const struct run_set *set);
void render_junit_untested(struct buf *out, const char *why);

#endif
