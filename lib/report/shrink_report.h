/* A shrink's result, for people. */
#ifndef REPORT_SHRINK_REPORT_H
#define REPORT_SHRINK_REPORT_H

#include "base/term.h"

/* result is the JSON of qwendiag-shrink(1). */
void shrink_report_text(struct page *page, const cJSON *result);

/* For --dry-run: the request that the first trials would send. */
void shrink_report_preview(struct page *page, const char *name, const cJSON *request);

#endif
