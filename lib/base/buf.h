/* A growing byte string, and a growing list of strings. Both start as { 0 }. */
#ifndef BASE_BUF_H
#define BASE_BUF_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

/* May hold NUL bytes; one more always follows them. Whoever fills it from outside bounds it. */
struct buf {
	char *data; /* NULL until something is added: read it through buf_str() */
	size_t len, cap;
};

static inline const char *buf_str(const struct buf *b)
{
	return b->data ? b->data : "";
}

void buf_add(struct buf *b, const void *bytes, size_t len);
void buf_adds(struct buf *b, const char *s);
void buf_addc(struct buf *b, char c);
PRINTF(2) void buf_addf(struct buf *b, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buf_vaddf(struct buf *b, const char *format,
                                                     va_list args);

/* Adds the separator, unless the buffer is empty. */
void buf_separate(struct buf *b, const char *separator);

/* Replaces every occurrence of a non-empty string, and returns how many there were. */
size_t buf_replace(struct buf *b, const char *from, const char *to);

void buf_truncate(struct buf *b, size_t len);

/* Hands the bytes, never NULL, to the caller and leaves the buffer empty. */
char *buf_detach(struct buf *b);
void buf_release(struct buf *b);

/* Owns its strings. */
struct strlist {
	char **items;
	size_t count;
};

void strlist_add(struct strlist *list, const char *s);
PRINTF(2) void strlist_addf(struct strlist *list, const char *format, ...);
void strlist_take(struct strlist *list, char *s);
void strlist_extend(struct strlist *list, const struct strlist *more);
void strlist_merge(struct strlist *list, const struct strlist *more); /* those that it lacks */

/* Adds the non-empty pieces of s between separators, trimmed of white space. */
void strlist_split(struct strlist *list, const char *s, char separator);
bool strlist_has(const struct strlist *list, const char *s);
bool strlist_equal(const struct strlist *a, const struct strlist *b);
char *strlist_join(const struct strlist *list, const char *separator);
void strlist_sort(struct strlist *list);
void strlist_release(struct strlist *list);

#endif
