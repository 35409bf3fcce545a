/* A model behind a router: the router's file, and then whatever starts the router. */
#include <stdlib.h>

#include "patch/kinds.h"
#include "patch/router_files.h"

static void sources(struct launcher *l, const struct launch_spec *spec, struct strlist *paths)
{
	const struct router *r = launcher_router(l);
	char *path = r && router_path(r) ? realpath(router_path(r), NULL) : NULL;

	if (!r)
		return;
	if (router_kind_of(r) == ROUTER_SWAP)
		swap_sources(r, launcher_routed_model(l), paths);
	else if (path)
		strlist_add(paths, path);
	free(path);
	launcher_turn(l);
	file_patch_sources(l, spec, paths);
	launcher_turn(l);
}

static int patch_outer(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                       const struct strlist *edits, struct error *err)
{
	char *what = edits_describe(edits);

	launcher_turn(l);

	int rc = file_patch_make(patch, l, spec, edits, err);

	launcher_turn(l);
	if (rc < 0)
		error_prefix(err, "the router itself must be started differently (%s), but ", what);
	free(what);
	return rc;
}

static int make(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                const struct strlist *edits, struct error *err)
{
	const struct router *r = launcher_router(l);
	const char *model = launcher_routed_model(l);
	struct router_change change;
	struct strlist own = { 0 };
	int rc = router_change(r, model, edits, &change, err);

	for (size_t i = 0; i < edits->count; i++)
		if (!strlist_has(&change.edits, edits->items[i]))
			strlist_add(&own, edits->items[i]);
	if (rc == 0 && change.file.len)
		rc = router_kind_of(r) == ROUTER_SWAP
		             ? swap_patch(patch, r, model, &own, err)
		             : presets_patch(patch, r, change.file.data, err);
	if (rc == 0 && change.edits.count)
		rc = patch_outer(patch, l, spec, &change.edits, err);
	if (rc == 0 && !patch->count)
		rc = error_setup(err, "the router's file already says this; restart the router");
	strlist_release(&own);
	router_change_release(&change);
	return rc;
}

const struct patch_kind router_patches = { sources, make };
