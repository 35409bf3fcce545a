/*
 * Any launcher whose server is a router, turned to one of its models. The launcher's base is then
 * that model's launch. The launcher's own kind is called with the router's launch back in place,
 * and with edits that point the router at a changed copy of its file.
 */
#include "config/router.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/launcher.h"

/* A unit may have a /tmp of its own and no view of /home, but it shares this. */
#define UNIT_TEMPORARY "/dev/shm"

struct routing {
	struct router *router;
	char *model;
	char *folder; /* of the copy */
	struct launcher_kind kind;

	/* Whichever of each pair the launcher does not hold at the moment. */
	const struct launcher_kind *other_kind;
	struct launch_config other_base;
};

static void turn(struct launcher *l)
{
	struct routing *r = l->routing;
	const struct launcher_kind *kind = l->kind;
	struct launch_config base = l->base;

	l->kind = r->other_kind;
	l->base = r->other_base;
	r->other_kind = kind;
	r->other_base = base;
}

static bool may_all_reach(const char *path)
{
	char *folder = realpath(path, NULL);
	bool open = folder != NULL;
	struct stat info;

	while (open && folder[1]) {
		xtake(&folder, path_dir(folder));
		open = stat(folder, &info) == 0 && info.st_mode & S_IXOTH;
	}
	free(folder);
	return open;
}

/* The router may run as another user, and the file hold keys: the copy gets the same readers. */
static void share_like(const char *copy, const char *folder, const char *original)
{
	struct stat info;

	if (stat(original, &info) < 0)
		return;

	bool is_public = may_all_reach(original);
	bool has_owner = chown(copy, info.st_uid, (gid_t)-1) == 0;
	bool has_group = is_public && chown(copy, (uid_t)-1, info.st_gid) == 0;
	mode_t others = info.st_mode & ((has_group ? S_IRGRP : 0) | (is_public ? S_IROTH : 0));

	chmod(copy, S_IRUSR | S_IWUSR | others);
	if (others || (has_owner && info.st_uid != geteuid()))
		chmod(folder, S_IRWXU | S_IXGRP | S_IXOTH);
}

static int make_folder(struct routing *r, bool is_unit, struct error *err)
{
	r->folder = dir_make_temporary(
		is_unit && dir_exists(UNIT_TEMPORARY) ? UNIT_TEMPORARY : NULL, err);
	return r->folder ? 0 : -1;
}

/* Adds the edit by which the router reads it. */
static int write_copy(struct routing *r, struct router_change *change, struct error *err)
{
	const char *original = router_path(r->router);

	if (!r->folder && make_folder(r, r->other_base.kind == CONFIG_UNIT, err) < 0)
		return -1;

	char *copy =
		path_join(r->folder, r->other_base.dialect == dialect_llama_swap() ? "config.yaml"
	                                                                           : "presets.ini");

	path_remove(copy);

	int rc = file_create_private(copy, &change->file, err);

	/* A container's user gets the file without its folder, which keeps all others out. */
	if (rc == 0 && router_is_in_container(r->router))
		chmod(copy, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
	else if (rc == 0)
		share_like(copy, r->folder, original);
	strlist_take(&change->edits, router_edit_for_copy(r->router, copy));
	free(copy);
	return rc;
}

static int start(struct launcher *l, const struct launch_config *launch,
                 const struct strlist *edits, struct error *err)
{
	struct routing *r = l->routing;
	struct launch_config outer = { 0 };
	struct router_change change;
	int rc = router_change(r->router, r->model, edits, &change, err);

	(void)launch;
	if (rc == 0 && change.file.len)
		rc = write_copy(r, &change, err);
	turn(l);
	if (rc == 0 && launcher_prepare(l, &change.edits, &outer, err) < 0) {
		rc = error_prefix(err, "the router's own launch cannot take that change: ");
		err->kind = ERROR_SETUP;
	}
	if (rc == 0)
		rc = l->kind->start(l, &outer, &change.edits, err);
	turn(l);
	launch_config_release(&outer);
	router_change_release(&change);
	return rc;
}

static bool has_ended(struct launcher *l, struct buf *how)
{
	turn(l);

	bool ended = l->kind->has_ended(l, how);

	turn(l);
	return ended;
}

static void stop(struct launcher *l)
{
	turn(l);
	l->kind->stop(l);
	turn(l);
}

/* Whichever copy the router was given, it is stopped in the same way. */
static void inherit(struct launcher *l, const struct launch_config *launch)
{
	(void)launch;
	turn(l);
	l->kind->inherit(l, &l->base);
	turn(l);
}

static bool finds_running(struct launcher *l)
{
	turn(l);

	bool running = l->kind->finds_running(l);

	turn(l);
	return running;
}

/* The model's command is not one that the user runs. */
static char *recipe(struct launcher *l, const struct strlist *edits)
{
	(void)l;
	(void)edits;
	return NULL;
}

bool launcher_router_diff(const struct launcher *l, const struct strlist *edits,
                          struct strlist *diff)
{
	const struct routing *r = l ? l->routing : NULL;
	struct router_change change = { 0 };
	struct error ignored;
	bool known = r && router_change(r->router, r->model, edits, &change, &ignored) == 0;

	if (known)
		router_change_lines(&change, diff);
	router_change_release(&change);
	return known;
}

void launcher_outer_edits(const struct launcher *l, const struct strlist *edits,
                          struct strlist *outer)
{
	const struct routing *r = l->routing;
	struct router_change change = { 0 };

	if (r)
		router_change(r->router, r->model, edits, &change, &(struct error){ 0 });
	strlist_extend(outer, r ? &change.edits : edits);
	router_change_release(&change);
}

/* The routing ends before restore and release are called, so those stay as they are. */
static struct launcher_kind kind_around(const struct launcher_kind *own)
{
	struct launcher_kind kind = *own;

	kind.reread = NULL;
	kind.start = start;
	kind.recipe = recipe;
	kind.has_ended = own->has_ended ? has_ended : NULL;
	kind.stop = own->stop ? stop : NULL;
	kind.inherit = own->inherit ? inherit : NULL;
	kind.finds_running = own->finds_running ? finds_running : NULL;
	return kind;
}

static char *only_model(const struct router *router, struct error *err)
{
	struct strlist models = { 0 };

	router_models(router, &models);

	char *model = models.count == 1 ? xstrdup(models.items[0]) : NULL;
	char *names = strlist_join(&models, ", ");

	if (models.count > 1)
		error_input(err, "the server has several models; choose with --model from: %s",
		            names);
	else if (!model)
		error_setup(err, "the router's launch names no model; name one with --model");
	free(names);
	strlist_release(&models);
	return model;
}

static void routing_free(struct routing *r)
{
	if (r->folder)
		path_remove(r->folder);
	router_free(r->router);
	launch_config_release(&r->other_base);
	free(r->model);
	free(r->folder);
	free(r);
}

int launcher_route(struct launcher *l, const char *model, struct error *err)
{
	if (l->routing || !launch_starts_router(&l->base))
		return 0;

	struct routing *r = xcalloc(1, sizeof(*r));

	r->router = router_open(&l->base, err);
	if (r->router)
		r->model = model ? xstrdup(model) : only_model(r->router, err);
	if (!r->model || router_read(r->router, r->model, &r->other_base, err) < 0) {
		if (!l->base.unread)
			l->base.unread = xstrdup(ROUTER_UNREAD);
		routing_free(r);
		return -1;
	}
	r->kind = kind_around(l->kind);
	r->other_kind = &r->kind;
	l->routing = r;
	turn(l);
	return 0;
}

const struct router *launcher_router(const struct launcher *l)
{
	return l->routing && l->kind == &l->routing->kind ? l->routing->router : NULL;
}

void launcher_turn(struct launcher *l)
{
	turn(l);
}

const char *launcher_routed_model(const struct launcher *l)
{
	return l->routing ? l->routing->model : NULL;
}

const struct launch_config *launcher_outer(const struct launcher *l)
{
	return l->routing && l->kind == &l->routing->kind ? &l->routing->other_base : &l->base;
}

void launcher_end_routing(struct launcher *l)
{
	if (!l->routing)
		return;
	turn(l);
	routing_free(l->routing);
	l->routing = NULL;
}
