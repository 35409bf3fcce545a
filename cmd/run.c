/* qwendiag run: play each scenario a number of times, or until a gate decides. */
#include "base/units.h"
#include "commands.h"
#include "gate_options.h"
#include "preview.h"
#include "publish.h"
#include "recheck.h"
#include "session/progress.h"
#include "vary.h"

#define QUICK_SCENARIOS "smoke chess tool-loop"

struct run {
	struct session session;
	cJSON *gate; /* for the manifest; may be NULL */
	struct vary vary;
	struct summary summary;
	struct recheck recheck;
	struct progress *progress;
	double began_at; /* once the server was up */
	bool has_result;

	/* The rows being played: each task's, in one configuration. */
	size_t first_row, task;
	int64_t number;      /* the last launched of that task */
	struct streak early; /* of its trials that this process has played */
	struct variant *variant;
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
	return !run->session.plan.tasks[run->task].skipped && !streak_is_hopeless(run->early) &&
	       row_trials_left(&run->summary, current_row(run));
}

/* One task after another, so that repeats meet a warm prefix cache as an agent's do. */
static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct run *run = arg;
	struct plan *plan = &run->session.plan;

	for (;; begin_task(run, run->task + 1)) {
		const struct row *row = current_row(run);

		while (wants_more(run) && run->number < row_last_trial(&run->summary, row)) {
			*spec = (struct trial_spec){ &plan->tasks[run->task], ++run->number,
				                     run->variant };
			if (row_outcome(row, run->number) == MODE_COUNT)
				return true;
		}
		/* What is in flight may make a gate want more. */
		if (run->task + 1 == plan->count || recheck_is_due(&run->recheck) ||
		    (run->summary.gated && wants_more(run)))
			return false;
	}
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct run *run = arg;

	summary_add(&run->summary, trial);
	recheck_note(&run->recheck, trial);
	if (summary_row_of(&run->summary, trial) == current_row(run))
		streak_add(&run->early, summary_ends_early(&run->summary, trial->finding.mode));
	progress_step(run->progress);
	return summary_trials_left(&run->summary) > 0;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct run *run = arg;
	const struct runner *runner = &run->session.runner;
	const struct totals *totals = &run->summary.totals;
	int64_t left = summary_trials_left(&run->summary);
	double elapsed = clock_seconds() - run->began_at;

	if (run->session.target.simulated)
		buf_adds(line, "simulation · ");
	if (runner->active_count)
		buf_addf(line, "%s%s%s · ", runner->active[0]->trial.task, run->variant ? " " : "",
		         runner->active[0]->trial.config);
	buf_addf(line, "%s/%s trials · %s failed · %s output tokens",
	         format_count(totals->trials).s, format_count(totals->trials + left).s,
	         format_count(totals->failed).s,
	         format_count(totals->output_tokens + runner_tokens_in_flight(runner)).s);
	if (totals->ended_early)
		buf_addf(line, " · %s ended early", format_count(totals->ended_early).s);
	if (runner->trials_played && left)
		buf_addf(line, " · %s %s left", run->summary.gated ? "at most" : "about",
		         format_seconds(elapsed / (double)runner->trials_played * (double)left).s);
	else
		buf_addf(line, " · %s", format_seconds(elapsed).s);
}

static bool has_trials_left(const struct run *run)
{
	for (size_t i = 0; i < run->session.plan.count; i++)
		if (row_trials_left(&run->summary, &run->summary.rows[run->first_row + i]))
			return summary_trials_left(&run->summary) > 0;
	return false;
}

static enum stop play_rows(struct run *run, struct error *err)
{
	struct schedule schedule = { next_spec, take_trial, run };
	enum stop stop = STOP_DONE;

	for (begin_task(run, 0);
	     stop == STOP_DONE && run->task < run->session.plan.count && has_trials_left(run);
	     begin_task(run, run->task + 1)) {
		stop = runner_run(&run->session.runner, schedule, err);
		if (stop == STOP_DONE)
			stop = recheck_row(&run->recheck, current_row(run), err);
	}
	return stop;
}

static enum stop play_sweep(struct run *run, cJSON *configs, struct error *err)
{
	enum stop stop = STOP_DONE;

	for (cJSON *config = configs->child; config && stop == STOP_DONE; config = config->next) {
		if (has_trials_left(run)) {
			stop = vary_enter(&run->vary, config, err);
			run->variant = &run->vary.variant;
			if (stop == STOP_DONE && has_trials_left(run))
				stop = vary_absorb(&run->vary, config, play_rows(run, err), err);
		}
		run->first_row += run->session.plan.count;
	}

	const char *why = json_string(configs->child, "skipped");

	if (stop != STOP_DONE || run->summary.totals.trials || run->summary.totals.ended_early ||
	    !why)
		return stop;
	error_setup(err, "no setting could be tested; with %s: %s",
	            json_string_or(configs->child, "name", ""), why);
	return STOP_ERROR;
}

static int report(const struct session *s, struct error *err)
{
	static const int statuses[] = {
		[VERDICT_PASS] = EXIT_OK,
		[VERDICT_FAIL] = EXIT_FAILURES,
		[VERDICT_INCONCLUSIVE] = EXIT_INCONCLUSIVE,
		[VERDICT_ERROR] = EXIT_UNTESTABLE,
	};
	struct run_set run_set;
	int status = run_set_of_live_run(&run_set, &s->dir, s->options->program, err);

	if (status == 0) {
		publish_job_summary(&run_set);
		status = publish(&run_set, s->options, err) < 0
		                 ? -1
		                 : statuses[summary_verdict(&run_set.runs->summary)];
	}
	run_set_release(&run_set);
	return status;
}

static int open_dir(struct run *run, struct error *err)
{
	struct session *s = &run->session;
	cJSON *own = json_new_object();

	if (run->gate)
		json_set(own, "gate", json_copy(run->gate));
	if (json_first(run->vary.configs))
		json_set(own, "configs", json_copy(run->vary.configs));

	int rc = session_open_dir(s, own, err);

	cJSON_Delete(own);
	return rc < 0 ? -1 : summary_load(&run->summary, &s->dir, err);
}

static int play_all(struct run *run, struct error *err)
{
	struct session *s = &run->session;

	if (vary_allow_restarts(&run->vary, err) < 0 || open_dir(run, err) < 0)
		return -1;

	cJSON *configs = json_array(s->dir.manifest, "configs");

	run->recheck = (struct recheck){ s, &run->summary };
	run->began_at = clock_seconds();
	run->progress = progress_new(s->target.loop, s->options->quiet, describe_progress, run);
	s->runner.ctx.notice = progress_note;
	s->runner.ctx.notice_arg = run->progress;

	enum stop stop = configs                ? play_sweep(run, configs, err)
	                 : has_trials_left(run) ? play_rows(run, err)
	                                        : STOP_DONE;

	progress_free(run->progress);
	run->has_result = session_record_stop(s, stop, err) == 0;
	return run->has_result ? report(s, err) : -1;
}

static int prepare(struct run *run, struct error *err)
{
	struct session *s = &run->session;

	if (publish_check(s->options, err) < 0 || vary_read(&run->vary, s, err) < 0 ||
	    session_load(s, QUICK_SCENARIOS, err) < 0 ||
	    gate_options_read(&run->gate, s, err) < 0 || session_connect(s, err) < 0)
		return -1;
	return vary_plan(&run->vary, err);
}

int cmd_run(const struct options *o, struct error *err)
{
	struct run run = { .session = { o, "run" } };
	int status = prepare(&run, err);

	if (status == 0 && o->dry_run)
		preview_requests(&run.session, run.vary.configs);
	else if (status == 0)
		status = play_all(&run, err);
	if (status < 0 && err->kind != ERROR_INPUT && !run.has_result && !o->dry_run)
		publish_untested(o, err->message);
	summary_release(&run.summary);
	vary_release(&run.vary);
	cJSON_Delete(run.gate);
	return session_end(&run.session, status);
}
