/* The user's files as they might be. Only copies are ever written. */
#ifndef PATCH_DRAFT_H
#define PATCH_DRAFT_H

#include "base/error.h"
#include "input/yaml_text.h"

struct draft_file {
	char *path;            /* absolute, and without "." or ".." */
	struct yaml_text now;  /* it need not be YAML */
	char *original, *kept; /* empty if there is no such file */
	struct draft_file *next;
};

/* Starts as { 0 }. */
struct draft {
	struct draft_file *files;
	char *root; /* of the last mirror */
};

/* Reads it on first use. A relative name is taken from the folder. Lasts as long as the draft. */
struct draft_file *draft_open(struct draft *draft, const char *folder, const char *name);

/* Keeps the changes since the last call, or takes them back. */
void draft_settle(struct draft *draft, bool keeps);

/* Those changes as one text, empty if there are none. To be freed. */
char *draft_pending(const struct draft *draft);

/*
 * Makes draft->root a folder that looks like "/" would with these texts: they are copies, and all
 * else is links. So a program that reads them finds the files that they name.
 */
int draft_mirror(struct draft *draft, struct error *err);

void draft_release(struct draft *draft);

#endif
