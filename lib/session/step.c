#include "session/step.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/term.h"
#include "base/text.h"
#include "server/patch.h"
#include "session/streams.h"
#include "session/target.h"
#include "trial/stored_plan.h"
#include "trial/suspects.h"

enum { DEFAULT_TRIALS = 20 };

struct step *step_new(struct session *s, const char *command, const struct step_params *params)
{
	struct step *step = xmalloc(sizeof(*step));

	*step = (struct step){ s, s->steps, command, *params };
	s->steps = step;
	return step;
}

void step_free(struct step *step)
{
	for (size_t i = 0; i < step->preview.task_count; i++)
		cJSON_Delete(step->preview.tasks[i].request);
	for (size_t i = 0; i < step->preview.change_count; i++) {
		record_release(map_change, &step->preview.changes[i].change);
		free(step->preview.changes[i].patch);
		free(step->preview.changes[i].no_patch);
	}
	free(step->preview.tasks);
	free(step->preview.changes);
	plan_release(&step->plan);
	cJSON_Delete(step->settings.set);
	rundir_release(&step->dir);
	cJSON_Delete(step->live);
	cJSON_Delete(step->request);
	free(step);
}

/*
 * No survey plays these unasked. The first needs hours. The second fails every time on a route that
 * ignores formats, and would draw the search away from the failure that the user came with.
 */
#define UNSURVEYED_SCENARIOS "shared-prefix structured-output"

static void add_surveyed(struct strlist *names)
{
	struct strlist all = { 0 };

	scenario_bundled_names(&all);
	for (size_t i = 0; i < all.count; i++)
		if (!text_is_one_of(all.items[i], UNSURVEYED_SCENARIOS))
			strlist_add(names, all.items[i]);
	strlist_release(&all);
}

static int load_plan(struct step *step, const char *defaults, struct error *err)
{
	const struct step_params *params = &step->params;
	struct strlist bundled = { 0 };
	int rc = 0;

	if (params->all)
		scenario_bundled_names(&bundled);
	else if (!params->scenarios.count && !defaults)
		add_surveyed(&bundled);
	else if (!params->scenarios.count)
		strlist_split(&bundled, defaults, ' ');
	for (size_t i = 0; i < bundled.count + params->scenarios.count && rc == 0; i++) {
		struct scenario *scenario =
			i < bundled.count
				? scenario_bundled(bundled.items[i], err)
				: scenario_load(params->scenarios.items[i - bundled.count], err);

		if (scenario && scenario->warning)
			print_message("warning: %s", scenario->warning);
		rc = scenario ? plan_add(&step->plan, scenario, params->context, err) : -1;
	}
	strlist_release(&bundled);
	return rc;
}

static int read_settings(struct step *step, struct error *err)
{
	const struct step_params *params = &step->params;
	struct settings *settings = &step->settings;

	if (params->like) {
		settings_copy(settings, params->like);
		return 0;
	}
	*settings = (struct settings){
		.trials = DEFAULT_TRIALS,
		.concurrency = MAX(params->concurrency, 1),
		.fills_slots = params->concurrency == CONCURRENCY_AUTO ||
		               (params->concurrency < 0 &&
		                (step->session->params->slots > 0 || widen_wanted(step))),
		.servers = MAX(step->session->params->servers, 0),
		.set = json_new_object(),
		.seed = params->seed,
		.no_abort = params->no_abort,
		.save_all = params->save_all,
		.fail_on = MODES_FAILING,
		.nudges = MAX(params->nudges, 0),
	};
	if (session_api(step->session, &settings->api, err) < 0)
		return -1;
	if (params->no_stream)
		json_set_bool(settings->set, "stream", false);
	for (size_t i = 0; i < params->set.count; i++)
		if (patch_assign(settings->set, params->set.items[i], err) < 0)
			return error_prefix(err, "--set: ");
	if (params->fail_on && mode_set_parse(params->fail_on, &settings->fail_on, err) < 0)
		return error_prefix(err, "--fail-on: ");
	if (settings->fail_on & (MODE_BIT(MODE_OK) | MODE_BIT(MODE_SETUP_ERROR)))
		return error_input(
			err, "--fail-on: ok and setup-error are never failures; leave them out");
	return 0;
}

/* A secret request field is stored as a placeholder, and --set may change nothing else. */
static int restore_secret_fields(struct step *step, struct error *err)
{
	const struct strlist *assignments = &step->params.set;
	cJSON *stored = json_copy(step->settings.set);
	int rc = 0;

	for (size_t i = 0; i < assignments->count && rc == 0; i++)
		rc = patch_assign(step->settings.set, assignments->items[i], err);

	cJSON *redacted = json_copy(step->settings.set);
	char *text = json_text(redacted);

	secret_redact_json(redacted);
	if (rc == 0 && assignments->count && !json_equal(redacted, stored))
		rc = error_input(err, "--resume keeps the run's own settings; leave out --set");
	else if (rc == 0 && strstr(text, REDACTED))
		rc = error_input(err, "a secret in %s was not stored; give it again with --set",
		                 text);
	free(text);
	cJSON_Delete(redacted);
	cJSON_Delete(stored);
	return rc;
}

/* Refuses what would make the new trials unlike the old. */
static int check_resumable(const struct step *step, struct error *err)
{
	const struct step_params *params = &step->params;
	const struct manifest *run = &step->dir.manifest;

	if (manifest_is_of(run, "watch"))
		return error_input(err,
		                   "'%s' is a watch, which cannot be resumed; to repeat a request, "
		                   "name a folder under its failures/",
		                   params->resume);
	if (!manifest_is_of(run, step->command))
		return error_input(err, "'%s' is from 'qwendiag %s'; resume it with that",
		                   params->resume, text_or(run->command, ""));
	if (params->scenarios.count)
		return error_input(err, "--resume plays the run's own scenarios; leave out '%s'",
		                   params->scenarios.items[0]);
	for (size_t i = 0; i < params->not_for_resume.count; i++)
		if (!run->server.simulated || !text_equal(params->not_for_resume.items[i], "demo"))
			return error_input(err,
			                   "--resume keeps the run's own settings; leave out --%s",
			                   params->not_for_resume.items[i]);
	return 0;
}

static int reopen(struct step *step, struct error *err)
{
	struct rundir *dir = &step->dir;
	bool dry_run = step->session->params->dry_run;

	if (rundir_open(dir, step->params.resume, err) < 0)
		return dir->killed_while_loading && !dry_run ? restore_after_false_start(step, err)
		                                             : -1;
	settings_copy(&step->settings, &dir->manifest.settings);
	step->earlier_seconds = isnan(dir->manifest.seconds) ? 0 : dir->manifest.seconds;
	if (check_resumable(step, err) < 0 || restore_secret_fields(step, err) < 0 ||
	    plan_load(&step->plan, dir, err) < 0)
		return -1;
	return dry_run ? 0 : rundir_lock(dir, err);
}

/* --set outranks qwendiag.yaml, and --model outranks a saved request's own model. */
static void complete_set(struct step *step)
{
	const char *model = step->session->params->model;
	cJSON *set = json_new_object();

	json_merge(set, json_get(step->session->project, "request"));
	for (size_t i = 0; i < step->plan.scenario_count; i++)
		if (step->plan.scenarios[i]->is_request && model)
			json_set_string(step->plan.scenarios[i]->doc, "model", model);
	json_merge(set, step->settings.set);
	cJSON_Delete(step->settings.set);
	step->settings.set = set;
}

int step_load(struct step *step, const char *defaults, struct error *err)
{
	const struct step_params *params = &step->params;
	struct session *s = step->session;
	struct target *t = &s->target;

	if (params->resume ? reopen(step, err) < 0
	                   : load_plan(step, defaults, err) < 0 || read_settings(step, err) < 0)
		return -1;
	if (params->timeout == 0 || params->idle_timeout == 0)
		return error_input(err, "a timeout of 0 would call every reply a hang; give a "
		                        "longer one, such as 24h");
	if (params->trials > 0)
		step->settings.trials = params->trials;
	if (params->timeout > 0)
		step->settings.timeouts.first_seconds = params->timeout;
	if (params->idle_timeout > 0)
		step->settings.timeouts.idle_seconds = params->idle_timeout;

	int rc = target_locate(step, err);

	if (rc == 0)
		rc = servers_check(step, err);

	if (!params->resume)
		complete_set(step);
	step->runner = (struct runner){
		.ctx.pool = { &t->endpoint, step->settings.timeouts },
		.ctx.server = &t->server,
		.ctx.settings = &step->settings,
		.ctx.wait_seconds = t->spec ? 0 : MAX(s->params->wait, 0),
		.budget = params->budget,
	};
	return rc < 0 && s->params->dry_run && err->kind == ERROR_SETUP && !t->spec ? 0 : rc;
}

const struct protocol *step_api(const struct step *step)
{
	return step->settings.api          ? step->settings.api
	       : step->plan.scenario_count ? scenario_api(step->plan.scenarios[0])
	                                   : protocol_default();
}

static void describe_server(struct step *step)
{
	struct server_record *server = &step->dir.manifest.server;

	target_describe(&step->session->target, server);
	server->api = protocol_unless_default(step_api(step));
	for (size_t i = 0; i < step->plan.scenario_count && !step->settings.api; i++)
		if (scenario_api(step->plan.scenarios[i]) != server->api)
			server->api = NULL;
}

int step_check_runnable(const struct step *step, struct error *err)
{
	if (plan_runnable(&step->plan))
		return 0;
	return error_setup(err, "the server cannot play %s: %s", step->plan.tasks[0].name,
	                   step->plan.tasks[0].skipped);
}

struct flag_context step_flag_context(struct step *step)
{
	struct session *s = step->session;
	struct flag_context context = { session_launch_config(s), &s->target.server, step->live };

	cJSON_Delete(step->request);
	step->request = suspects_describe_plan(&context, &step->runner.ctx, &step->plan);
	return context;
}

int step_open_dir(struct step *step, struct error *err)
{
	struct manifest *manifest = &step->dir.manifest;
	bool resumes = step->params.resume != NULL;
	struct server_record now = { 0 };

	target_describe(&step->session->target, &now);

	bool must_be_same = resumes && !step->varies_version;
	int rc = must_be_same ? server_record_check_same(&manifest->server, &now, err) : 0;

	/* Whatever now listens on the port has been taken for the run's server. */
	if (rc == 0 && must_be_same && manifest->launcher && manifest->launcher->is_found &&
	    !step->session->target.server.router && manifest->server.command && now.command &&
	    !secret_could_hide(manifest->server.command, now.command))
		rc = error_input(err,
		                 "the server now has other arguments than the run's, so the trials "
		                 "would not be alike; start it as before, or start a new run");
	record_release(map_server, &now);
	if (rc < 0 || step_create_dir(step, err) < 0)
		return -1;
	step->runner.dir = &step->dir;
	describe_server(step);
	settings_copy(&manifest->settings, &step->settings);
	record_release(map_stop, manifest->stopped);
	free(manifest->stopped);
	manifest->stopped = NULL;
	if (!resumes && plan_store(&step->plan, &step->dir, &step->runner.ctx, err) < 0)
		return -1;
	return rundir_save_manifest(&step->dir, err);
}

void step_show_progress(struct step *step, void (*describe)(void *arg, struct buf *line), void *arg)
{
	const struct session *s = step->session;

	if (!s->params->quiet)
		step->runner.ctx.progress = progress_new(
			s->loop, s->target.simulated ? "simulation · " : "", describe, arg);
}

void step_hide_progress(struct step *step)
{
	progress_free(step->runner.ctx.progress);
	step->runner.ctx.progress = NULL;
}

int step_record_stop(struct step *step, enum stop stop, const struct error *why)
{
	struct manifest *manifest = &step->dir.manifest;
	double seconds = step->earlier_seconds + clock_seconds() - step->runner.started_at;
	bool has_message = stop >= STOP_SERVER_DOWN;
	struct error err;

	/* If a full disk lost a trial that was played, the directory stays to be resumed. */
	if (stop == STOP_ERROR && !step->params.resume && !step->runner.trials_run &&
	    rundir_remove_if_unused(&step->dir)) {
		manifest->has_plan = false;
		return -1;
	}
	if (has_message)
		print_message("%s", why->message);
	record_release(map_stop, manifest->stopped);
	manifest->stopped = xrealloc(manifest->stopped, sizeof(*manifest->stopped));
	*manifest->stopped =
		(struct stop_record){ stop, has_message ? xstrdup(why->message) : NULL };
	manifest->seconds = round(seconds * 1000) / 1000;
	manifest->unfinished_tokens += step->runner.unfinished_tokens;
	plan_note_findings(&step->plan, manifest);
	/* The trials are stored already, so the result is shown even if this fails. */
	if (rundir_save_manifest(&step->dir, &err) < 0 && stop != STOP_ERROR)
		print_message("%s", err.message);
	return 0;
}

struct server_access step_access(struct step *step)
{
	const struct target *t = &step->session->target;

	describe_server(step);
	return (struct server_access){ &step->dir.manifest.server, t->spec, &step->settings };
}
