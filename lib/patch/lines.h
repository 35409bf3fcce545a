/* Finding one's way in a text by lines, and cutting from it tidily. Private to lib/patch. */
#ifndef PATCH_LINES_H
#define PATCH_LINES_H

#include "base/text.h"

const char *line_start(const char *text, const char *p);
const char *line_end(const char *p);  /* at its line break, if it has one */
const char *line_next(const char *p); /* past that */
const char *line_at(const char *text, int number);

static inline const char *skip_blanks(const char *p)
{
	return p + strspn(p, " \t");
}

static inline int line_indent(const char *line)
{
	return (int)(skip_blanks(line) - line);
}

/* The text with another in the place of a part. To be freed. */
char *text_splice(const char *text, const char *start, const char *end, const char *with);

/* Past a line and those after it that are indented further: in YAML, a key with its value. */
const char *block_end(const char *line);

/*
 * The text without some words, and without what only they needed: their line and its comment, a
 * backslash, an assignment that now adds nothing, or a test that guards nothing. To be freed.
 */
char *cut_words(const char *text, const char *start, const char *end);

/* The same for a whole statement. A shell refuses an empty block, so `:` may take its place. */
char *cut_statement(const char *text, const char *start, const char *end);

#endif
