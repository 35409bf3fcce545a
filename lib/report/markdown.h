/*
 * The parts of the bug report and the job summary. Foreign text goes only into code spans and
 * blocks, the one place where a tracker makes no link, image or mention of it.
 */
#ifndef REPORT_MARKDOWN_H
#define REPORT_MARKDOWN_H

#include "report/run_set.h"
#include "store/environment.h"

/* These cut what is very long, and reduce an absolute path to its last part. */
void md_code(struct buf *out, const char *text);
void md_cell(struct buf *out, const char *text);  /* the same, within a table */
void md_prose(struct buf *out, const char *text); /* odd words become code; starts no line */
void md_setting(struct buf *out, const char *language, const char *text); /* a block */

/* A block for text whose paths are fit to show. It is cut only if it is very long. */
void md_command(struct buf *out, const char *language, const char *text);

/* A block that holds all of the text. */
void md_block(struct buf *out, const char *language, const char *text);

/* False once a list must end, to leave room for the rest of the file. It then says so. */
bool md_has_room(struct buf *out);

/* "llama.cpp `b1234`". */
void md_server(struct buf *out, const struct stored_run *run);

/* What is wrong and what to do about it, in whole sentences. */
void md_opening(struct buf *out, const struct stored_run *run);

/* The sections on the server, its launch and its environment. heading is "##" or the like. */
void md_setup(struct buf *out, const struct stored_run *run, const char *heading);

/* The rates, what the gate or the bisect proved, and the caveats. */
void md_results(struct buf *out, const struct stored_run *run);
void md_comparison(struct buf *out, const struct comparison *comparison);

/* "`loop` 3, `garbage` 1". */
void md_modes(struct buf *out, const struct summary *s, const int64_t counts[MODE_COUNT]);

/* What the mode means, how the trial ended, its evidence and the end of its text. */
void md_excerpt(struct buf *out, const struct summary *s, const struct row *row,
                const struct trial *trial);

/* markdown_versions.c, for a bisect over versions. The launch that it shows is of a bad one. */

void md_version_title(struct buf *out, const struct bisect_view *view); /* follows md_server() */
void md_version_facts(struct buf *out, const struct bisect_view *view);
void md_version_proof(struct buf *out, const struct bisect_view *view);
void md_version_table(struct buf *out, const struct bisect_view *view);

/* The bad version's image, or NULL; to be freed. Any other is taken out of the environment. */
char *md_version_image(struct environment *e, const struct bisect_view *view);

/* Adds nothing, and returns false, if no command has the version in it. */
bool md_version_launch(struct buf *out, const struct bisect_view *view,
                       const struct public_launch *seen);

#endif
