/* qwendiag run: play each scenario a number of times, and count the outcomes. */
#include "base/units.h"
#include "commands.h"
#include "preview.h"
#include "report/progress.h"
#include "report/run_report.h"
#include "session.h"

#define QUICK_SCENARIOS "smoke chess tool-loop"

struct run {
	struct session session;
	struct summary summary;
	struct progress *progress;
	size_t task;     /* the one being launched */
	int64_t number;  /* the last launched of it */
	double began_at; /* once the server was up */
};

/* One task after another, so that repeats meet a warm prefix cache as an agent's do. */
static bool next_order(void *arg, struct order *order)
{
	struct run *run = arg;
	struct plan *plan = &run->session.plan;

	for (; run->task < plan->count; run->task++, run->number = 0) {
		while (!plan->tasks[run->task].skipped &&
		       run->number < run->session.settings.trials) {
			*order = (struct order){ &plan->tasks[run->task], ++run->number };
			if (row_outcome(&run->summary.rows[run->task], run->number) == MODE_COUNT)
				return true;
		}
	}
	return false;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct run *run = arg;

	summary_add(&run->summary, trial);
	progress_step(run->progress);
	return true;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct run *run = arg;
	const struct lab *lab = &run->session.lab;
	const struct totals *totals = &run->summary.totals;
	int64_t left = summary_trials_left(&run->summary);
	double elapsed = clock_seconds() - run->began_at;

	if (run->session.target.simulated)
		buf_adds(line, "simulation · ");
	if (lab->play_count)
		buf_addf(line, "%s · ", lab->plays[0]->order.task->name);
	buf_addf(line, "%s/%s trials · %s failed · %s output tokens",
	         format_count(totals->trials).s, format_count(totals->trials + left).s,
	         format_count(totals->failed).s,
	         format_count(totals->output_tokens + lab_tokens_in_flight(lab)).s);
	if (lab->trials_played && left)
		buf_addf(line, " · about %s left",
		         format_seconds(elapsed / (double)lab->trials_played * (double)left).s);
	else
		buf_addf(line, " · %s", format_seconds(elapsed).s);
}

static int print_result(const struct run *run)
{
	static const int statuses[] = {
		[VERDICT_PASS] = EXIT_OK,
		[VERDICT_FAIL] = EXIT_FAILURES,
		[VERDICT_INCONCLUSIVE] = EXIT_INCONCLUSIVE,
		[VERDICT_ERROR] = EXIT_UNTESTABLE,
	};
	const struct options *o = run->session.options;
	struct advice advice = advise(&run->summary, o->program);
	struct page page = page_for(stdout);

	if (o->json) {
		print_json(stdout, report_run_json(&run->summary, &advice));
	} else {
		report_run_text(&page, &run->summary, &advice);
		page_flush(&page);
	}
	advice_release(&advice);
	return statuses[summary_verdict(&run->summary)];
}

static int play_all(struct run *run, struct error *err)
{
	struct session *s = &run->session;

	if (session_open_dir(s, err) < 0 || summary_load(&run->summary, &s->dir, err) < 0)
		return -1;
	run->began_at = clock_seconds();
	run->progress = progress_new(s->target.loop, s->options->quiet, describe_progress, run);
	s->lab.stage.notice = progress_note;
	s->lab.stage.notice_arg = run->progress;

	enum stop stop = lab_run(&s->lab, (struct schedule){ next_order, take_trial, run }, err);

	progress_free(run->progress);
	return session_record_stop(s, stop, err) < 0 ? -1 : print_result(run);
}

int cmd_run(const struct options *o, struct error *err)
{
	struct run run = { .session = { o, "run" } };
	struct session *s = &run.session;
	int status = session_load(s, QUICK_SCENARIOS, err) < 0 ? -1 : session_connect(s, err);

	if (status == 0 && o->dry_run)
		preview_requests(s);
	else if (status == 0)
		status = play_all(&run, err);
	summary_release(&run.summary);
	return session_end(s, status);
}
