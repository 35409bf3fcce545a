#include "vary.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "flag_options.h"
#include "run/sweep.h"
#include "server/live.h"
#include "server/patch.h"

int vary_read(struct vary *v, struct session *s, struct error *err)
{
	const struct options *o = s->options;
	int rc = 0;

	v->session = s;
	if (o->defines.count && !o->vary.count && !o->resume)
		return error_input(err,
		                   "--define only names a flag; add --vary NAME=off,on to try it");
	for (size_t i = 0; i < o->vary.count && rc == 0; i++) {
		struct strlist values = { 0 };
		char *key;

		rc = sweep_read_axis(o->vary.items[i], &key, &values, err);
		if (rc == 0 && text_equal(key, "context") && (v->sizes || o->context))
			rc = error_input(err, "the context sizes are given twice; keep one list");
		else if (rc == 0 && text_equal(key, "context"))
			s->sizes = v->sizes = strlist_join(&values, ",");
		else if (rc == 0 && o->save_baseline)
			rc = error_input(err,
			                 "a baseline is of one setup; leave out --save-baseline");
		strlist_release(&values);
		free(key);
	}
	return rc < 0 ? error_prefix(err, "--vary: ") : 0;
}

static struct variant variant_of(const cJSON *config)
{
	struct strlist edits = { 0 };
	struct variant variant;

	json_strings(json_array(config, "edits"), &edits);
	variant_init(&variant, json_string_or(config, "name", ""), &edits);
	strlist_release(&edits);
	return variant;
}

/* It depends on the server as this configuration starts it, and on the replies so far. */
static void note_copies(struct session *s, cJSON *config, struct variant *variant)
{
	bool copies = false;

	for (struct task *task = s->plan.tasks; task < s->plan.tasks + s->plan.count; task++)
		copies |= !task->skipped && trials_may_be_copies(&s->runner.ctx, task, variant);
	json_set_bool(config, "may_be_copies", copies);
}

static void look_over(struct session *s, cJSON *configs)
{
	struct strlist warnings = { 0 };

	json_foreach(config, configs) {
		struct variant variant = variant_of(config);

		note_copies(s, config, &variant);
		patch_doubts(variant.patch, s->target.server.dialect, &warnings);
		variant_release(&variant);
	}
	strlist_sort(&warnings);
	for (size_t i = 0; i < warnings.count; i++)
		if (!i || !text_equal(warnings.items[i], warnings.items[i - 1]))
			print_message("warning: %s", warnings.items[i]);
	strlist_release(&warnings);
}

static int check_stored(const cJSON *configs, struct error *err)
{
	json_foreach(config, configs) {
		json_foreach(stored, json_array(config, "edits")) {
			char *edit = edit_restore(cJSON_IsString(stored) ? stored->valuestring : "",
			                          err);
			bool lost_secret = edit && strstr(edit, REDACTED), valid = edit != NULL;

			free(edit);
			if (!valid)
				return error_prefix(err, "run.json: ");
			if (lost_secret)
				return error_input(err, "a secret in this sweep's settings was not "
				                        "stored; start a new run");
		}
	}
	return 0;
}

int vary_plan(struct vary *v, struct error *err)
{
	struct session *s = v->session;
	const struct options *o = s->options;
	struct flag_list defined = { 0 };
	struct scene scene;

	if (o->resume) {
		v->configs = json_array(s->dir.manifest, "configs")
		                     ? json_copy(json_get(s->dir.manifest, "configs"))
		                     : NULL;
		return check_stored(v->configs, err);
	}
	if (!o->vary.count)
		return 0;

	cJSON *live = s->target.server.models.count
	                      ? live_settings(&s->target.server, &s->target.endpoint)
	                      : NULL;

	scene_init(&scene, &s->runner.ctx, &s->plan, session_launch_config(s), live);
	if (flag_options_defined(&defined, o, s->target.config, NULL, err) == 0 &&
	    !(v->configs = sweep_plan(&o->vary, &defined, &scene, err)))
		error_prefix(err, "--vary: ");
	look_over(s, v->configs);
	scene_release(&scene);
	flag_list_release(&defined);
	cJSON_Delete(live);
	return v->configs ? 0 : -1;
}

int vary_allow_restarts(struct vary *v, struct error *err)
{
	struct session *s = v->session;
	const char *needs_restart = NULL;

	json_foreach(config, v->configs) {
		struct strlist edits = { 0 };

		sweep_launch_edits(config, &edits);
		if (edits.count && !needs_restart)
			needs_restart = json_string(config, "name");
		strlist_release(&edits);
	}
	/* A server that was restarted by hand may be in any state when the run is resumed. */
	v->running =
		needs_restart && s->options->resume && !s->target.launcher ? NULL : xstrdup("");
	return needs_restart ? session_allow_restarts(s, needs_restart, err) : 0;
}

static void skip(struct vary *v, cJSON *config, const char *why)
{
	char *first_line = xstrndup(why, strcspn(why, "\n"));

	json_set_string(config, "skipped", first_line);
	json_set_string(config, "error", why);
	trial_notice(&v->session->runner.ctx, "skipping %s: %s", v->variant.label, first_line);
	free(first_line);
}

enum stop vary_enter(struct vary *v, cJSON *config, struct error *err)
{
	struct runner *runner = &v->session->runner;
	struct strlist edits = { 0 };
	enum launch_result result = LAUNCH_READY;

	variant_release(&v->variant);
	v->variant = variant_of(config);
	if (runner_out_of_budget(runner))
		return STOP_BUDGET;
	sweep_launch_edits(config, &edits);

	char *wanted = strlist_join(&edits, "\n");

	if (!text_equal(wanted, v->running)) {
		trial_notice(&runner->ctx, "restarting the server for %s", v->variant.label);
		result = managed_server_start(runner->managed, v->variant.label, &edits,
		                              runner_deadline(runner), err);
		xreplace(&v->running, result == LAUNCH_READY ? wanted : NULL);
	}
	free(wanted);
	strlist_release(&edits);
	if (result == LAUNCH_READY)
		note_copies(v->session, config, &v->variant);
	if (result == LAUNCH_FAILED)
		skip(v, config, err->message);
	if (result == LAUNCH_CUT_OFF)
		return loop_signal(v->session->target.loop) ? STOP_INTERRUPTED : STOP_BUDGET;
	return result == LAUNCH_HOPELESS ? STOP_ERROR : STOP_DONE;
}

enum stop vary_absorb(struct vary *v, cJSON *config, enum stop stop, const struct error *err)
{
	struct runner *runner = &v->session->runner;
	bool refused = stop == STOP_ERROR && runner->refused && json_first(v->variant.patch);
	bool dying = stop == STOP_SERVER_DOWN && v->running && *v->running;

	note_copies(v->session, config, &v->variant);
	if (dying)
		xreplace(&v->running, NULL);
	runner->fruitless_restarts = 0;
	if (!refused && !dying)
		return stop;
	skip(v, config, err->message);
	return STOP_DONE;
}

void vary_release(struct vary *v)
{
	variant_release(&v->variant);
	cJSON_Delete(v->configs);
	free(v->sizes);
	free(v->running);
}
