/* The shortest way from one list of strings to another. */
#ifndef BASE_DIFF_H
#define BASE_DIFF_H

#include "base/buf.h"

/* The lines of a text, which end in LF or CRLF. To be released. */
struct strlist diff_lines(const char *text, bool with_ends);

/* A letter a step: ' ' keeps a string, '-' drops one of old, '+' takes one of new. To be freed. */
char *diff_steps(const struct strlist *old, const struct strlist *new);

/* Adds the hunks of a unified diff. Each line comes with its line end, if it has one. */
void diff_add_hunks(struct buf *out, const struct strlist *old, const struct strlist *new,
                    size_t context);

#endif
