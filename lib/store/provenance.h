/*
 * Telling a run that this user made in its folder from one that came from anywhere else. The seal
 * covers the text of run.json, whichever release wrote it, so this works on the file's own tree.
 */
#ifndef STORE_PROVENANCE_H
#define STORE_PROVENANCE_H

#include "base/json.h"

/* Marks a manifest that is otherwise ready to be written to the folder. */
void provenance_mark(const char *folder, cJSON *manifest, bool is_own);

bool provenance_is_own(const char *folder, const cJSON *manifest);

#endif
