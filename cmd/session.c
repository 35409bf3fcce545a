#include "session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "commands.h"
#include "custody.h"
#include "launch_spec.h"
#include "prompt.h"
#include "server/patch.h"
#include "trial/manifest.h"

enum { DEFAULT_TRIALS = 20 };

static int load_plan(struct session *s, const char *defaults, struct error *err)
{
	const struct options *o = s->options;
	struct strlist bundled = { 0 };
	int rc = 0;

	if (o->all || (!o->arguments.count && !defaults))
		scenario_bundled_names(&bundled);
	else if (!o->arguments.count)
		strlist_split(&bundled, defaults, ' ');
	for (size_t i = 0; i < bundled.count + o->arguments.count && rc == 0; i++) {
		struct scenario *scenario =
			i < bundled.count
				? scenario_bundled(bundled.items[i], err)
				: scenario_load(o->arguments.items[i - bundled.count], err);

		if (scenario && scenario->warning)
			print_message("warning: %s", scenario->warning);
		rc = scenario ? plan_add(&s->plan, scenario, s->sizes ? s->sizes : o->context, err)
		              : -1;
	}
	strlist_release(&bundled);
	return rc;
}

static int read_settings(struct session *s, struct error *err)
{
	const struct options *o = s->options;
	struct settings *settings = &s->settings;

	*settings = (struct settings){
		.trials = DEFAULT_TRIALS,
		.concurrency = MAX(o->concurrency, 1),
		.set = json_new_object(),
		.seed = o->seed,
		.no_abort = o->no_abort,
		.save_all = o->save_all,
		.fail_on = MODES_FAILING,
		.nudges = MAX(o->nudges, 0),
	};
	if (o->no_stream)
		json_set_bool(settings->set, "stream", false);
	for (size_t i = 0; i < o->set.count; i++)
		if (patch_assign(settings->set, o->set.items[i], err) < 0)
			return error_prefix(err, "--set: ");
	if (o->fail_on && mode_set_parse(o->fail_on, &settings->fail_on, err) < 0)
		return error_prefix(err, "--fail-on: ");
	if (settings->fail_on & (MODE_BIT(MODE_OK) | MODE_BIT(MODE_SETUP_ERROR)))
		return error_input(
			err, "--fail-on: ok and setup-error are never failures; leave them out");
	return 0;
}

/* A secret request field is stored as a placeholder, and --set may change nothing else. */
static int restore_secret_fields(struct session *s, struct error *err)
{
	const struct strlist *assignments = &s->options->set;
	cJSON *stored = json_copy(s->settings.set);
	int rc = 0;

	for (size_t i = 0; i < assignments->count && rc == 0; i++)
		rc = patch_assign(s->settings.set, assignments->items[i], err);

	cJSON *redacted = json_copy(s->settings.set);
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

/* Options that would make the new trials unlike the old are refused. */
static int reopen(struct session *s, struct error *err)
{
	static const char allowed[] =
		"resume trials url header ca-file wait timeout idle-timeout budget "
		"dry-run quiet json set server compose service yes define html markdown junit "
		"save-baseline";
	const struct options *o = s->options;

	if (rundir_open(&s->dir, o->resume, err) < 0)
		return s->dir.killed_while_loading && !o->dry_run ? custody_rescue(s, err) : -1;

	const cJSON *manifest = s->dir.manifest;
	const char *command = json_string_or(manifest, "command", "");
	bool was_demo = json_true(json_get(manifest, "server"), "simulated");

	if (text_equal(command, "watch"))
		return error_input(err,
		                   "'%s' is a watch, which cannot be resumed; to repeat a request, "
		                   "name a folder under its failures/",
		                   o->resume);
	if (!text_equal(command, s->command))
		return error_input(err, "'%s' is from 'qwendiag %s'; resume it with that",
		                   o->resume, command);
	if (o->arguments.count)
		return error_input(err, "--resume plays the run's own scenarios; leave out '%s'",
		                   o->arguments.items[0]);
	for (size_t i = 0; i < o->given.count; i++)
		if (!text_is_one_of(o->given.items[i], allowed) &&
		    !(was_demo && text_equal(o->given.items[i], "demo")))
			return error_input(err,
			                   "--resume keeps the run's own settings; leave out --%s",
			                   o->given.items[i]);
	settings_from_json(&s->settings, json_get(manifest, "settings"));
	if (restore_secret_fields(s, err) < 0)
		return -1;
	s->earlier_seconds = json_number(manifest, "seconds", 0);
	return manifest_load_plan(&s->dir, &s->plan, err) < 0 ? -1
	       : o->dry_run                                   ? 0
	                                                      : rundir_lock(&s->dir, err);
}

/* The file's fields rank below --set; a model that the user chose outranks a saved request's. */
static void complete_set(struct session *s)
{
	cJSON *set = json_new_object();

	json_merge(set, json_get(s->target.config, "request"));
	for (size_t i = 0; i < s->plan.scenario_count; i++)
		if (s->plan.scenarios[i]->is_request && s->options->model)
			json_set_string(s->plan.scenarios[i]->doc, "model", s->options->model);
	json_merge(set, s->settings.set);
	cJSON_Delete(s->settings.set);
	s->settings.set = set;
}

static void adopt_launcher(struct session *s, struct launcher *launcher)
{
	struct target *t = &s->target;

	t->launcher = launcher;
	launcher->endpoint = &t->endpoint;
	if (s->options->wait > 0)
		launcher->ready_seconds = s->options->wait;
	s->managed =
		(struct managed_server){ launcher, &t->endpoint, &t->server, t->model, &s->dir };
}

int session_load(struct session *s, const char *defaults, struct error *err)
{
	const struct options *o = s->options;

	if (o->resume ? reopen(s, err) < 0
	              : load_plan(s, defaults, err) < 0 || read_settings(s, err) < 0)
		return -1;
	if (o->timeout == 0 || o->idle_timeout == 0)
		return error_input(err, "a timeout of 0 would call every reply a hang; give a "
		                        "longer one, such as 24h");
	if (o->trials > 0)
		s->settings.trials = o->trials;
	if (o->timeout > 0)
		s->settings.timeouts.first_seconds = o->timeout;
	if (o->idle_timeout > 0)
		s->settings.timeouts.idle_seconds = o->idle_timeout;

	int rc = target_locate(&s->target, o, &s->plan, o->resume ? &s->dir : NULL, err);

	if (!o->resume)
		complete_set(s);
	s->runner = (struct runner){
		.ctx.pool = { &s->target.endpoint, s->settings.timeouts },
		.ctx.server = &s->target.server,
		.ctx.settings = &s->settings,
		.ctx.wait_seconds = s->target.spec ? 0 : MAX(o->wait, 0),
		.dir = &s->dir,
		.budget = o->budget,
	};
	if (s->target.launcher)
		adopt_launcher(s, s->target.launcher);
	return rc < 0 && o->dry_run && err->kind == ERROR_SETUP && !s->target.spec ? 0 : rc;
}

static void warn_about_fields(const struct session *s)
{
	struct strlist warnings = { 0 };

	patch_doubts(s->settings.set, s->target.server.dialect, &warnings);
	for (size_t i = 0; i < s->plan.scenario_count; i++)
		patch_doubts(json_get(s->plan.scenarios[i]->doc, "request"),
		             s->target.server.dialect, &warnings);
	for (size_t i = 0; i < warnings.count; i++)
		print_message("warning: %s", warnings.items[i]);
	strlist_release(&warnings);
}

static int create_dir(struct session *s, struct error *err)
{
	if (!s->dir.path && rundir_create(&s->dir, s->options->out, s->command, err) < 0)
		return -1;
	return custody_begin(s, err);
}

static void tell_compose_files(const struct session *s)
{
	struct strlist files = { 0 };

	if (!launch_spec_files(s->target.spec, s->target.launcher, &files) && !s->options->quiet) {
		char *names = strlist_join(&files, ", ");

		print_message("the service is made from %s", names);
		free(names);
	}
	strlist_release(&files);
}

/* Starts the server, unless it is running as the user left it. */
static int launch(struct session *s, struct error *err)
{
	bool is_leftover;

	tell_compose_files(s);
	if (custody_look(s, &is_leftover, err) < 0)
		return -1;
	if (s->target.launcher->running && !is_leftover) {
		if (s->target.launcher->mismatch)
			print_message("warning: %s", s->target.launcher->mismatch);
		/* A service that has just been brought up is still loading. */
		s->target.wait_seconds = s->target.launcher->ready_seconds;
		return target_identify(&s->target, s->options, &s->plan, err);
	}
	if (create_dir(s, err) < 0)
		return -1;
	if (!s->options->quiet)
		print_message("starting the server; its log goes to %s/logs", s->dir.path);
	s->runner.managed = &s->managed;

	enum launch_result result = managed_server_start(&s->managed, NULL, &(struct strlist){ 0 },
	                                                 runner_deadline(&s->runner), err);

	if (result == LAUNCH_CUT_OFF) {
		error_setup(err, "the budget ran out before the server was ready; raise --budget");
		err->kind = ERROR_BUDGET;
	}
	return result == LAUNCH_READY ? 0 : -1;
}

/* A dry run starts nothing, and does without a server if it must. */
static int pretend(struct session *s, struct error *err)
{
	struct target *t = &s->target;
	char *served =
		t->spec ? launch_config_get(&t->launcher->base, "--served-model-name") : NULL;

	if (t->spec && !served)
		served = launch_config_model(&t->launcher->base);
	if (!t->spec) {
		if (t->endpoint.url.host && target_identify(t, s->options, &s->plan, err) == 0)
			return 0;
		if (err->kind != ERROR_SETUP || t->server.models.count)
			return -1;
		print_message("%s", err->message);
		print_message("what follows is therefore not fitted to a server");
	}
	t->server.dialect = t->spec ? t->launcher->base.dialect : &dialects[DIALECT_GENERIC];
	xreplace(&t->server.model, t->model ? t->model : served ? served : "MODEL");
	free(served);
	return 0;
}

struct launch_config *session_launch_config(struct session *s)
{
	return s->target.launcher ? &s->target.launcher->base : &s->unseen;
}

int session_allow_restarts(struct session *s, const char *reason, struct error *err)
{
	struct target *t = &s->target;

	if (!t->launcher && reason && prompt_is_possible())
		adopt_launcher(s, launcher_by_hand(t->loop, t->server.dialect));
	else if (!t->launcher)
		return !reason ? 0
		               : error_input(err,
		                             "trying %s means restarting the server; add --server "
		                             "'COMMAND' or "
		                             "--compose FILE, put start and stop hooks in "
		                             "qwendiag.yaml, or run this on a terminal and "
		                             "restart it by hand",
		                             reason);

	if (t->launcher->mismatch && !s->runner.managed)
		return !reason ? 0
		               : error_input(err,
		                             "trying %s means restarting the server, which "
		                             "could not be put back as it is",
		                             reason);

	bool is_allowed =
		s->runner.managed || !t->spec || s->options->yes ||
		(prompt_is_possible() &&
	         prompt_yes(t->loop, "The server is running. May qwendiag stop and restart "
	                             "it? It will be put back at the end."));

	if (is_allowed)
		s->runner.managed = &s->managed;
	if (is_allowed || !reason)
		return 0;
	return error_input(
		err,
		"trying %s means restarting the server, which is running; allow that with --yes",
		reason);
}

int session_connect(struct session *s, struct error *err)
{
	const struct options *o = s->options;
	struct target *t = &s->target;

	s->runner.started_at = clock_seconds();
	if (o->dry_run ? pretend(s, err)
	    : t->spec  ? launch(s, err)
	               : target_identify(t, o, &s->plan, err))
		return -1;
	if (!o->resume)
		plan_fit(&s->plan, &t->server, o->dry_run ? NULL : &t->endpoint);
	launch_config_init(&s->unseen, CONFIG_UNSEEN, NULL);
	if (t->server.dialect->id != DIALECT_GENERIC)
		session_launch_config(s)->dialect = t->server.dialect;
	warn_about_fields(s);
	/* Waiting for someone else's server spends no budget. */
	if (!s->runner.managed)
		s->runner.started_at = clock_seconds();
	return 0;
}

/* Trials from two different servers must not be added up. */
static int check_same_server(const struct session *s, const cJSON *now, struct error *err)
{
	static const char *const keys[] = { "dialect", "version", "context" };
	const cJSON *before = json_get(s->dir.manifest, "server");

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		if (json_equal(json_get(before, keys[i]), json_get(now, keys[i])))
			continue;

		char *was = json_text(json_get(before, keys[i])),
		     *is = json_text(json_get(now, keys[i]));

		error_input(err,
		            "the server's %s was %s and is now %s, so the trials would not be "
		            "alike; start a new run",
		            keys[i], was, is);
		free(was);
		free(is);
		return -1;
	}
	return 0;
}

int session_open_dir(struct session *s, const cJSON *own, struct error *err)
{
	const struct options *o = s->options;
	cJSON *server = target_describe(&s->target);

	if ((o->resume && check_same_server(s, server, err) < 0) || create_dir(s, err) < 0) {
		cJSON_Delete(server);
		return -1;
	}
	json_set(s->dir.manifest, "server", server);
	json_set(s->dir.manifest, "settings", settings_to_json(&s->settings));
	json_remove(s->dir.manifest, "stopped");
	json_merge(s->dir.manifest, own);
	if (!o->resume && manifest_add_plan(&s->dir, &s->plan, &s->runner.ctx, err) < 0)
		return -1;
	return rundir_save_manifest(&s->dir, err);
}

int session_record_stop(struct session *s, enum stop stop, const struct error *why)
{
	/* A trial that was played but not stored has met a full disk, and the advice is to resume.
	 */
	if (stop == STOP_ERROR && !s->options->resume && !s->runner.trials_played &&
	    rundir_remove_if_unused(&s->dir)) {
		json_remove(s->dir.manifest, "scenarios");
		return -1;
	}
	if (stop >= STOP_SERVER_DOWN)
		print_message("%s", why->message);

	cJSON *stopped = json_set(s->dir.manifest, "stopped", json_new_object());
	double seconds = s->earlier_seconds + clock_seconds() - s->runner.started_at;
	struct error err;

	json_set_string(stopped, "reason", stop_name(stop));
	if (stop >= STOP_SERVER_DOWN)
		json_set_string(stopped, "message", why->message);
	json_set_number(s->dir.manifest, "seconds", round(seconds * 1000) / 1000);
	json_set_integer(s->dir.manifest, "unfinished_tokens",
	                 json_integer(s->dir.manifest, "unfinished_tokens", 0) +
	                         s->runner.unfinished_tokens);
	manifest_update_plan(&s->dir, &s->plan);
	/* The trials are safe without this, and the result must still be shown. */
	if (rundir_save_manifest(&s->dir, &err) < 0 && stop != STOP_ERROR)
		print_message("%s", err.message);
	return 0;
}

int session_end(struct session *s, int status)
{
	int signal = s->target.loop ? loop_signal(s->target.loop) : 0;

	status = custody_end(s, status);
	managed_server_release(&s->managed);
	launch_config_release(&s->unseen);
	target_release(&s->target);
	plan_release(&s->plan);
	settings_release(&s->settings);
	rundir_release(&s->dir);
	return signal ? EXIT_SIGNAL_BASE + signal : status;
}
