/* Plain sentences that the Markdown and JUnit exports share. They may quote foreign text. */
#ifndef REPORT_PHRASE_H
#define REPORT_PHRASE_H

#include "report/dossier.h"

/* "33% (95%: 19% to 51%)"; for a gate, the bounds that allow for its stopping. To be freed. */
char *phrase_rate(const struct summary *s, int64_t failed, int64_t trials);

/* Why the row has its verdict. To be freed. */
char *phrase_row(const struct summary *s, const struct row *row);

/* "after nudging, 1/60 failed", or NULL if the run did not nudge. To be freed. */
char *phrase_nudging(const struct summary *s, const struct totals *totals);

/* What a bisect_report_json() found. To be freed. */
char *phrase_bisect(const cJSON *report);

/* Why the run ended early, or NULL. */
const char *phrase_stop(const struct summary *s);

/* Of a bisect: whether the server, as it was given, is free of the failure. */
enum verdict stored_run_verdict(const struct stored_run *run);

#endif
