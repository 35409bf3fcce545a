/* Changing the words of a script's commands and arrays, and leaving the rest as it was typed. */
#ifndef CONFIG_WORD_LIST_H
#define CONFIG_WORD_LIST_H

#include "base/buf.h"

/* A simple command, an array, or the words within a quoted text. */
struct word_list {
	struct strlist words; /* without their quotes; variables stay as they are written */
	size_t args;          /* where options for a server could begin */
	size_t image;         /* in a `docker run`; else 0 */
	bool starts_server;   /* or is the likeliest command to */
};

/* Says whether it has changed the words. */
typedef bool word_list_change(struct word_list *list, const void *arg);

/* The text with one list changed: the one after `skip` others that could be. NULL if there is none.
 */
char *word_list_edit(const char *text, size_t skip, word_list_change *change, const void *arg);

#endif
