/* qwendiag.yaml in the current folder: a project's defaults. */
#ifndef SESSION_PROJECT_H
#define SESSION_PROJECT_H

#include "flags/flag.h"
#include "input/doc.h"

#define PROJECT_FILE "qwendiag.yaml"

/* The checked file, or an empty mapping if there is none; NULL on error. */
cJSON *project_load(struct error *err);

/*
 * Adds the user's own flags: those of --define, and then the file's. Returns how many the first
 * are, or -1.
 */
int project_flags(struct flag_list *defined, const struct strlist *defines, const cJSON *project,
                  struct error *err);

#endif
