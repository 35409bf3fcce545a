/* Bytes that are rarely wanted again, kept in a nameless temporary file once they are many. */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include <stdio.h>

#include "base/buf.h"

/* Starts as { 0 }. If the disk refuses, the rest stays in memory. */
struct spool {
	FILE *file;
	size_t filed;
	bool refused;
	struct buf tail;
};

void spool_add(struct spool *s, const char *bytes, size_t len);
void spool_read(const struct spool *s, struct buf *out); /* adds all of it */
void spool_release(struct spool *s);

#endif
