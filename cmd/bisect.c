/* qwendiag bisect: find the smallest change of settings that removes the failures. */
#include "bisect/bisect.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "commands.h"
#include "flag_options.h"
#include "preview.h"
#include "publish.h"
#include "server/live.h"
#include "session/progress.h"
#include "trial/manifest.h"
#include "trial/suspects.h"

enum {
	DEFAULT_BUDGET_SECONDS = 4 * 60 * 60,
	LARGEST_SURVEYED_CONTEXT = 8000,
};

/* The demo's trials take no time, so it searches as if they took a real server's. */
static const struct search_costs demo_costs = { 20, 180 };

struct job {
	struct session session;
	struct flag_list flags;
	cJSON *live;
	struct trial_log trial_log;
	struct bisect bisect;
	struct progress *progress;

	/* What the survey has yet to settle. */
	bool choose_scenario, choose_flags;
	bool as_found; /* the server was running before we came, and is yet to be restarted */
	struct strlist out_of_reach;
};

static struct scene scene_of(struct job *job)
{
	struct scene scene;

	scene_init(&scene, &job->session.runner.ctx, &job->session.plan,
	           session_launch_config(&job->session), job->live);
	return scene;
}

static void resolve(struct job *job, struct flag_list *flags)
{
	struct scene scene = scene_of(job);

	suspects_resolve(flags, &scene, job->session.target.spec != NULL);
	scene_release(&scene);
}

/* The names of the flags that would take a restart, going by the scenarios as they are now. */
static char *launch_flag_names(struct job *job)
{
	cJSON *json = flag_list_to_json(&job->flags);
	struct flag_list copy = { 0 };
	struct buf names = { 0 };
	struct error checked_already;

	flag_list_from_json(&copy, json, &checked_already);
	resolve(job, &copy);
	for (const struct flag *flag = copy.flags; flag < copy.flags + copy.count; flag++) {
		/* Of an unknown server we cannot even say what to change, but it would take a
		 * restart. */
		bool beyond_url =
			flag->untested &&
			session_launch_config(&job->session)->dialect->id == DIALECT_GENERIC &&
			!job->session.target.launcher && !flag_info(flag->name)->per_request;

		if (edits_need_restart(&flag->edits) || beyond_url)
			buf_addf(&names, "%s%s", names.len ? ", " : "", flag->name);
	}
	flag_list_release(&copy);
	cJSON_Delete(json);
	return names.data;
}

/* Before any trial, since whoever must answer will soon have walked away. */
static int arrange_restarts(struct job *job, struct error *err)
{
	struct session *s = &job->session;
	bool was_ours = s->runner.managed || s->target.simulated,
	     had_launcher = s->target.launcher != NULL;
	char *names = launch_flag_names(job);
	bool expects_restarts = names || job->choose_flags;
	/* Any flag takes restarts on a server that stays bad. */
	int rc = expects_restarts || s->options->yes || s->target.simulated
	                 ? session_allow_restarts(s, names, err)
	                 : 0;

	job->as_found = expects_restarts && s->runner.managed && had_launcher && !was_ours;
	job->bisect.restart_first = s->runner.managed && !had_launcher && s->options->resume;
	free(names);
	return rc;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct job *job = arg;

	buf_adds(line, job->session.target.simulated ? "simulation · " : "");
	bisect_describe(&job->bisect, line);
}

static void step(void *job)
{
	progress_step(((struct job *)job)->progress);
}

static void add_state(cJSON *manifest, const struct job *job)
{
	json_set(manifest, "flags", flag_list_to_json(&job->flags));
	json_set_bool(manifest, "choose_scenario", job->choose_scenario);
	json_set_bool(manifest, "choose_flags", job->choose_flags);
	if (job->out_of_reach.count)
		json_set(manifest, "out_of_reach", json_new_strings(&job->out_of_reach));
}

/* With the flags from the first, or a kill could leave a search for nothing to be resumed. */
static int open_dir(struct job *job, struct error *err)
{
	cJSON *own = json_new_object();

	add_state(own, job);

	int rc = session_open_dir(&job->session, own, err);

	cJSON_Delete(own);
	return rc;
}

static int save_state(struct job *job, struct error *err)
{
	struct rundir *dir = &job->session.dir;

	add_state(dir->manifest, job);
	manifest_update_plan(dir, &job->session.plan);
	return rundir_save_manifest(dir, err);
}

static void settle_scenario(struct job *job)
{
	struct plan *plan = &job->session.plan;
	const struct task *best = survey_best_task(&job->trial_log);

	for (struct task *task = plan->tasks; task < plan->tasks + plan->count; task++)
		if (task != best && !task->skipped)
			task->skipped = xstrdup("another scenario fails more often");
	trial_notice(&job->session.runner.ctx,
	             "using %s, the scenario with the most failures a minute", best->name);
	job->choose_scenario = false;
}

static void settle_flags(struct job *job)
{
	struct scene scene = scene_of(job);
	struct sums surveyed = survey_sum(&job->trial_log);
	struct strlist names = { 0 };

	suspects_of(surveyed.modes, job->session.settings.fail_on, &names);
	suspects_add(&job->flags, &names, &scene, job->session.runner.managed != NULL,
	             &job->out_of_reach);
	strlist_release(&names);
	for (size_t i = 0; i < job->flags.count; i++)
		strlist_add(&names, job->flags.flags[i].name);

	char *list = strlist_join(&names, ", ");

	trial_notice(&job->session.runner.ctx, "suspects for the failures seen: %s",
	             *list ? list : "none that can be tried");
	job->choose_flags = false;
	free(list);
	strlist_release(&names);
	scene_release(&scene);
}

static enum stop survey(struct job *job, struct error *err)
{
	enum stop stop = STOP_DONE;
	struct sums sums;
	size_t before;

	/* After an outage it has to make up for the trials that were set aside. */
	do {
		before = job->trial_log.recorded;
		stop = survey_run(&job->trial_log, step, job, err);
		if (stop == STOP_DONE && bisect_suspects_outage(&job->bisect))
			stop = bisect_check_outage(&job->bisect, err);
	} while (stop == STOP_DONE && job->trial_log.recorded > before);
	sums = survey_sum(&job->trial_log);
	if (stop != STOP_DONE || sums.tally.failed || !sums_mostly_ended_early(&sums))
		return stop;
	stop = bisect_check_outage(&job->bisect, err);
	if (stop != STOP_DONE)
		return stop;
	sums_explain_early_endings(&sums, job->session.settings.fail_on, err);
	return STOP_ERROR;
}

static enum stop search(struct job *job, struct error *err)
{
	struct session *s = &job->session;
	bool has_begun = trial_log_sum(&job->trial_log, (struct selection){ 0 }).trials >
	                 survey_sum(&job->trial_log).trials;

	if (job->choose_scenario || job->choose_flags || (job->as_found && !has_begun)) {
		enum stop stop = survey(job, err);

		if (stop != STOP_DONE || !survey_sum(&job->trial_log).tally.failed)
			return stop;
	}
	if (job->choose_scenario)
		settle_scenario(job);
	resolve(job, &job->flags);
	if (job->choose_flags)
		settle_flags(job);
	for (const struct flag *flag = job->flags.flags; flag < job->flags.flags + job->flags.count;
	     flag++)
		if (flag->untested)
			trial_notice(&s->runner.ctx, "%s will not be tested: %s", flag->name,
			             flag->untested);
	job->bisect.restart_first |= job->as_found;
	if (save_state(job, err) < 0)
		return STOP_ERROR;
	bisect_begin(&job->bisect);
	return bisect_run(&job->bisect, err);
}

static int print_result(const struct job *job, enum stop stop, struct error *err)
{
	const struct session *s = &job->session;
	const char *verdict = json_string(json_get(s->dir.manifest, "result"), "verdict");
	struct run_set run_set;
	int rc = run_set_of_live_run(&run_set, &s->dir, s->options->program, err) < 0
	                 ? -1
	                 : publish(&run_set, s->options, err);

	run_set_release(&run_set);
	if (rc < 0)
		return -1;
	if (text_equal(verdict, "fixed"))
		return EXIT_OK;
	if (text_equal(verdict, "no-flag-matters") || stop == STOP_SERVER_DOWN)
		return EXIT_FAILURES;
	return stop == STOP_ERROR ? EXIT_UNTESTABLE : EXIT_INCONCLUSIVE;
}

/* "No flag matters" is true only of the flags that were tried. */
static void add_not_tried(cJSON *result, struct job *job)
{
	if (!text_equal(json_string(result, "verdict"), "no-flag-matters"))
		return;

	struct scene scene = scene_of(job);
	struct sums own = trial_log_sum(&job->trial_log, (struct selection){ CURRENT_LABEL });
	struct strlist names = { 0 };
	const struct session *s = &job->session;

	suspects_of(own.modes, s->settings.fail_on, &names);
	json_set(result, "not_tried",
	         suspects_not_tried(&job->flags, &names, &scene,
	                            s->runner.managed || s->target.spec));
	strlist_release(&names);
	scene_release(&scene);
}

static int conduct(struct job *job, struct error *err)
{
	struct session *s = &job->session;

	job->live = live_settings(&s->target.server, &s->target.endpoint);
	job->trial_log = (struct trial_log){ &s->runner, &s->plan };
	job->bisect =
		(struct bisect){ &s->runner,        &s->plan,     &job->flags, &job->trial_log,
		                 .live = job->live, .step = step, .arg = job };
	if (s->target.simulated)
		job->bisect.fixed_costs = demo_costs;
	if (!plan_playable(&s->plan))
		return error_setup(
			err, "the server cannot play %s: %s; choose another scenario or --context",
			s->plan.tasks[0].name, s->plan.tasks[0].skipped);
	if (arrange_restarts(job, err) < 0 || open_dir(job, err) < 0 ||
	    trial_log_load(&job->trial_log, err) < 0)
		return -1;
	job->bisect.launch = session_launch_config(&job->session);
	job->bisect.launcher = s->target.launcher;
	job->progress = progress_new(s->target.loop, s->options->quiet, describe_progress, job);
	s->runner.ctx.notice = progress_note;
	s->runner.ctx.notice_arg = job->progress;

	enum stop stop = search(job, err);

	progress_free(job->progress);
	add_not_tried(json_set(s->dir.manifest, "result", bisect_result(&job->bisect)), job);
	return session_record_stop(s, stop, err) < 0 ? -1 : print_result(job, stop, err);
}

/* "bisect spec,thinking", or a space where a comma belongs. */
static int check_arguments(const struct options *o, struct error *err)
{
	for (size_t i = 0; i < o->arguments.count; i++) {
		const char *word = o->arguments.items[i];
		char *name = xstrndup(word, strcspn(word, ",="));
		bool is_flag = flag_info(name) && !file_exists(word) && !dir_exists(word);

		free(name);
		if (is_flag)
			return error_input(err,
			                   "'%s' is no scenario; flags go in one list, as in "
			                   "--flags spec,thinking",
			                   word);
	}
	return 0;
}

static int load(struct job *job, struct error *err)
{
	struct session *s = &job->session;
	const struct options *o = s->options;

	if (check_arguments(o, err) < 0 || session_load(s, o->demo ? "chess" : NULL, err) < 0 ||
	    flag_options_read(&job->flags, o, s->target.config, o->resume ? &s->dir : NULL, err) <
	            0)
		return -1;
	job->choose_scenario = o->resume ? json_true(s->dir.manifest, "choose_scenario")
	                                 : !o->arguments.count && !o->demo;
	job->choose_flags = o->resume ? json_true(s->dir.manifest, "choose_flags")
	                              : !o->flags.count && !o->defines.count;
	for (size_t i = 0; i < s->plan.count && job->choose_scenario && !o->context; i++)
		if (s->plan.tasks[i].size > LARGEST_SURVEYED_CONTEXT)
			xreplace(&s->plan.tasks[i].skipped, "it is too slow for a survey");
	if (!s->runner.budget.seconds)
		s->runner.budget.seconds = DEFAULT_BUDGET_SECONDS;
	return session_connect(s, err);
}

static void preview(struct job *job)
{
	struct session *s = &job->session;

	if (job->choose_flags)
		flag_options_add_all(&job->flags);
	if (s->target.server.models.count)
		job->live = live_settings(&s->target.server, &s->target.endpoint);
	resolve(job, &job->flags);
	preview_flags(s, &job->flags, session_launch_config(&job->session));
}

int cmd_bisect(const struct options *o, struct error *err)
{
	struct job job = { .session = { o, "bisect" } };
	int status = load(&job, err);

	if (status == 0 && o->dry_run)
		preview(&job);
	else if (status == 0)
		status = conduct(&job, err);
	bisect_release(&job.bisect);
	trial_log_release(&job.trial_log);
	flag_list_release(&job.flags);
	strlist_release(&job.out_of_reach);
	cJSON_Delete(job.live);
	return session_end(&job.session, status);
}
