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

/* The warning for a row whose trials may be copies of one. */
#define PHRASE_COPIES                                                                              \
	"With greedy sampling or one fixed seed, these trials may be copies of one. They count "   \
	"as a single observation, which gives no rate. For more, sample at a temperature above "   \
	"0 and pin no seed (--seed is safe)."

/* How many trials ended early, and in which modes; or NULL. To be freed. */
char *phrase_ended_early(const struct summary *s, const struct totals *totals);

/* What weakens the row: early endings, a server that stayed bad, copies; or NULL. To be freed. */
char *phrase_caveats(const struct summary *s, const struct row *row);

/* "vLLM", or "Server" if it is not known. */
const char *phrase_dialect(const struct server_record *server);

/* Why the run ended early, or NULL. */
const char *phrase_stop(const struct summary *s);

/* Of a bisect: whether the server, as it was given, is free of the failure. */
enum verdict stored_run_verdict(const struct stored_run *run);

/* A copy without secrets, which could no longer be recognised once it is cut or quoted. */
struct buf redacted(const char *text);

#endif
