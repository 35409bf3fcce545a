/* What each kind of launch file makes of some edits. Private to lib/patch. */
#ifndef PATCH_KINDS_H
#define PATCH_KINDS_H

#include "patch/file_patch.h"

struct patch_kind {
	/* Adds nothing if the server is not started from such a file. */
	void (*sources)(struct launcher *l, const struct launch_spec *spec, struct strlist *paths);
	/* Calls file_patch_add(). The new texts must read as the edited launch does. */
	int (*make)(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
	            const struct strlist *edits, struct error *err);
};

extern const struct patch_kind router_patches, compose_patches, unit_patches, script_patches;

#endif
