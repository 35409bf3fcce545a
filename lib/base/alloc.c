#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"

void *xcheck(void *ptr)
{
	if (!ptr) {
		fputs("qwendiag: out of memory\n", stderr);
		exit(3);
	}
	return ptr;
}

void *xmalloc(size_t size)
{
	return xcheck(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return xcheck(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *ptr, size_t size)
{
	return xcheck(realloc(ptr, size ? size : 1));
}

char *xstrdup(const char *s)
{
	return s ? xstrndup(s, strlen(s)) : NULL;
}

char *xstrndup(const char *s, size_t len)
{
	char *copy = xmalloc(len + 1);

	memcpy(copy, s, len);
	copy[len] = '\0';
	return copy;
}

char *xasprintf(const char *format, ...)
{
	struct buf out = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&out, format, args);
	va_end(args);
	return buf_detach(&out);
}

void xtake(char **slot, char *owned)
{
	free(*slot);
	*slot = owned;
}

void xreplace(char **slot, const char *s)
{
	xtake(slot, xstrdup(s));
}

void *array_grow(void *array, size_t count, size_t size)
{
	/* The capacity is implied: it is the next power of two. */
	if ((count & (count - 1)) == 0)
		array = xrealloc(array, (count ? 2 * count : 1) * size);
	memset((char *)array + count * size, 0, size);
	return array;
}
