/* The characters that web pages and word processors put for ASCII's. Private to lib/input. */
#ifndef INPUT_PASTED_CHARS_H
#define INPUT_PASTED_CHARS_H

#include <stdbool.h>
#include <stddef.h>

/* Each gives the size of such a character at the start of s, or 0. */
size_t pasted_space(const char *s); /* no-break, thin or invisible */
size_t pasted_quote(const char *s); /* curly */
size_t pasted_dash(const char *s);  /* anything but ASCII's */

bool pasted_has_space(const char *s);

/* Past white space, those odd spaces included. */
const char *pasted_skip_space(const char *s);

/* Does one pair of curly quotes enclose all of the text, as straight ones would? */
bool pasted_in_curly_quotes(const char *text, size_t len);

#endif
