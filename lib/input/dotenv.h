/* The assignments of a .env file, as Docker Compose reads them. */
#ifndef INPUT_DOTENV_H
#define INPUT_DOTENV_H

#include "base/buf.h"

/* Starts as { 0 }. */
struct dotenv_entry {
	struct buf name;
	struct buf value;  /* with "$$" for a dollar sign that starts no variable */
	size_t line;       /* where the line starts */
	size_t start, end; /* of the value as it is written, with any quotes */
};

/* Steps to the next one. After the last, releases the entry and returns false. */
bool dotenv_next(const char *text, struct dotenv_entry *entry);

/* The last value of a variable, in the form of an entry's; or NULL. To be freed. */
char *dotenv_get(const char *text, const char *name);

/* The text with that value, in the old one's place and quotes; NULL unsets it. To be freed. */
char *dotenv_with(const char *text, const char *name, const char *value);

#endif
