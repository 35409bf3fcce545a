#include "patch/kinds.h"

/* A router's file comes first, since the router is started in one of the other ways. */
static const struct patch_kind *const kinds[] = { &router_patches, &compose_patches, &unit_patches,
	                                          &script_patches };

void file_patch_sources(struct launcher *l, const struct launch_spec *spec, struct strlist *paths)
{
	for (size_t i = 0; i < ARRAY_LEN(kinds) && l && spec; i++)
		if (kinds[i]->sources)
			kinds[i]->sources(l, spec, paths);
}

int file_patch_make(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                    const struct strlist *edits, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(kinds) && l && spec; i++) {
		struct strlist paths = { 0 };

		if (kinds[i]->sources)
			kinds[i]->sources(l, spec, &paths);

		bool is_its_kind = paths.count > 0;

		strlist_release(&paths);
		if (is_its_kind)
			return kinds[i]->make(patch, l, spec, edits, err);
	}
	return error_setup(err, "no file that starts the server is known; if a script does, stop "
	                        "the server and give --server @FILE");
}
