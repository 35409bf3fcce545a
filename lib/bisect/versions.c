/* A bisect over versions or commits: their builds and starts, the survey, and the search. */
#include "bisect/versions.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "bisect/survey.h"
#include "launch/commits.h"

/* If so many will not start and none has, it is the command that is wrong. */
enum { MOST_FALSE_STARTS = 6 };

/* A 27B model takes about four hours over 64 versions, and twelve if its failure is rare. */
enum { DEFAULT_BUDGET_SECONDS = 12 * 60 * 60 };

static struct progress *progress_of(const struct versions *v)
{
	return v->step->runner.ctx.progress;
}

static void save(struct versions *v)
{
	struct error next_trial_reports_it;

	if (!v->is_open)
		return;
	versions_update_result(v);
	rundir_save_manifest(&v->step->dir, &next_trial_reports_it);
}

static int count_skipped(const struct versions *v)
{
	int count = 0;

	for (int i = 0; i < v->search.count; i++)
		count += v->is_skipped[i];
	return count;
}

static bool is_hopeless(const struct versions *v)
{
	return !v->step->dir.manifest.has_plan && count_skipped(v) >= MOST_FALSE_STARTS;
}

static bool are_neighbours(const struct versions *v, const struct boundary_status *status)
{
	for (int i = status->low + 1; i < status->high; i++)
		if (!v->is_skipped[i])
			return false;
	return true;
}

static void announce(struct versions *v, const struct boundary_status *status)
{
	char *low = versions_name(v, status->low), *high = versions_name(v, status->high);
	bool has_moved = status->low != v->told.low || status->high != v->told.high;

	if (status->is_proved && !v->told.is_proved) {
		progress_note(
			progress_of(v),
			"proved: it %s between %s and %s (%lld/%lld failed, against %lld/%lld)",
			status->is_broken ? "broke" : "was fixed", low, high,
			(long long)status->bad.failed, (long long)status->bad.trials,
			(long long)status->good.failed, (long long)status->good.trials);
		save(v);
	} else if (status->phase == BOUNDARY_PROVING && are_neighbours(v, status) &&
	           (has_moved || v->told.phase != status->phase)) {
		progress_note(
			progress_of(v),
			"the change seems to lie between %s and %s; proving that on fresh trials",
			low, high);
	}
	v->told = *status;
	free(low);
	free(high);
}

static bool order(void *arg, const struct fleet_view *view, int slot, struct fleet_order *next)
{
	struct versions *v = arg;

	if (is_hopeless(v))
		return false;

	bool has_new_proof = boundary_review(&v->search, view);
	bool goes_on = boundary_order(&v->search, view, slot, next);
	struct boundary_status status;

	v->record->proofs = v->search.proofs;
	v->record->proof_count = v->search.proof_count;
	boundary_status(&v->search, view, &status);
	announce(v, &status);
	if (has_new_proof)
		save(v);
	return goes_on;
}

static uint32_t number_of(void *arg, const char *label)
{
	int version = version_index(((struct versions *)arg)->record, label);

	return version < 0 ? FLEET_OTHER : (uint32_t)version;
}

static struct configuration *configuration(void *arg, uint32_t version)
{
	return &((struct versions *)arg)->configs[version];
}

static void skip(void *arg, uint32_t version, const char *why)
{
	struct versions *v = arg;
	char *name = versions_name(v, (int)version);

	if (!v->is_skipped[version]) {
		v->is_skipped[version] = true;
		v->record->versions[version].skipped = xstrdup(why);
		progress_note(progress_of(v), "skipping %s: %.*s", name, reason_length(why), why);
		save(v);
	}
	free(name);
}

static enum stop run_build(struct versions *v, uint32_t version, struct error *err)
{
	static const enum stop stops[] = { [BUILD_READY] = STOP_DONE,
		                           [BUILD_FAILED] = STOP_SERVER_DOWN,
		                           [BUILD_CUT_OFF] = STOP_BUDGET,
		                           [BUILD_HOPELESS] = STOP_ERROR };
	struct loop *loop = v->step->session->loop;
	char *name = versions_name(v, (int)version);
	char *log = xasprintf("%s/logs/build-%s.log", v->step->dir.path, name);
	struct build_spec spec = {
		v->record->repository, v->builds, v->configs[version].label,
		v->record->build,      log,       runner_deadline(&v->step->runner)
	};
	double started_at = clock_seconds(), *usual = &v->dispatch.prepare_seconds;

	progress_note(progress_of(v), "building %s: %s", name,
	              text_or(v->record->versions[version].subject, ""));
	v->is_building = true;

	enum build_result result = commit_build(loop, &spec, err);

	v->is_building = false;
	if (result == BUILD_READY)
		*usual += (clock_seconds() - started_at - *usual) / (double)++v->builds_made;
	free(log);
	free(name);
	return result == BUILD_CUT_OFF && loop_signal(loop) ? STOP_INTERRUPTED : stops[result];
}

/* A build takes all of a machine's cores, so they take turns. */
static enum stop build(void *arg, uint32_t version, struct error *err)
{
	struct versions *v = arg;

	while (v->builds && !commit_is_built(v->builds, v->configs[version].label)) {
		if (v->is_skipped[version]) {
			error_setup(err, "%s", v->record->versions[version].skipped);
			return STOP_SERVER_DOWN;
		}
		if (!v->is_building)
			return run_build(v, version, err);
		if (!loop_turn(v->step->session->loop))
			return STOP_INTERRUPTED;
	}
	return STOP_DONE;
}

static int open_run(struct versions *v, struct error *err)
{
	if (step_check_runnable(v->step, err) < 0)
		return error_append(err, "; choose another scenario or --context");
	v->is_open = step_open_dir(v->step, err) == 0;
	return v->is_open ? 0 : -1;
}

/* The first server to be ready, of whichever version, is the one that the plan is fitted to. */
static enum stop started(void *arg, uint32_t version, struct runner *runner, struct error *err)
{
	struct versions *v = arg;
	struct step *step = v->step;

	xreplace(&v->record->versions[version].reported, runner->ctx.server->version);
	while (v->is_meeting_server)
		if (!loop_turn(step->session->loop))
			return STOP_INTERRUPTED;
	save(v);
	if (v->is_open)
		return STOP_DONE;
	v->is_meeting_server = true;
	step_meet_server(step, runner);
	v->is_meeting_server = false;
	if (step->session->target.is_connected)
		return open_run(v, err) < 0 ? STOP_ERROR : STOP_DONE;
	runner->managed->needs_restart = true;
	return STOP_DONE;
}

static const struct director director = { order, number_of, configuration, skip, build, started };

/* The survey */

static bool order_survey(void *arg, const struct fleet_view *view, int slot,
                         struct fleet_order *next)
{
	struct versions *v = arg;

	(void)slot;
	return !v->is_skipped[v->surveyed] &&
	       survey_order(&v->log, v->survey_limit, view, v->surveyed, next);
}

static struct configuration *survey_configuration(void *arg, uint32_t version)
{
	(void)version;
	return &((struct versions *)arg)->survey;
}

/* The one nearest to that end which is not skipped, or -1. */
static int find_end(const struct versions *v, bool newest)
{
	for (int i = 0; i < v->search.count; i++)
		if (!v->is_skipped[newest ? v->search.count - 1 - i : i])
			return newest ? v->search.count - 1 - i : i;
	return -1;
}

static enum stop survey_end(struct versions *v, bool newest, struct error *err)
{
	static const struct director surveyor = {
		order_survey, number_of, survey_configuration,       skip,
		build,        started,   .takes_tasks_in_turn = true
	};
	enum stop stop = STOP_DONE;

	v->dispatch.director = &surveyor;
	for (int end = -1; stop == STOP_DONE && find_end(v, newest) != end && !is_hopeless(v);) {
		end = find_end(v, newest);
		if (end < 0)
			break;
		v->surveyed = (uint32_t)end;
		v->dispatch.has_started = false; /* the survey can start no other version */
		configuration_init(&v->survey, SURVEY_LABEL, &v->configs[end].edits);
		stop = dispatch_run(&v->dispatch, err);
		configuration_release(&v->survey);
	}
	v->dispatch.director = &director;
	v->dispatch.served = v->surveyed;
	return stop;
}

/* The failure is sought at the end that is likelier to have it, and then at the other. */
static enum stop survey_and_search(struct versions *v, struct error *err)
{
	struct manifest *manifest = &v->step->dir.manifest;

	for (int end = 0; end < 2 && manifest->choose_scenario; end++) {
		v->survey_limit += SEARCH_CLEAN_TRIALS;

		enum stop stop = survey_end(v, v->is_newest_good == end, err);

		if (stop != STOP_DONE)
			return stop;
		if (survey_count(&v->log).tally.failed)
			survey_choose_scenario(v->step, &v->log);
		save(v);
	}
	return manifest->choose_scenario ? STOP_DONE : dispatch_run(&v->dispatch, err);
}

static void describe(void *arg, struct buf *line)
{
	const struct versions *v = arg;
	const struct step *step = v->step;
	int64_t trials = (int64_t)v->log.recorded;
	int left = v->told.high - v->told.low;

	buf_addf(
		line, "%s spent · %s trial%s",
		format_seconds(step->earlier_seconds + clock_seconds() - step->runner.started_at).s,
		format_count(trials).s, plural(trials));
	if (v->told.phase == BOUNDARY_NARROWING)
		buf_addf(line, " · %d candidate%s left", left, plural(left));
	dispatch_describe(&v->dispatch, line);
}

/* With no server ever ready there is no run, only the reason. */
static int explain_false_start(const struct versions *v, enum stop stop, struct error *err)
{
	int last = v->search.count - 1;

	while (last && !v->is_skipped[last])
		last--;
	if (stop == STOP_ERROR)
		return -1;
	if (stop == STOP_DONE && v->is_skipped[last])
		return error_setup(err,
		                   "none of the %d versions that were tried would run; with %s, %s",
		                   count_skipped(v), v->configs[last].label,
		                   v->record->versions[last].skipped);
	error_setup(err, "the %s before any server was ready",
	            stop == STOP_BUDGET ? "budget ran out" : "search was stopped");
	err->kind = ERROR_BUDGET;
	return -1;
}

static int search(struct versions *v, struct bisect_result *result, struct error *err)
{
	struct step *step = v->step;
	struct target *t = &step->session->target;

	if (!step->runner.managed && step_allow_restarts(step, "other versions", err) < 0)
		return -1;
	if (t->is_connected && open_run(v, err) < 0)
		return -1;
	step->runner.dir = &step->dir;
	v->builds = v->record->repository ? path_join(step->dir.path, "builds") : NULL;
	if (step_open_servers(step, err) < 0 || trial_log_load(&v->log, err) < 0)
		return -1;
	for (int slot = 0; slot < t->fleet.count; slot++)
		t->fleet.servers[slot].runner->managed->launcher->builds = xstrdup(v->builds);
	t->managed.needs_restart = true;
	step_show_progress(step, describe, v);

	enum stop stop = survey_and_search(v, err);

	step_hide_progress(step);
	if (!step->dir.manifest.has_plan)
		return explain_false_start(v, stop, err);
	versions_update_result(v);
	versions_add_patch(v);
	*result = (struct bisect_result){ NULL, stop, step->dir.manifest.result, &step->dir };
	return step_record_stop(step, stop, err);
}

/* Of a long list, the ends stand for all. */
static const struct preview *preview(const struct versions *v)
{
	enum { MOST_SHOWN = 16 };
	int last = v->search.count - 1;

	for (int i = 0; i <= last; i += last < MOST_SHOWN ? 1 : last)
		flag_list_add(&v->step->dir.manifest.flags, v->configs[i].label,
		              &v->configs[i].edits);
	return step_preview_flags(v->step);
}

int versions_run(struct step *step, const struct bisect_params *params,
                 struct bisect_result *result, struct error *err)
{
	struct versions v = { step, .log = { &step->runner, &step->plan } };
	int rc = versions_load(&v, params, err);

	v.dispatch = (struct dispatch){ step, &v.log, &director, &v, FLEET_OTHER };
	step->varies_version = true;
	if (!step->params.budget.seconds)
		step->runner.budget.seconds = DEFAULT_BUDGET_SECONDS;
	if (rc == 0) {
		v.search.stops_at_first = params->first;
		v.search.proofs = v.record->proofs;
		v.search.proof_count = v.record->proof_count;
		rc = step_connect(step, err);
	}
	if (rc == 0 && step->session->params->dry_run)
		*result = (struct bisect_result){ preview(&v) };
	else if (rc == 0)
		rc = search(&v, result, err);
	versions_release(&v);
	return rc;
}
