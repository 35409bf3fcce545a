/* What `why` found, for people. */
#ifndef REPORT_WHY_REPORT_H
#define REPORT_WHY_REPORT_H

#include "base/term.h"

/* Takes the result with its secrets redacted, since it shows only the end of each text. */
void why_report_text(struct page *page, const cJSON *result);

#endif
