/* A bisect from start to end: the right to restart, the survey, the search, and the result. */
#include <stdlib.h>

#include "base/text.h"
#include "bisect/state.h"
#include "bisect/versions.h"
#include "server/live.h"
#include "trial/stored_plan.h"
#include "trial/suspects.h"

enum {
	DEFAULT_BUDGET_SECONDS = 4 * 60 * 60,
	LARGEST_SURVEYED_CONTEXT = 8000,
};

static void resolve(struct step *step, struct flag_list *flags)
{
	struct flag_context context = step_flag_context(step);

	suspects_resolve(flags, &context, step->session->target.spec != NULL);
}

/* The names of the flags that would take a restart, going by the scenarios as they are now. */
static char *launch_flag_names(struct step *step)
{
	struct flag_list copy = { 0 };
	struct buf names = { 0 };

	for (size_t i = 0; i < step->dir.manifest.flags.count; i++)
		record_copy(map_flag, PUSH(copy.flags, copy.count),
		            &step->dir.manifest.flags.flags[i]);
	resolve(step, &copy);
	for (size_t i = 0; i < copy.count; i++) {
		const struct flag *flag = &copy.flags[i];
		/* For an unknown server the change is unknown too, but it would take a restart. */
		bool beyond_url = flag->untested &&
		                  session_launch_config(step->session)->dialect->is_generic &&
		                  !step->session->target.launcher &&
		                  !flag_info(flag->name)->per_request;

		if (edits_need_restart(&flag->edits) || beyond_url)
			buf_addf(&names, "%s%s", names.len ? ", " : "", flag->name);
	}
	flag_list_release(&copy);
	return names.data;
}

/*
 * Comes before any trial, since whoever must answer will soon have walked away. *as_found says
 * that the server was running before qwendiag came, and is going to be restarted.
 */
static int arrange_restarts(struct bisect *b, bool *as_found, struct error *err)
{
	const struct session *s = b->step->session;
	bool had_launcher = s->target.launcher != NULL;
	char *names = launch_flag_names(b->step);
	bool expects_restarts = names || b->manifest->choose_flags;
	/* Any flag takes restarts on a server that stays bad. */
	int rc = expects_restarts || s->params->yes || s->target.simulated
	                 ? step_allow_restarts(b->step, names, err)
	                 : 0;

	*as_found =
		expects_restarts && b->runner->managed && had_launcher && !bisect_owns_launch(b);
	b->restart_first =
		*as_found || (b->runner->managed && !had_launcher && b->step->params.resume);
	free(names);
	return rc;
}

static void choose_flags(struct bisect *b)
{
	struct flag_context context = step_flag_context(b->step);
	struct trial_counts surveyed = survey_count(&b->log);
	const int64_t *seen = b->params->modes ? b->params->modes : surveyed.modes;
	struct flag_list *flags = &b->manifest->flags;
	struct strlist suspects = { 0 };
	struct buf names = { 0 };

	suspects_of(seen, b->step->settings.fail_on, &suspects);
	suspects_add(flags, &suspects, &context, b->runner->managed != NULL, SUSPECTS_AT_ONCE,
	             &b->manifest->out_of_reach);
	for (size_t i = 0; i < flags->count; i++) {
		char *words = flags_in_words(flags, &(struct strlist){ &flags->flags[i].name, 1 });

		buf_addf(&names, "%s%s", i ? "; " : "", words);
		free(words);
	}
	progress_note(b->runner->ctx.progress, "changes that may cure such failures: %s",
	              text_or(names.data, "none that can be tried"));
	b->manifest->choose_flags = false;
	buf_release(&names);
	strlist_release(&suspects);
}

static enum stop survey_and_search(struct bisect *b, bool as_found, struct error *err)
{
	struct manifest *manifest = b->manifest;
	struct flag_list *flags = &manifest->flags;
	bool has_begun = trial_log_count(&b->log, (struct trial_filter){ 0 }).trials >
	                 survey_count(&b->log).trials;

	/* The quick pass begins on the server as it was found, and so needs no survey of that. */
	if (manifest->choose_scenario || (manifest->choose_flags && !b->params->modes) ||
	    (as_found && !has_begun && !manifest->quick)) {
		enum stop stop = survey_run(b, err);

		if (stop != STOP_DONE || !survey_count(&b->log).tally.failed)
			return stop;
	}
	if (manifest->choose_scenario)
		survey_choose_scenario(b->step, &b->log);
	resolve(b->step, flags);
	if (manifest->choose_flags)
		choose_flags(b);
	for (const struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++)
		if (flag->untested)
			progress_note(b->runner->ctx.progress, "%s will not be tested: %s",
			              flag->name, flag->untested);
	plan_note_findings(b->plan, manifest);

	enum stop stop;

	do
		stop = rundir_save_manifest(&b->step->dir, err) < 0 ? STOP_ERROR
		                                                    : bisect_search(b, err);
	while (stop == STOP_DONE && bisect_next_round(b));
	return stop;
}

/* "No flag matters" is true only of the flags that were tried. */
static void note_not_tried(struct bisect *b)
{
	struct flag_context context = step_flag_context(b->step);
	struct trial_counts own = bisect_count(b, 0, NULL);
	struct strlist suspects = { 0 };

	suspects_of(own.modes, b->step->settings.fail_on, &suspects);
	suspects_not_tried(&b->manifest->result->not_tried, &b->manifest->flags, &suspects,
	                   &context,
	                   b->runner->managed ||
	                           (b->step->session->target.spec && !b->manifest->may_add_flags),
	                   b->manifest->may_add_flags);
	strlist_release(&suspects);
}

static const struct preview *preview(struct step *step)
{
	const struct target *t = &step->session->target;
	struct manifest *manifest = &step->dir.manifest;

	for (const struct flag_info *info = flag_infos(); info->name; info++)
		if (manifest->choose_flags && !info->needs_value)
			flag_list_add(&manifest->flags, info->name, NULL);
	if (t->server.models.count)
		step->live = live_settings(&t->server, &t->endpoint);
	resolve(step, &manifest->flags);
	return step_preview_flags(step);
}

static int run_search(struct bisect *b, struct bisect_result *result, struct error *err)
{
	struct step *step = b->step;
	bool as_found;

	step->live = live_settings(b->runner->ctx.server, target_endpoint(&step->session->target));
	if (step_check_runnable(step, err) < 0)
		return error_append(err, "; choose another scenario or --context");

	int widened = arrange_restarts(b, &as_found, err) < 0 ? -1 : step_widen(step, err);

	if (widened < 0 || step_open_dir(step, err) < 0 || trial_log_load(&b->log, err) < 0)
		return -1;
	if (step->settings.servers > 1 && step_open_servers(step, err) < 0)
		return -1;
	/* That was a fresh launch. */
	if (widened)
		as_found = b->restart_first = false;
	step_show_progress(step, bisect_describe, b);

	enum stop stop = survey_and_search(b, as_found, err);

	step_hide_progress(step);
	bisect_update_result(b);
	if (b->manifest->result->verdict == BISECT_NO_FLAG_MATTERS)
		note_not_tried(b);
	if (!b->params->leaves_remedy)
		bisect_add_remedies(b);
	*result = (struct bisect_result){ NULL, stop, b->manifest->result, &step->dir };
	return step_record_stop(step, stop, err);
}

void bisect_limit(struct step *step)
{
	const struct step_params *params = &step->params;
	bool has_choice = !params->resume && !params->scenarios.count && !params->context;

	for (size_t i = 0; i < step->plan.count && has_choice; i++)
		if (step->plan.tasks[i].size > LARGEST_SURVEYED_CONTEXT)
			xreplace(&step->plan.tasks[i].skipped, "it is slow, and was not asked for");
	if (!step->runner.budget.seconds)
		step->runner.budget.seconds = DEFAULT_BUDGET_SECONDS;
}

static struct quick_record *new_quick_record(const struct bisect_params *params)
{
	struct quick_record *record = xcalloc(1, sizeof(*record));

	for (enum mode m = 0; params->modes && m < MODE_COUNT; m++)
		record->expected |= params->modes[m] && m != MODE_OK ? MODE_BIT(m) : 0;
	return record;
}

/* A run that was killed may have left a server to put back, and its result lags its trials. */
static bool has_first_fix(const struct manifest *run)
{
	return run->stopped && run->result && run->result->fix_count &&
	       !(run->launcher && run->launcher->in_use);
}

static int repeat_first_fix(struct step *step, struct bisect_result *result, struct error *err)
{
	struct manifest *manifest = &step->dir.manifest;
	struct bisect_record *found = manifest->result;

	*result = (struct bisect_result){ NULL, STOP_DONE, found, &step->dir };
	if (found->verdict == BISECT_FIXED)
		return 0;
	found->verdict = BISECT_FIXED;
	found->stopped_early = true;
	found->streams = found->streams ? found->streams : manifest->settings.concurrency;
	record_release(map_stop, manifest->stopped);
	*manifest->stopped = (struct stop_record){ STOP_DONE };
	return rundir_save_manifest(&step->dir, err);
}

static int load(struct step *step, struct error *err)
{
	bool demo = step->session->params->demo;

	step->finds_owner = true;
	if (step_load(step, demo ? "chess" : NULL, err) < 0)
		return -1;
	if (!step->params.resume)
		step->dir.manifest.choose_scenario = !step->params.scenarios.count && !demo;
	bisect_limit(step);
	return 0;
}

static int plan_flags(struct step *step, const struct bisect_params *params, struct error *err)
{
	struct manifest *manifest = &step->dir.manifest;

	if (bisect_choose_flags(step, params, err) < 0)
		return -1;
	if (!step->params.resume) {
		manifest->choose_flags = !params->flags.count && !params->defines.count;
		manifest->may_add_flags = manifest->choose_flags;
		manifest->quick = params->no_quick_pass ? NULL : new_quick_record(params);
	}
	if (step->settings.servers > 1 && !manifest->quick)
		return error_input(err, "only the quick pass uses several servers; leave out "
		                        "--no-quick-pass or --servers");
	step->uses_servers = step->settings.servers > 1;
	return 0;
}

/* A search that has begun on one server stays there, since its proofs pair that one's trials. */
static int connect_to_servers(struct step *step, struct error *err)
{
	const struct race_record *over =
		step->uses_servers ? *race_pass_record(&step->dir.manifest) : NULL;
	int kept = over ? (int)(over->slot % step->settings.servers) : 0;

	step->idle_slots = over ? ~(UINT32_C(1) << kept) : 0;
	if (step_connect(step, err) == 0)
		return 0;
	if (over && err->kind == ERROR_SETUP)
		error_append(err, "\n  the search can go on only on server %d", kept);
	return -1;
}

int bisect_run(struct session *s, const struct step_params *step_params,
               const struct bisect_params *params, struct bisect_result *result, struct error *err)
{
	struct step *step = step_new(s, "bisect", step_params);
	struct bisect b = { step,        &step->runner,
		            &step->plan, &step->dir.manifest,
		            params,      .log = { &step->runner, &step->plan } };

	if (load(step, err) < 0)
		return -1;
	if (b.manifest->history || versions_are_asked_for(params))
		return versions_run(step, params, result, err);

	int rc = plan_flags(step, params, err);

	if (rc == 0 && params->first && !s->params->dry_run && has_first_fix(b.manifest))
		return repeat_first_fix(step, result, err);
	if (rc == 0)
		rc = connect_to_servers(step, err);
	if (rc == 0 && s->params->dry_run)
		*result = (struct bisect_result){ preview(step) };
	else if (rc == 0)
		rc = run_search(&b, result, err);
	bisect_forget_search(&b);
	trial_log_release(&b.log);
	step_close_servers(step);
	return rc;
}
