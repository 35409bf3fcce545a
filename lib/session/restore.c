/* Leaving a server that qwendiag starts or stops as it was found, even after a kill. */
#include <stdlib.h>
#include <time.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/term.h"
#include "session/surroundings.h"
#include "session/target.h"
#include "stats/fleet.h"

enum { GUARDS_SECONDS = 120 };

static void copy_spec(struct step *step)
{
	struct manifest *manifest = &step->dir.manifest;

	if (!manifest->launcher)
		manifest->launcher = xcalloc(1, sizeof(*manifest->launcher));
	record_copy(map_launch_spec, manifest->launcher, step->session->target.spec);
}

static struct strlist *last_edits(struct launch_spec *spec, const struct launcher *l)
{
	return l->slot ? &spec->slots[l->slot].edits : &spec->edits;
}

/* Any of the session's run directories may be the one that is resumed after a kill. */
static int record_start(void *arg, const struct launcher *l, const struct strlist *edits,
                        struct error *err)
{
	struct session *s = arg;
	struct target *t = &s->target;

	t->spec->in_use = true;
	strlist_release(last_edits(t->spec, l));
	strlist_extend(last_edits(t->spec, l), edits);
	if (l->port)
		t->spec->slots[l->slot].in_use = true;
	if (launcher_queues(l))
		queueing_record(t->spec, l);
	for (struct step *step = s->steps; step; step = step->earlier) {
		struct manifest *manifest = &step->dir.manifest;

		if (!step->dir.log || (!manifest->has_plan && !launcher_outlives(t->launcher)))
			continue;
		/* One without a plan is removed when its server is put back. */
		if (!manifest->has_plan && !dir_exists(step->dir.path))
			continue;
		if (!manifest->has_plan)
			xtake(&manifest->server.url, url_show(&t->endpoint.url));
		copy_spec(step);
		if (rundir_save_manifest(&step->dir, err) < 0)
			return -1;
	}
	return 0;
}

int restore_await_guards(const struct step *step, struct error *err)
{
	double deadline = clock_seconds() + GUARDS_SECONDS;

	while (!proc_lock_folder(step->dir.path))
		if (clock_seconds() > deadline || !loop_sleep(step->session->loop, 0.1))
			return error_setup(err, "what '%s' last started is still ending; try again",
			                   step->dir.path);
	return 0;
}

static bool has_others_in_use(const struct launch_spec *spec)
{
	for (size_t i = 1; i < spec->slot_count; i++)
		if (spec->slots[i].in_use)
			return true;
	return false;
}

int restore_track(struct step *step, struct error *err)
{
	struct launcher *launcher = step->session->target.launcher;
	struct launch_spec *spec = step->session->target.spec;

	surroundings_store(step);
	if (!spec)
		return 0;
	spec->found_running = launcher->found_running;
	spec->in_use = launcher->touched || has_others_in_use(spec);
	if (launcher->project) {
		cJSON_Delete(spec->project);
		spec->project = json_copy(launcher->project);
	}
	if (spec->is_found || launch_config_has_own_env(launcher_outer(launcher))) {
		xreplace(&spec->service_command, launcher_outer(launcher)->command);
		xreplace(&spec->image, launch_config_image(launcher_outer(launcher)));
	}
	copy_spec(step);
	launcher->record = record_start;
	launcher->record_arg = step->session;
	return restore_await_guards(step, err);
}

/* A server that is loading does not answer, and a second must not be started beside it. */
static bool may_be_loading(const struct target *t)
{
	return (double)(time(NULL) - t->spec->put_back_at) < t->launcher->ready_seconds;
}

int restore_detect_server(struct step *step, bool *is_leftover, struct error *err)
{
	const struct target *t = &step->session->target;

	*is_leftover = t->spec->in_use && (step->dir.manifest.launch_count || step->leads_others);
	if (step->dir.path && restore_await_guards(step, err) < 0)
		return -1;
	if (!*is_leftover || !launcher_outlives(t->launcher)) {
		if (launcher_look(t->launcher, err) < 0)
			return -1;
		if (t->launcher->running || !may_be_loading(t))
			return 0;
		*is_leftover = true;
	}
	launcher_inherit(t->launcher, &t->spec->edits, t->spec->found_running);
	return 0;
}

int restore_detect_other(struct step *step, struct launcher *l, struct error *err)
{
	struct launch_spec *spec = step->session->target.spec;

	l->record = record_start;
	l->record_arg = step->session;
	if (spec->slots[l->slot].in_use && launcher_outlives(l)) {
		launcher_inherit(l, last_edits(spec, l), false);
		return 0;
	}
	if (launcher_look(l, err) == 0 && !l->running)
		return 0;
	return error_setup(err, "something already listens on %s, where server %d would; stop it",
	                   l->endpoint->url.origin, l->slot);
}

int restore_after_false_start(struct step *step, struct error *err)
{
	struct rundir *dir = &step->dir;
	bool is_leftover;

	if (rundir_lock(dir, err) < 0 || target_locate(step, err) < 0)
		return -1;
	if (!step->session->target.spec)
		return error_input(err, "'%s' holds no run; give its command again", dir->path);
	step->settings.servers = (int64_t)MIN(step->session->target.spec->slot_count, FLEET_MAX);
	if (restore_detect_server(step, &is_leftover, err) < 0 || step_open_servers(step, err) < 0)
		return -1;
	if (restore_finish(step->session) < 0)
		return error_setup(err, "the server that '%s' started may still run", dir->path);
	return error_input(err,
	                   "the run in '%s' had not reached its first trial; its server is now "
	                   "stopped, so give its command again",
	                   dir->path);
}

void restore_note_end(struct session *s, bool is_up)
{
	struct target *t = &s->target;
	struct error err;

	t->spec->in_use = false;
	for (size_t i = 0; i < t->spec->slot_count; i++)
		t->spec->slots[i].in_use = false;
	t->spec->put_back_at = is_up ? time(NULL) : 0;
	for (struct step *step = s->steps; step; step = step->earlier) {
		copy_spec(step);
		if (step->dir.log && step->dir.manifest.has_plan)
			rundir_save_manifest(&step->dir, &err);
		else
			rundir_remove_if_unused(&step->dir);
	}
}

int restore_finish(struct session *s)
{
	struct target *t = &s->target;
	bool has_stray = servers_finish(s) < 0;
	bool was_touched =
		t->launcher && t->spec && (t->launcher->touched || has_others_in_use(t->spec));
	bool starts_again = was_touched && t->launcher->found_running;
	struct error err;

	if (starts_again && !s->params->quiet)
		print_message("starting the server again as it was found");

	int rc = launcher_finish(t->launcher, &err);

	t->launcher = NULL;
	if (rc < 0)
		print_message("%s", err.message);
	if (rc == 0 && was_touched && !has_stray)
		restore_note_end(s, starts_again);
	return has_stray ? -1 : rc;
}
