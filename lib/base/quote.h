/* Keeping foreign text as text, wherever it is shown. */
#ifndef BASE_QUOTE_H
#define BASE_QUOTE_H

#include "base/buf.h"

/* For a terminal: control characters become visible, and a line break becomes ⏎. */
void quote_line(struct buf *out, const char *text);

/* The same, but line breaks and tabs stay. */
void quote_lines(struct buf *out, const char *text);

/* As quote_lines(), for the text or a quoted attribute of HTML or XML 1.0. */
void quote_xml(struct buf *out, const char *text);

/* One word of a POSIX shell command, quoted only if it must be. */
void quote_shell(struct buf *out, const char *word);

/* For within a shell's double quotes, which it does not add. */
void quote_in_double(struct buf *out, const char *text);

/* Adds a space, unless the buffer is empty, and then the word. */
void quote_argument(struct buf *out, const char *word);

#endif
