/* Each router's own file, changed for one model. Private to lib/patch. */
#ifndef PATCH_ROUTER_FILES_H
#define PATCH_ROUTER_FILES_H

#include "config/router.h"
#include "patch/file_patch.h"

/* Makes the user's presets say what the copy does that router_change() wrote. */
int presets_patch(struct file_patch *patch, const struct router *r, const char *copy,
                  struct error *err);

void swap_sources(const struct router *r, const char *model, struct strlist *paths);
int swap_patch(struct file_patch *patch, const struct router *r, const char *model,
               const struct strlist *edits, struct error *err);

#endif
