#include "custody.h"

#include <stdlib.h>
#include <time.h>

#include "base/proc.h"
#include "commands.h"

enum { GUARDS_SECONDS = 120 };

static int save(struct session *s, struct error *err)
{
	json_set(s->dir.manifest, "launcher", json_copy(s->target.spec));
	return rundir_save_manifest(&s->dir, err);
}

static bool has_scenarios(const struct session *s)
{
	return json_get(s->dir.manifest, "scenarios") != NULL;
}

static int record(void *arg, const struct strlist *edits, struct error *err)
{
	struct session *s = arg;

	json_set_bool(s->target.spec, "in_use", true);
	json_set(s->target.spec, "edits", json_new_strings(edits));
	if (has_scenarios(s))
		return save(s, err);
	if (!launcher_outlives(s->target.launcher))
		return 0;

	char *url = url_show(&s->target.endpoint.url);

	json_set_path(s->dir.manifest, "server.url", json_new_string(url));
	free(url);
	return save(s, err);
}

/* The guards of a killed run are still ending what it ran, and a hook may be halfway. */
static int await_guards(struct session *s, struct error *err)
{
	double deadline = clock_seconds() + GUARDS_SECONDS;

	while (!proc_lock_folder(s->dir.path))
		if (clock_seconds() > deadline || !loop_sleep(s->target.loop, 0.1))
			return error_setup(err, "what '%s' last started is still ending; try again",
			                   s->dir.path);
	return 0;
}

int custody_begin(struct session *s, struct error *err)
{
	struct launcher *launcher = s->target.launcher;
	cJSON *spec = s->target.spec;

	if (!spec)
		return 0;
	json_set_bool(spec, "found_running", launcher->found_running);
	json_set_bool(spec, "in_use", launcher->touched);
	if (launcher->project) {
		json_set(spec, "project", json_copy(launcher->project));
		json_set_path(spec, "setup.command", json_new_string(launcher->base.command));
		json_set_path(spec, "setup.image", json_new_string(launcher->base.image));
	}
	json_set(s->dir.manifest, "launcher", json_copy(spec));
	launcher->record = record;
	launcher->record_arg = s;
	return await_guards(s, err);
}

/* One that is loading does not answer, and a second must not be started beside it. */
static bool may_be_loading(const struct session *s)
{
	int64_t put_back_at = json_integer(s->target.spec, "put_back_at", 0);

	return (double)(time(NULL) - put_back_at) < s->target.launcher->ready_seconds;
}

int custody_look(struct session *s, bool *is_leftover, struct error *err)
{
	struct launcher *launcher = s->target.launcher;
	const cJSON *spec = s->target.spec;
	struct strlist edits = { 0 };

	*is_leftover = json_true(spec, "in_use") && json_get(s->dir.manifest, "launches");
	if (s->dir.path && await_guards(s, err) < 0)
		return -1;
	if (!*is_leftover || !launcher_outlives(launcher)) {
		if (launcher_look(launcher, err) < 0)
			return -1;
		if (launcher->running || !may_be_loading(s))
			return 0;
		*is_leftover = true;
	}
	json_strings(json_array(spec, "edits"), &edits);
	launcher_inherit(launcher, &edits, json_true(spec, "found_running"));
	strlist_release(&edits);
	return 0;
}

int custody_rescue(struct session *s, struct error *err)
{
	bool is_leftover;

	if (rundir_lock(&s->dir, err) < 0 ||
	    target_locate(&s->target, s->options, &s->plan, &s->dir, err) < 0)
		return -1;
	if (!s->target.launcher)
		return error_input(err, "'%s' holds no run; give its command again", s->dir.path);
	s->target.launcher->endpoint = &s->target.endpoint;
	if (custody_look(s, &is_leftover, err) < 0)
		return -1;
	if (custody_end(s, EXIT_OK) != EXIT_OK)
		return error_setup(err, "the server that '%s' started may still run", s->dir.path);
	return error_input(err,
	                   "the run in '%s' had not reached its first trial; its server is now "
	                   "stopped, so give its command again",
	                   s->dir.path);
}

int custody_end(struct session *s, int status)
{
	struct launcher *launcher = s->target.launcher;
	bool is_ours = launcher && s->target.spec && launcher->touched;
	bool restores = is_ours && launcher->found_running;
	struct error err;

	if (restores && !s->options->quiet)
		print_message("starting the server again as it was found");

	int rc = launcher_finish(launcher, &err);

	s->target.launcher = NULL;
	if (rc < 0) {
		print_message("%s", err.message);
		return status == EXIT_OK ? EXIT_UNTESTABLE : status;
	}
	if (!is_ours || !s->dir.log)
		return status;
	json_set_bool(s->target.spec, "in_use", false);
	json_remove(s->target.spec, "edits");
	json_set_integer(s->target.spec, "put_back_at", restores ? time(NULL) : 0);
	if (has_scenarios(s))
		save(s, &err);
	else
		rundir_remove_if_unused(&s->dir);
	return status;
}
