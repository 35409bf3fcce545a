/* Plain sentences that several formats share. They may quote foreign text. */
#ifndef REPORT_PHRASE_H
#define REPORT_PHRASE_H

#include "report/run_set.h"

/* "33% (95%: 19% to 51%)"; for a gate, the bounds that allow for its stopping. To be freed. */
char *phrase_rate(const struct summary *s, int64_t failed, int64_t trials);

/* Why the row has its verdict. To be freed. */
char *phrase_row(const struct summary *s, const struct row *row);

/* "after nudging, 1/60 failed", or NULL if the run did not nudge. To be freed. */
char *phrase_nudging(const struct summary *s, const struct totals *totals);

/* The strings of an array, as one text. To be freed. */
char *phrase_list(const cJSON *names, const char *separator);

/* The warning for a row whose trials may be copies of one. */
#define PHRASE_COPIES                                                                              \
	"With greedy sampling or one fixed seed, these trials may be copies of one. They count "   \
	"as "                                                                                      \
	"a single observation, which gives no rate. For more, sample at a temperature above 0 "    \
	"and "                                                                                     \
	"pin no seed (--seed is safe)."

/* How many trials ended early, and in which modes; or NULL. To be freed. */
char *phrase_ended_early(const struct summary *s, const struct totals *totals);

/* All that weakens the row: early endings, a server that kept failing, copies; or NULL. To be
 * freed. */
char *phrase_caveats(const struct summary *s, const struct row *row);

/* The headline of a bisect_report_json(), and whether it is good news. To be freed. */
char *phrase_bisect_verdict(const cJSON *report, enum verdict *tone);

/* The same with the fixes named, for where they do not follow. To be freed. */
char *phrase_bisect(const cJSON *report);

/* One of a fix's scenarios, with its counts before and after. To be freed. */
char *phrase_fix_scenario(const cJSON *scenario);

/* Adds a line for each reason that flags were not tried. */
void phrase_not_tried(const cJSON *report, struct strlist *lines);

/* Why the run ended early, or NULL. */
const char *phrase_stop(const struct summary *s);

/* Of a bisect: whether the server, as it was given, is free of the failure. */
enum verdict stored_run_verdict(const struct stored_run *run);

#endif
