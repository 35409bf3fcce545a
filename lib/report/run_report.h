/* A run's result, for people and for programs. */
#ifndef REPORT_RUN_REPORT_H
#define REPORT_RUN_REPORT_H

#include "base/term.h"
#include "report/advice.h"
#include "report/compare.h"

enum colour report_colour(enum verdict verdict);

/* "vLLM 0.27.1 · qwen · http://localhost:8000/v1", from a manifest's "server". */
void report_server(struct page *page, const cJSON *server);

/* "10/30 failed · 33% (95%: 19–51%)" */
void report_rate_interval(struct page *page, int64_t failed, int64_t trials);

/* The same for some of a row's trials, but only the count if the row has no rate. */
void report_row_rate(struct page *page, const struct row *row, int64_t failed);

/* The end of the text at fault, on one indented line. */
void report_tail(struct page *page, int indent, const char *tail);

void report_comparison(struct page *page, const struct comparison *comparison);

void report_run_text(struct page *page, const struct summary *s, const struct advice *advice,
                     const struct comparison *comparison);
cJSON *report_run_json(const struct summary *s, const struct advice *advice,
                       const struct comparison *comparison);

#endif
