/* What a bisect says while it runs. */
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "bisect/state.h"

enum { TRIALS_FOR_ESTIMATE = 5 };

static void announce_findings(struct bisect *b)
{
	struct search_status status;

	bisect_status(b, &status);
	if (status.stays_bad && !b->told_stays_bad)
		progress_note(
			b->runner->ctx.progress,
			"once it fails, the server goes on failing, as with a poisoned cache%s",
			b->runner->managed ? "; from now on it is restarted after each failure"
					   : "");
	if (status.stays_bad && b->manifest->stuck_launch < 0)
		b->manifest->stuck_launch = b->read_launch;
	b->told_stays_bad = status.stays_bad;
	for (const struct fix *fix = status.fixes; fix < status.fixes + status.fix_count; fix++) {
		struct combination *combination = bisect_combination(b, fix->flags);

		if (combination->is_announced || bisect_doubt_proof(b, fix))
			continue;
		combination->is_announced = b->has_announced = true;

		char *change = edits_describe(&combination->config.edits);

		progress_note(b->runner->ctx.progress,
		              "proved a fix: %s (%lld/%lld failed before, %lld/%lld after): %s",
		              combination->words, (long long)fix->before.failed,
		              (long long)fix->before.trials, (long long)fix->after.failed,
		              (long long)fix->after.trials, change);
		free(change);
		bisect_save_result(b);
	}
}

static void announce_quick_pass(struct bisect *b)
{
	struct progress *progress = b->runner->ctx.progress;
	int64_t streams = b->step->settings.concurrency;
	struct quick_status quick;

	quick_pass_status(b, &quick);
	if (quick.streams < streams && !b->told_one_stream)
		progress_note(
			progress,
			"the failure did not show with %lld trials at once, which can hide it, "
			"so they are now played one at a time",
			(long long)streams);
	b->told_one_stream = quick.streams < streams;
	if (!b->search || !b->wanted || quick.is_proved || !quick.failed || b->told_none_alone)
		return;
	b->told_none_alone = true;

	progress_note(progress,
	              "no single change has stopped the failures, since a trial still failed "
	              "with each; a longer search now looks for changes that help in part or "
	              "together");
}

static double seconds_spent(const struct bisect *b)
{
	return b->step->earlier_seconds + clock_seconds() - b->step->runner.started_at;
}

/* To the first fix, at these costs. */
static double cost_left(const struct bisect *b, struct search_costs costs)
{
	if (!b->search)
		return quick_seconds_left(b->pass.machine, costs);

	struct tally now = bisect_count(b, 0, NULL).tally;
	/* The rate is pulled toward a third, since it rests on only a few trials. */
	double rate = ((double)now.failed + 0.5) / ((double)now.trials + 1.5);

	return search_typical_seconds(b->count, b->launch_flags, rate, costs);
}

static bool can_estimate(const struct bisect *b)
{
	return b->wanted && b->read_trials >= TRIALS_FOR_ESTIMATE &&
	       !b->step->session->target.simulated;
}

static void announce_estimate(struct bisect *b)
{
	const struct runner *runner = &b->step->runner;

	if (b->estimated || b->has_announced || !can_estimate(b))
		return;
	b->estimated = true;

	struct search_costs costs = bisect_costs(b);
	double seconds = cost_left(b, costs);
	double tokens = (double)runner->tokens_used / (double)MAX(runner->trials_run, 1) *
	                cost_left(b, (struct search_costs){ 1, 0 });
	char *restarts = xasprintf(" and %s a restart", format_seconds(costs.restart_seconds).s);

	progress_note(runner->ctx.progress,
	              "estimate: at %s a trial%s, the first fix should take about %s more, if one "
	              "change is enough; %s spent so far",
	              format_seconds(costs.trial_seconds).s, b->launch_flags ? restarts : "",
	              format_seconds(seconds).s, format_seconds(seconds_spent(b)).s);
	if ((runner->budget.seconds && clock_seconds() + seconds > runner_deadline(runner)) ||
	    (runner->budget.tokens &&
	     (double)runner->tokens_used + tokens > (double)runner->budget.tokens))
		progress_note(runner->ctx.progress,
		              "warning: the budget will probably not settle this; raise --budget, "
		              "name fewer flags, or carry on later with --resume");
	free(restarts);

	char *advice = step_streams_advice(b->step, seconds);

	if (advice)
		progress_note(runner->ctx.progress, "%s", advice);
	free(advice);
}

void bisect_announce(struct bisect *b)
{
	announce_findings(b);
	announce_quick_pass(b);
	announce_estimate(b);
}

static void describe_suspects(const struct bisect *b, const struct search_status *status,
                              struct buf *line)
{
	enum { SHOWN = 3 };
	flag_set left = FLAG_BIT(b->count) - 1;

	for (int shown = 0; shown < SHOWN; shown++) {
		int top = -1;

		for (int i = 0; i < b->count; i++)
			if (left & FLAG_BIT(i) &&
			    status->suspicion[i] > (top < 0 ? 0.05 : status->suspicion[top]))
				top = i;
		if (top < 0)
			return;
		left &= ~FLAG_BIT(top);
		buf_addf(line, "%s%s %.0f%%", shown ? ", " : " · suspects: ", b->tested[top]->name,
		         100 * status->suspicion[top]);
	}
}

static void describe_quick_pass(const struct bisect *b, struct buf *line)
{
	const char *label = b->wanted->words;
	struct quick_status quick;

	quick_pass_status(b, &quick);
	if (can_estimate(b) && quick.bank.failed)
		buf_addf(line, ", about %s to a fix",
		         format_seconds(cost_left(b, bisect_costs(b))).s);
	if (bisect_needs_restart(b))
		buf_addf(line, " · restarting the server%s%s", b->wanted->flags ? ", to " : "",
		         b->wanted->flags ? label : "");
	else if (b->wanted->flags)
		buf_addf(line, " · %s: %lld of %lld trials passed", label, (long long)quick.clean,
		         (long long)quick.needed);
	else
		buf_addf(line, " · your own setup: %lld of %d failures seen",
		         (long long)quick.bank.failed, BANK_FAILURES);
}

static void describe_search(const struct bisect *b, struct buf *line)
{
	struct tally tally = bisect_count(b, b->wanted->flags, NULL).tally;
	struct search_status status;

	bisect_status(b, &status);

	char *fix = bisect_label(b, status.confirming);

	buf_addf(line, " · %s%s (%lld/%lld failed)",
	         bisect_needs_restart(b) ? "restarting, to " : "", b->wanted->words,
	         (long long)tally.failed, (long long)tally.trials);
	if (status.phase == SEARCH_CONFIRMING)
		buf_addf(line, " to confirm %s", fix);
	if (status.phase != SEARCH_REPRODUCING)
		describe_suspects(b, &status, line);
	free(fix);
}

void bisect_describe(void *bisect, struct buf *line)
{
	const struct bisect *b = bisect;
	int64_t trials = (int64_t)b->log.recorded;

	buf_addf(line, "%s spent", format_seconds(seconds_spent(b)).s);
	if (b->wanted && !b->search) {
		describe_quick_pass(b, line);
		return;
	}
	buf_addf(line, " · %s trial%s", format_count(trials).s, plural(trials));
	if (b->wanted)
		describe_search(b, line);
	else if (b->surveyors)
		dispatch_describe(b->surveyors, line);
	else if (b->race && !b->search)
		race_pass_describe(b, line);
	else if (!b->search && b->runner->active_count)
		buf_addf(line, " · looking for failures in %s", b->runner->active[0]->trial.task);
}
