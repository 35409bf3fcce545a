/* Plain sentences that several formats share. They may quote foreign text. */
#ifndef REPORT_PHRASE_H
#define REPORT_PHRASE_H

#include "report/run_set.h"

/* "33% (95%: 19% to 51%)"; for a gate, the bounds that allow for its stopping. To be freed. */
char *phrase_rate(const struct summary *s, int64_t failed, int64_t trials);

/* Why the row has its verdict. To be freed. */
char *phrase_row(const struct summary *s, const struct row *row);

/* "after nudging", "after recovery" or, for both, "after rescue"; NULL if the run did neither. */
const char *phrase_after_rescue(const struct settings *settings);

/* "3 calls in 2 replies". To be freed. */
char *phrase_recovered(const struct totals *totals);

/* "after nudging, 1/60 failed", or NULL if the run tried no rescue. To be freed. */
char *phrase_rescue(const struct summary *s, const struct totals *totals);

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

/* Each server's failures, and any that stands out; NULL for one server. To be freed. */
char *phrase_servers(const struct summary *s);

/* Why the run ended early, or NULL. */
const char *phrase_stop(const struct summary *s);

/* Of a bisect: whether the server, as it was given or in every version, is free of the failure. */
enum verdict stored_run_verdict(const struct stored_run *run);

/* These are to be freed. */

/* A bisect's configuration: "first look", "as it is", its flags in words, or its version. */
char *phrase_config(const struct manifest *manifest, const char *name);

/* The row's title, with a bisect's configuration in those words. */
char *phrase_title(const struct summary *s, const struct row *row);

/* The line's text, with each flag as "turn thinking off (thinking)". */
char *phrase_flag_line(const struct bisect_view *view, const struct flag_line *line);

/* "2 requests at a time", on how many servers, and the slots if the search gave them more. */
char *phrase_streams(const struct settings *settings);

/* A copy that starts with a capital and ends with a full stop. */
char *phrase_sentence(const char *text);

/* What became of the flags on such a line: "Not tried". */
extern const char *const phrase_fates[FATE_COUNT];

#define PHRASE_ROUGH_COUNTS                                                                        \
	"The search stopped as soon as it was sure, so the true difference may be smaller than "   \
	"these counts suggest."

#define PHRASE_RESUME "The search has not finished. Resume it to learn more."

/* The caption of a change's command. */
const char *phrase_command_caption(const struct change *change);

/* What a report opens with. Of a bisect, it is about the server as given, or a bad version. */
struct opening {
	enum mode mode;  /* the commonest failure; MODE_OK if there is none */
	char *how_often; /* "This happened in 3 of 4 trials."; NULL without a failure */
	char *to_do;     /* NULL if there is nothing to advise */
};

struct opening phrase_opening(const struct stored_run *run);
void opening_release(struct opening *opening);

/* A copy without secrets, which could no longer be recognised once it is cut or quoted. */
struct buf redacted(const char *text);

#endif
