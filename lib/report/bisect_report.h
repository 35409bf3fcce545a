/* A bisect's result, from its directory alone. */
#ifndef REPORT_BISECT_REPORT_H
#define REPORT_BISECT_REPORT_H

#include "base/term.h"
#include "run/summary.h"

/* program is how the user calls qwendiag. To be freed. */
cJSON *bisect_report_json(const struct summary *s, const char *program);

/* Shows what bisect_report_json() made. */
void bisect_report_text(struct page *page, const cJSON *report);

/* The diff of a change, and the command or override to paste. */
void bisect_report_change(struct page *page, const cJSON *change);

#endif
