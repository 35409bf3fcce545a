#include "run/run.h"

#include <stdlib.h>

#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "run/player.h"
#include "run/sweep.h"
#include "session/streams.h"

#define QUICK_SCENARIOS "smoke chess tool-loop"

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

static void describe_servers(const struct run *run, struct buf *line)
{
	int count = run->summary.servers, loading = 0;

	for (int slot = 0; slot < count; slot++)
		loading += run->players[slot].state == PLAYER_LOADING;
	if (count > 1 && loading)
		buf_addf(line, " · %d of %d servers starting", loading, count);
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct run *run = arg;
	const struct runner *runner = &run->step->runner;
	const struct totals *totals = &run->summary.totals;
	int64_t left = summary_trials_left(&run->summary);
	double elapsed = clock_seconds() - run->began_at;
	int64_t tokens = totals->output_tokens;
	const struct trial *shown = NULL;

	for (const struct player *p = run->players; p < run->players + run->summary.servers; p++) {
		tokens += runner_tokens_in_flight(p->runner);
		if (!shown && p->runner->active_count)
			shown = &p->runner->active[0]->trial;
	}
	if (shown)
		buf_addf(line, "%s%s%s · ", shown->task, *shown->config ? " " : "", shown->config);
	buf_addf(line, "%s/%s trials · %s failed · %s output tokens",
	         format_count(totals->trials).s, format_count(totals->trials + left).s,
	         format_count(totals->failed).s, format_count(tokens).s);
	if (totals->ended_early)
		buf_addf(line, " · %s ended early", format_count(totals->ended_early).s);
	describe_servers(run, line);
	if (runner->trials_run && left)
		buf_addf(line, " · %s %s left", run->summary.gated ? "at most" : "about",
		         format_seconds(seconds_left(run)).s);
	else
		buf_addf(line, " · %s", format_seconds(elapsed).s);
}

static enum stop play(struct run *run, struct error *err)
{
	const struct sweep_record *sweep = run->step->dir.manifest.sweep;
	const struct totals *totals = &run->summary.totals;
	enum stop stop = players_play(run, err);

	if (stop != STOP_DONE || totals->trials || totals->ended_early || !sweep || !sweep->skipped)
		return stop;
	error_setup(err, "no setting could be tested; with %s: %s", sweep->name, sweep->skipped);
	return STOP_ERROR;
}

static int run_all(struct run *run, struct error *err)
{
	struct step *step = run->step;

	if ((step->uses_servers && step_open_servers(step, err) < 0) ||
	    sweep_allow_restarts(step, err) < 0 || step_open_dir(step, err) < 0 ||
	    summary_load(&run->summary, &step->dir, err) < 0)
		return -1;
	run->began_at = clock_seconds();
	step_show_progress(step, describe_progress, run);
	players_init(run);

	enum stop stop = play(run, err);

	step_hide_progress(step);
	free(run->players);
	return step_record_stop(step, stop, err);
}

static void count_servers(struct step *step)
{
	struct settings *settings = &step->settings;

	/* A run that follows other steps checks the one server that they have left. */
	if (step->earlier)
		settings->servers = MIN(settings->servers, 1);
	if (!step->params.resume && settings->servers > settings->trials) {
		print_message("using %lld of the %lld servers, since a scenario has no more trials",
		              (long long)settings->trials, (long long)settings->servers);
		settings->servers = settings->trials;
	}
	step->uses_servers = settings->servers > 1;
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
	if (rc < 0 || gate_plan(step, params, err) < 0)
		return -1;
	count_servers(step);
	if (step_connect(step, err) < 0 || sweep_plan(step, params, err) < 0)
		return -1;
	/* A sweep may allow longer replies, of which fewer fit. */
	if (step->dir.manifest.sweep_count)
		streams_settle(step);
	return 0;
}

int run_scenarios(struct session *s, const struct step_params *step_params,
                  const struct run_params *params, struct run_result *result, struct error *err)
{
	struct run run = { step_new(s, "run", step_params), .after_trial = advise_on_streams };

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
