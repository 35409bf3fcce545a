#include "run/recheck.h"

#include <stdio.h>

/* Trials of one row, one at a time, up to the first that passes or the first that fails. */
struct probe {
	const struct summary *summary;
	struct trial_spec spec;
	bool wants_pass, is_playing;
	int64_t most, played, passed, failed, tokens;
};

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct probe *p = arg;

	if (p->is_playing)
		return false;
	p->is_playing = true;
	p->spec.number++;
	*spec = p->spec;
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct probe *p = arg;

	p->is_playing = false;
	p->tokens += trial->total_prompt_tokens + trial->total_output_tokens;
	if (summary_counts_as_failure(p->summary, trial->finding.mode))
		p->failed++;
	else if (!summary_ends_early(p->summary, trial->finding.mode))
		p->passed++;
	return ++p->played < p->most && !(p->wants_pass ? p->passed : p->failed);
}

/* These trials are not stored. */
static enum stop run_probe(struct recheck *r, const struct row *row, struct probe *p,
                           struct recheck_record *record, struct error *err)
{
	struct runner *runner = r->runner;
	struct rundir *dir = runner->dir;
	struct configuration config;

	configuration_init(&config, row->config, row->sweep ? &row->sweep->edits : NULL);
	p->summary = r->summary;
	p->spec = (struct trial_spec){ plan_find(&r->step->plan, row->name),
		                       (int64_t)row->outcomes.len, row->sweep ? &config : NULL };
	runner->dir = NULL;

	enum stop stop = runner_run(runner, (struct schedule){ next_spec, take_trial, p }, err);

	runner->dir = dir;
	runner->refused = NULL;
	record->tokens += p->tokens;
	configuration_release(&config);
	return stop;
}

static int64_t launch_now(const struct recheck *r)
{
	return r->runner->managed ? r->runner->managed->launch : 0;
}

static enum stop run_control(struct recheck *r, struct recheck_record *record, struct error *err)
{
	struct probe p = { .wants_pass = true, .most = STREAK_LONG };
	int64_t launch = launch_now(r);

	progress_note(r->runner->ctx.progress,
	              "every trial failed; playing %s again to see whether %s has gone bad",
	              r->control->title, r->name);

	enum stop stop = run_probe(r, r->control, &p, record, err);

	if (stop == STOP_DONE && launch_now(r) == launch) {
		record->control = xstrdup(r->control->title);
		record->control_passed = p.passed;
	}
	return stop;
}

static enum stop restart(struct recheck *r, const char *why, struct error *err)
{
	struct runner *runner = r->runner;

	progress_note(runner->ctx.progress, "restarting %s %s", r->name, why);
	return runner_restart(runner, err);
}

static enum stop try_restart(struct recheck *r, const struct row *row,
                             struct recheck_record *record, struct error *err)
{
	struct probe p = { .most = STREAK_SHORT };
	enum stop stop = restart(r, "to see whether that cures the failures", err);

	if (stop == STOP_DONE)
		stop = run_probe(r, row, &p, record, err);
	if (p.passed || p.failed)
		record->passed_after_restart = p.passed;
	if (stop != STOP_DONE)
		return stop;
	if (!p.passed && row->shares[r->slot].trend.kind == TREND_FROM_FIRST)
		r->futile_launch = launch_now(r);
	else if (p.failed && summary_trials_left(r->summary))
		stop = restart(r, "once more, so that the next trials meet a healthy one", err);
	if (p.passed) {
		r->control = row;
		r->control_launch = launch_now(r);
	}
	return stop;
}

static bool may_restart(struct recheck *r, const struct row *row, struct error *err)
{
	struct step *step = r->step;

	if (row->shares[r->slot].trend.kind == TREND_STEADY || runner_out_of_budget(r->runner))
		return false;
	if (step->session->params->yes)
		step_allow_restarts(step, NULL, err);
	/* A server that fails everything must not cost a restart for each scenario. */
	return r->runner->managed && (!r->futile_launch || r->futile_launch != launch_now(r));
}

void recheck_init(struct recheck *r, struct step *step, struct summary *summary,
                  struct runner *runner, int slot)
{
	*r = (struct recheck){ step, summary, runner, slot, "the server" };
	if (summary->servers > 1)
		snprintf(r->name, sizeof(r->name), "server %d", slot);
}

void recheck_note(struct recheck *r, const struct trial *trial)
{
	bool failed = summary_counts_as_failure(r->summary, trial->finding.mode);

	if (summary_ends_early(r->summary, trial->finding.mode))
		return;
	streak_add(&r->failures, failed);
	if (!failed) {
		r->control = summary_row_of(r->summary, trial);
		r->control_launch = trial->launch;
		r->futile_launch = 0;
	}
}

bool recheck_is_needed(const struct recheck *r)
{
	return r->failures.length >=
	       (r->summary->settings->trials >= STREAK_SHORT ? 1 : STREAK_LONG);
}

enum stop recheck_row(struct recheck *r, const struct row *row, struct error *err)
{
	struct rundir *dir = &r->step->dir;
	int64_t in_a_row = r->failures.length;

	if (!recheck_is_needed(r))
		return STOP_DONE;
	r->failures.length = 0;
	trend_review(r->summary);

	const struct share *share = &row->shares[r->slot];
	int64_t from = share->trend.open_from;
	bool needs_control = share->failed == share->trials && in_a_row >= STREAK_SHORT &&
	                     share->trend.kind != TREND_INHERITED && !share->trend.is_usual &&
	                     r->control && r->control_launch == launch_now(r);

	if (!from || (!needs_control && share->trend.kind == TREND_STEADY))
		return STOP_DONE;

	/* Another server's recheck may move the list meanwhile, so this one is filled in apart. */
	struct recheck_record record = { xstrdup(row->name), xstrdup(row->config), from,
		                         .passed_after_restart = NOT_RESTARTED };
	size_t place = dir->manifest.recheck_count;

	*PUSH(dir->manifest.rechecks, dir->manifest.recheck_count) = record;

	enum stop stop = needs_control ? run_control(r, &record, err) : STOP_DONE;

	dir->manifest.rechecks[place] = record;
	trend_review(r->summary);
	if (stop == STOP_DONE && may_restart(r, row, err))
		stop = try_restart(r, row, &record, err);
	dir->manifest.rechecks[place] = record;
	trend_review(r->summary);
	return stop == STOP_DONE && rundir_save_manifest(dir, err) < 0 ? STOP_ERROR : stop;
}
