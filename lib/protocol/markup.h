/* The tags that models write around thinking and calls, from data/markup.yaml. */
#ifndef PROTOCOL_MARKUP_H
#define PROTOCOL_MARKUP_H

#include "base/json.h"

/* One of that file's lists. */
const cJSON *markup_list(const char *name);

/* The closing tag of the first kind of thinking, which is the one that servers report. */
const char *markup_think_end(void);

/* Where the first of a list's tags stands in a text; NULL if none does. */
const char *markup_find(const char *list, const char *text);

/* The length of the first of a list's tags that starts, or ends, a text; 0 if none does. */
size_t markup_starting(const char *list, const char *text, size_t len);
size_t markup_ending(const char *list, const char *text, size_t len);

/* Where the last of a list's tags stands in a text, or NULL. *end is then just past it. */
const char *markup_find_last(const char *list, const char *text, size_t len, const char **end);

#endif
