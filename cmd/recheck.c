#include "recheck.h"

/* Trials of one row, one at a time, up to the first that passes or the first that fails. */
struct probe {
	const struct summary *summary;
	struct trial_spec spec;
	bool wants_pass, is_playing;
	int64_t most, played, passed, failed;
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
	if (summary_counts_as_failure(p->summary, trial->finding.mode))
		p->failed++;
	else if (!summary_ends_early(p->summary, trial->finding.mode))
		p->passed++;
	return ++p->played < p->most && !(p->wants_pass ? p->passed : p->failed);
}

static enum stop active(struct recheck *r, const struct row *row, struct probe *p, cJSON *record,
                        struct error *err)
{
	struct runner *runner = &r->session->runner;
	struct rundir *dir = runner->dir;
	int64_t tokens_before = runner->tokens_used;
	struct strlist edits = { 0 };
	struct variant variant;

	json_strings(json_array(row->sweep, "edits"), &edits);
	variant_init(&variant, row->config, &edits);
	p->summary = r->summary;
	p->spec = (struct trial_spec){ plan_find(&r->session->plan, row->name),
		                       (int64_t)row->outcomes.len, row->sweep ? &variant : NULL };
	runner->dir = NULL;

	enum stop stop = runner_run(runner, (struct schedule){ next_spec, take_trial, p }, err);

	runner->dir = dir;
	runner->refused = NULL;
	json_set_integer(record, "tokens",
	                 json_integer(record, "tokens", 0) + runner->tokens_used - tokens_before);
	variant_release(&variant);
	strlist_release(&edits);
	return stop;
}

static int64_t launch_now(const struct recheck *r)
{
	return r->session->runner.managed ? r->session->runner.managed->launch : 0;
}

static enum stop play_control(struct recheck *r, cJSON *record, struct error *err)
{
	struct probe p = { .wants_pass = true, .most = STREAK_LONG };
	int64_t launch = launch_now(r);

	trial_notice(&r->session->runner.ctx,
	             "every trial failed; playing %s again to see whether the server has gone bad",
	             r->control->title);

	enum stop stop = active(r, r->control, &p, record, err);

	if (stop == STOP_DONE && launch_now(r) == launch) {
		json_set_string(record, "control", r->control->title);
		json_set_bool(record, "control_passed", p.passed);
	}
	return stop;
}

static enum stop restart(struct recheck *r, const char *why, struct error *err)
{
	struct runner *runner = &r->session->runner;

	trial_notice(&runner->ctx, "restarting the server %s", why);
	return runner_restart(runner, err);
}

static enum stop try_restart(struct recheck *r, const struct row *row, cJSON *record,
                             struct error *err)
{
	struct probe p = { .most = STREAK_SHORT };
	enum stop stop = restart(r, "to see whether that cures the failures", err);

	if (stop == STOP_DONE)
		stop = active(r, row, &p, record, err);
	if (p.passed || p.failed)
		json_set_integer(record, "passed_after_restart", p.passed);
	if (stop != STOP_DONE)
		return stop;
	if (!p.passed && row->trend.kind == TREND_FROM_FIRST)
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
	struct session *s = r->session;

	if (row->trend.kind == TREND_STEADY || runner_out_of_budget(&s->runner))
		return false;
	if (s->options->yes)
		session_allow_restarts(s, NULL, err);
	/* A server that fails everything must not cost a restart for each scenario. */
	return s->runner.managed && (!r->futile_launch || r->futile_launch != launch_now(r));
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

bool recheck_is_due(const struct recheck *r)
{
	return r->failures.length >=
	       (r->summary->settings.trials >= STREAK_SHORT ? 1 : STREAK_LONG);
}

enum stop recheck_row(struct recheck *r, const struct row *row, struct error *err)
{
	struct rundir *dir = &r->session->dir;
	int64_t in_a_row = r->failures.length;

	if (!recheck_is_due(r))
		return STOP_DONE;
	r->failures.length = 0;
	trend_review(r->summary);

	int64_t from = row->trend.open_from;
	bool needs_control = row->totals.failed == row->totals.trials && in_a_row >= STREAK_SHORT &&
	                     row->trend.kind != TREND_INHERITED && r->control &&
	                     r->control_launch == launch_now(r);

	if (!from || (!needs_control && row->trend.kind == TREND_STEADY))
		return STOP_DONE;

	cJSON *record = json_push_to(dir->manifest, "rechecks", json_new_object());

	json_set_string(record, "scenario", row->name);
	if (row->sweep)
		json_set_string(record, "config", row->config);
	json_set_integer(record, "from", from);

	enum stop stop = needs_control ? play_control(r, record, err) : STOP_DONE;

	trend_review(r->summary);
	if (stop == STOP_DONE && may_restart(r, row, err))
		stop = try_restart(r, row, record, err);
	trend_review(r->summary);
	return stop == STOP_DONE && rundir_save_manifest(dir, err) < 0 ? STOP_ERROR : stop;
}
