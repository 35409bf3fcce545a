/* A fix in plain words, and the change that makes it last: for `fix` and `bisect` alike. */
#ifndef REPORT_REMEDY_H
#define REPORT_REMEDY_H

#include "base/term.h"
#include "session/remedy.h"

enum { REMEDY_COLUMN = 11 };

/* "In 5 of 14 trials, the reply ended inside its thinking, ...". To be freed. */
char *remedy_symptom(enum mode mode, struct tally seen);

/* "turn speculative decoding off". To be freed. */
char *remedy_action(const struct fix_record *fix, const struct flag_list *flags);

/* A labelled paragraph. */
PRINTF(3) void remedy_paragraph(struct page *page, const char *label, const char *format, ...);

void remedy_add_diff(struct page *page, const char *diff);
void remedy_add_cost(struct page *page, const struct fix_record *fix,
                     const struct flag_list *flags);

/* The command that applies a saved patch, and keeps a backup. To be freed. */
char *remedy_patch_command(const char *patch, const char *folder);

/* What makes the server take its changed files: "stop the server, and ...". launcher may be NULL.
 */
const char *remedy_restart(const struct launch_spec *launcher);

/* What the client must send, or must not. */
void remedy_add_client(struct page *page, const struct lasting_change *change,
                       const struct server_record *server);
cJSON *remedy_client_json(const struct lasting_change *change, const struct server_record *server);

#endif
