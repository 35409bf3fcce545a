/* Recognising a program where a request or a reply was expected. */
#ifndef INPUT_SOURCE_CODE_H
#define INPUT_SOURCE_CODE_H

#include <stddef.h>

/* "Python" or "JavaScript", if the start of the text has a line of that; or NULL. */
const char *source_language(const char *text, size_t len);

/* What to do with such a script. */
extern const char source_remedy[];

#endif
