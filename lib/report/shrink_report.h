/* A shrink's result, for people. */
#ifndef REPORT_SHRINK_REPORT_H
#define REPORT_SHRINK_REPORT_H

#include "report/term.h"

/* result is the JSON of qwendiag-shrink(1). */
void shrink_report_text(struct page *page, const cJSON *result);

#endif
