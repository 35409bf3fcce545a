#include "run/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "run/recheck.h"
#include "run/sweep.h"
#include "session/streams.h"

#define QUICK_SCENARIOS "smoke chess tool-loop"

struct run {
	struct step *step;
	struct summary summary;
	struct recheck recheck;
	double began_at; /* once the server was up */
	bool has_weighed_streams;

	/* The rows being played: each task's, in one configuration. */
	size_t first_row, task;
	int64_t number;               /* the last launched of that task */
	struct streak early;          /* of its trials that this process has played */
	struct configuration *config; /* NULL unless it is a sweep */
};

static const struct row *current_row(const struct run *run)
{
	return &run->summary.rows[run->first_row + run->task];
}

static void begin_task(struct run *run, size_t task)
{
	run->task = task;
	run->number = 0;
	run->early = (struct streak){ 0 };
}

static bool wants_more(const struct run *run)
{
	return !run->step->plan.tasks[run->task].skipped && !streak_is_hopeless(run->early) &&
	       row_trials_left(&run->summary, current_row(run));
}

/* One task after another, so that repeats meet a warm prefix cache as an agent's do. */
static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct run *run = arg;
	struct plan *plan = &run->step->plan;

	for (;; begin_task(run, run->task + 1)) {
		const struct row *row = current_row(run);

		while (wants_more(run) && run->number < row_last_trial(&run->summary, row)) {
			*spec = (struct trial_spec){ &plan->tasks[run->task], ++run->number,
				                     run->config };
			if (row_outcome(row, run->number) == MODE_COUNT)
				return true;
		}
		/* The trials in flight may yet make a gate want more of this task. */
		if (run->task + 1 == plan->count || recheck_is_needed(&run->recheck) ||
		    (run->summary.gated && wants_more(run)))
			return false;
	}
}

/* After the first trial. */
static double seconds_left(const struct run *run)
{
	return (clock_seconds() - run->began_at) / (double)run->step->runner.trials_run *
	       (double)summary_trials_left(&run->summary);
}

/* Once, as soon as the run looks long. */
static void advise_on_streams(struct run *run)
{
	enum { LONG_RUN_SECONDS = 300 };

	if (run->has_weighed_streams || seconds_left(run) < LONG_RUN_SECONDS)
		return;

	char *advice = step_streams_advice(run->step, seconds_left(run));

	if (advice)
		progress_note(run->step->runner.ctx.progress, "%s", advice);
	run->has_weighed_streams = true;
	free(advice);
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct run *run = arg;

	summary_add(&run->summary, trial);
	recheck_note(&run->recheck, trial);
	if (summary_row_of(&run->summary, trial) == current_row(run))
		streak_add(&run->early, summary_ends_early(&run->summary, trial->finding.mode));
	advise_on_streams(run);
	return summary_trials_left(&run->summary) > 0;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct run *run = arg;
	const struct runner *runner = &run->step->runner;
	const struct totals *totals = &run->summary.totals;
	int64_t left = summary_trials_left(&run->summary);
	double elapsed = clock_seconds() - run->began_at;

	if (runner->active_count)
		buf_addf(line, "%s%s%s · ", runner->active[0]->trial.task, run->config ? " " : "",
		         runner->active[0]->trial.config);
	buf_addf(line, "%s/%s trials · %s failed · %s output tokens",
	         format_count(totals->trials).s, format_count(totals->trials + left).s,
	         format_count(totals->failed).s,
	         format_count(totals->output_tokens + runner_tokens_in_flight(runner)).s);
	if (totals->ended_early)
		buf_addf(line, " · %s ended early", format_count(totals->ended_early).s);
	if (runner->trials_run && left)
		buf_addf(line, " · %s %s left", run->summary.gated ? "at most" : "about",
		         format_seconds(seconds_left(run)).s);
	else
		buf_addf(line, " · %s", format_seconds(elapsed).s);
}

static bool has_trials_left(const struct run *run)
{
	for (size_t i = 0; i < run->step->plan.count; i++)
		if (row_trials_left(&run->summary, &run->summary.rows[run->first_row + i]))
			return summary_trials_left(&run->summary) > 0;
	return false;
}

static enum stop run_rows(struct run *run, struct error *err)
{
	struct schedule schedule = { next_spec, take_trial, run };
	enum stop stop = STOP_DONE;

	for (begin_task(run, 0);
	     stop == STOP_DONE && run->task < run->step->plan.count && has_trials_left(run);
	     begin_task(run, run->task + 1)) {
		stop = runner_run(&run->step->runner, schedule, err);
		if (stop == STOP_DONE)
			stop = recheck_row(&run->recheck, current_row(run), err);
	}
	return stop;
}

static void skip(struct run *run, struct sweep_record *record, const char *why)
{
	xtake(&record->skipped, xstrndup(why, strcspn(why, "\n")));
	xreplace(&record->error, why);
	progress_note(run->step->runner.ctx.progress, "skipping %s: %s", record->name,
	              record->skipped);
}

/* A configuration that the server will not start with, or not take, is skipped. */
static enum stop run_configuration(struct run *run, struct sweep_record *record, struct error *err)
{
	struct runner *runner = &run->step->runner;
	enum stop stop = STOP_DONE;

	if (runner_out_of_budget(runner))
		return STOP_BUDGET;
	if (!configuration_is_served(run->config, runner)) {
		progress_note(runner->ctx.progress, "restarting the server for %s", record->name);
		stop = configuration_switch(run->config, runner, false, err);
	}

	/* Its rates would pass for those of a setting that the server never had. */
	char *lack = stop == STOP_DONE && runner->managed
	                     ? managed_server_lacks(runner->managed, &run->config->launch_edits)
	                     : NULL;

	if (lack) {
		skip(run, record, lack);
		free(lack);
		return STOP_DONE;
	}
	if (stop == STOP_DONE) {
		sweep_note_copies(run->step, record, run->config);
		stop = run_rows(run, err);
		sweep_note_copies(run->step, record, run->config);

		enum blame blame = configuration_blame(runner, stop);

		if (!blame || (blame == BLAME_REQUEST && !json_first(run->config->patch)))
			return stop;
	} else if (stop != STOP_SERVER_DOWN) {
		return stop;
	}
	skip(run, record, err->message);
	return STOP_DONE;
}

static enum stop run_sweep(struct run *run, struct error *err)
{
	const struct manifest *manifest = &run->step->dir.manifest;
	struct sweep_record *sweep = manifest->sweep;
	const struct totals *totals = &run->summary.totals;
	enum stop stop = STOP_DONE;

	for (size_t i = 0; i < manifest->sweep_count && stop == STOP_DONE; i++) {
		struct configuration config;

		configuration_init(&config, sweep[i].name, &sweep[i].edits);
		run->config = &config;
		run->first_row = i * run->step->plan.count;
		if (has_trials_left(run))
			stop = run_configuration(run, &sweep[i], err);
		run->config = NULL;
		configuration_release(&config);
	}
	if (stop != STOP_DONE || totals->trials || totals->ended_early || !sweep->skipped)
		return stop;
	error_setup(err, "no setting could be tested; with %s: %s", sweep->name, sweep->skipped);
	return STOP_ERROR;
}

static int run_all(struct run *run, struct error *err)
{
	struct step *step = run->step;

	if (sweep_allow_restarts(step, err) < 0 || step_open_dir(step, err) < 0 ||
	    summary_load(&run->summary, &step->dir, err) < 0)
		return -1;
	run->recheck = (struct recheck){ step, &run->summary };
	run->began_at = clock_seconds();
	step_show_progress(step, describe_progress, run);

	enum stop stop = step->dir.manifest.sweep_count ? run_sweep(run, err) : run_rows(run, err);

	step_hide_progress(step);
	return step_record_stop(step, stop, err);
}

static int prepare(struct step *step, const struct run_params *params, struct error *err)
{
	char *sizes = NULL;
	int rc = sweep_check(step, params, &sizes, err);

	step->params.context = text_or(sizes, step->params.context);
	step->finds_owner = step->is_sweep = params->vary.count > 0;
	if (rc == 0)
		rc = step_load(step, QUICK_SCENARIOS, err);
	step->params.context = NULL;
	free(sizes);
	if (rc < 0 || gate_plan(step, params, err) < 0 || step_connect(step, err) < 0 ||
	    sweep_plan(step, params, err) < 0)
		return -1;
	/* A sweep may allow longer replies, of which fewer fit. */
	if (step->dir.manifest.sweep_count)
		streams_settle(step);
	return 0;
}

int run_scenarios(struct session *s, const struct step_params *step_params,
                  const struct run_params *params, struct run_result *result, struct error *err)
{
	struct run run = { step_new(s, "run", step_params) };

	if (prepare(run.step, params, err) < 0)
		return -1;
	if (s->params->dry_run) {
		result->preview = step_preview_requests(run.step);
		return 0;
	}

	int rc = run_all(&run, err);

	summary_release(&run.summary);
	if (rc < 0 || summary_load_final(&result->summary, &run.step->dir, err) < 0)
		return -1;
	result->verdict = summary_verdict(&result->summary);
	return 0;
}

void run_result_release(struct run_result *result)
{
	summary_release(&result->summary);
}
