/* The assignments of a .env file, as Docker Compose reads them. */
#ifndef INPUT_DOTENV_H
#define INPUT_DOTENV_H

#include "base/buf.h"

/* Starts as { 0 }. */
struct dotenv_entry {
	struct buf name;
	struct buf value;  /* with "$$" for a dollar sign that starts no variable */
	size_t start, end; /* of the value as it is written, with any quotes */
};

/* Steps to the next one. After the last, releases the entry and returns false. */
bool dotenv_next(const char *text, struct dotenv_entry *entry);

#endif
