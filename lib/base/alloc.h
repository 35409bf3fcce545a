/* Allocation that cannot fail: running out of memory ends the program. */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include <stddef.h>

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xrealloc(void *ptr, size_t size);
char *xstrdup(const char *s); /* NULL stays NULL */
char *xstrndup(const char *s, size_t len);
PRINTF(1) char *xasprintf(const char *format, ...);

/* Returns what a library allocated, or ends the program if that is NULL. */
void *xcheck(void *ptr);

/* Frees *slot and stores a copy of s there. */
void xreplace(char **slot, const char *s);
void xtake(char **slot, char *owned); /* the same, but the string itself is stored */

/*
 * Appends a zeroed element to a heap array that only PUSH has grown, and
 * evaluates to its address. The array may move.
 */
#define PUSH(array, count)                                                                         \
	((array) = array_grow((array), (count), sizeof(*(array))), &(array)[(count)++])
void *array_grow(void *array, size_t count, size_t size);

#endif
