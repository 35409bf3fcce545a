#include "session/remedy.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/term.h"

void remedy_plan(struct remedy *r, struct step *step, const struct strlist *edits, bool is_clients)
{
	const struct target *t = &step->session->target;
	struct flag_context context = step_flag_context(step);

	lasting_change_of(&r->change, edits, &context, is_clients,
	                  t->launcher && t->launcher->base.kind != CONFIG_UNSEEN);
	remedy_make_patch(r, step->session);
}

void remedy_make_patch(struct remedy *r, struct session *s)
{
	const struct target *t = &s->target;
	struct error err;

	if (!r->change.launch_edits.count)
		return;
	if (file_patch_make(&r->patch, t->launcher, t->spec, &r->change.launch_edits, &err) == 0) {
		r->diff = file_patch_diff(&r->patch, &r->applies);
		return;
	}
	file_patch_release(&r->patch);
	r->no_patch = xstrdup(err.message);
	r->by_hand = change_describe(&r->change.launch_edits, protocol_default(),
	                             session_launch_config(s), t->launcher);
}

char *remedy_save(const struct remedy *r, const struct rundir *dir, const char *name)
{
	struct buf bytes = { 0 };
	struct error err;

	if (!r->applies)
		return NULL;
	buf_adds(&bytes, r->diff);

	char *path = path_join(dir->path, name);

	/* The lines around the change may be from a file that others cannot read. */
	unlink(path);
	if (file_create_private(path, &bytes, &err) < 0) {
		print_message("warning: %s", err.message);
		xreplace(&path, NULL);
	}
	buf_release(&bytes);
	return path;
}

void remedy_release(struct remedy *r)
{
	lasting_change_release(&r->change);
	file_patch_release(&r->patch);
	record_release(map_change, &r->by_hand);
	free(r->diff);
	free(r->no_patch);
	*r = (struct remedy){ 0 };
}
