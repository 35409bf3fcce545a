/* A run's gate: its rules, from the manifest; and its verdicts, in words and as JSON. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "run/share.h"

void gating_begin(struct summary *s)
{
	const struct gate_record *gate = s->dir->manifest.gate;
	int tests = 0;

	for (struct row *row = s->rows; row < s->rows + s->count; row++) {
		const struct task_record *task = row->task;
		const struct baseline_scenario *old =
			baseline_find(gate->baseline, task->fingerprint, task->size);
		struct gate_rule *rule = &row->gate.rule;

		row->baseline =
			old ? baseline_evidence(gate->baseline, old, s->settings->fail_on, NULL)
			    : NULL;
		rule->limit =
			fmin(isnan(task->max_fail_rate) ? gate->max_fail_rate : task->max_fail_rate,
		             0.999);
		rule->margin = row->baseline ? fmin(fmax(gate->margin, 0.001), 0.999) : 0;
		rule->pairs = row->baseline ? (int64_t)strlen(row->baseline) : 0;
		rule->cap = row->baseline && !rule->pairs ? 0 : s->settings->trials;
		rule->concurrency = s->settings->concurrency * s->servers;
		tests += row_skipped(row) ? 0 : (rule->limit > 0) + (rule->margin > 0);
	}
	for (size_t i = 0; i < s->count; i++)
		s->rows[i].gate.rule.tests = MAX(tests, 1);
}

static enum outcome outcome_of(const struct summary *s, enum mode mode)
{
	if (summary_counts_as_failure(s, mode))
		return OUTCOME_FAILED;
	if (summary_ends_early(s, mode))
		return OUTCOME_ENDED_EARLY;
	if (mode == MODE_WRONG_ANSWER)
		return OUTCOME_WRONG_ANSWER;
	return mode == MODE_OK ? OUTCOME_RIGHT : OUTCOME_NO_ANSWER;
}

/* Any server's last failure may have been the first of one that has gone bad. */
static bool has_each_passed(const struct summary *s, const struct row *row)
{
	for (const struct share *share = row->shares; share < row->shares + s->servers; share++)
		if (share->failing.length && share->last_pass <= row->proved_at - s->servers)
			return false;
	return true;
}

/*
 * Amends the verdict on a trial from one of several servers. Their rates may differ, so the
 * evidence is about their mean only at the end of a round.
 */
static void judge_as_fleet(const struct summary *s, struct row *row, const struct gate *before,
                           enum outcome now)
{
	struct gate *g = &row->gate;
	int64_t number = g->early.trials;
	struct share *share = &row->shares[share_slot(s, number)];

	if (now != OUTCOME_ENDED_EARLY)
		streak_add(&share->failing, now == OUTCOME_FAILED);
	if (now != OUTCOME_ENDED_EARLY && now != OUTCOME_FAILED)
		share->last_pass = number;
	if (number < MIN(share_round_end(s, number), gate_last_trial(before))) {
		g->verdict = GATE_OPEN;
		g->awaited_pass = 0;
		g->below_limit = before->below_limit;
		g->within_margin = before->within_margin;
		g->better = before->better;
	}
	if (g->verdict == GATE_PASS && !row->proved_at)
		row->proved_at = number;
	if (g->verdict == GATE_PASS && !has_each_passed(s, row))
		g->verdict = GATE_OPEN;
	if (g->verdict == GATE_OPEN && streak_is_lasting(share->failing))
		g->verdict = GATE_STAYED_BAD;
}

void gating_advance(const struct summary *s, struct row *row)
{
	struct gate *g = &row->gate;

	while (gate_wants_more(g) && row_outcome(row, g->early.trials + 1) != MODE_COUNT) {
		struct gate before = *g;
		enum outcome now = outcome_of(s, row_outcome(row, g->early.trials + 1));
		enum mode old = row->baseline ? baseline_mode(s->dir->manifest.gate->baseline,
		                                              row->baseline[g->trials])
		                              : MODE_OK;

		gate_add(g, now, outcome_of(s, old));
		if (s->servers > 1 && before.verdict == GATE_OPEN)
			judge_as_fleet(s, row, &before, now);
	}
}

static int64_t baseline_failures(const struct gate *g)
{
	return g->failed - g->failures.only_new + g->failures.only_old;
}

static void add_baseline(const struct gate *g, struct buf *text)
{
	buf_addf(text, " (the baseline: %lld/%lld failed; margin %s)",
	         (long long)baseline_failures(g), (long long)g->trials,
	         format_percent(g->rule.margin).s);
}

static void explain_pass(const struct gate *g, struct buf *text)
{
	if (g->rule.limit == 0)
		buf_addf(text,
		         "no failure in %lld trials, which is a smoke test and proves no rate of 0",
		         (long long)g->trials);
	else if (g->rule.limit > 0)
		buf_addf(text, "the failure rate is below %s", format_percent(g->rule.limit).s);
	if (!g->rule.margin)
		return;
	buf_separate(text, ", and ");
	buf_adds(text, g->better ? "it is provably better than the baseline"
	                         : "any rise over the baseline is within the margin");
	add_baseline(g, text);
}

static void explain_open(const struct summary *s, const struct row *row, struct buf *text)
{
	const struct gate *g = &row->gate;
	int64_t more = gate_trials_needed(g);

	if (row_skipped(row))
		buf_addf(text, "it was skipped: %s", row_skipped(row));
	else if (summary_verdict(s) == VERDICT_FAIL)
		buf_adds(text, "the run stopped before this scenario was decided");
	else if (!more)
		buf_addf(text,
		         "the rate so far is so near the %s that, if it holds, no number of trials "
		         "would decide",
		         g->below_limit ? "margin" : "limit");
	else
		buf_addf(text, "at this rate about %s more trial%s would decide",
		         format_count(more).s, plural(more));
	if (!row_skipped(row) && more && row->baseline &&
	    g->trials + more > (int64_t)strlen(row->baseline))
		buf_addf(text, ", which takes a baseline longer than this one's %zu",
		         strlen(row->baseline));
	if (row->baseline && g->trials)
		add_baseline(g, text);
}

/* Why the trials give no rate to judge; NULL if they do, or if none is needed. */
static const char *explain_no_rate(const struct summary *s, const struct row *row)
{
	enum verdict verdict = row_verdict(s, row);

	if (row->trend.kind == TREND_INHERITED)
		return "the server had gone bad, so this scenario could not be judged";
	if (verdict == VERDICT_ERROR)
		return "too many trials ended before a counted failure could show";
	if (verdict == VERDICT_INCONCLUSIVE && row_may_be_copies(row) && row->totals.trials)
		return "trials that may be copies of one cannot prove a rate";
	if (verdict == VERDICT_PASS || row->gate.verdict == GATE_MORE_WRONG)
		return NULL;
	if (verdict == VERDICT_INCONCLUSIVE && row->proved_at)
		return "one of the servers has not passed a trial since it last failed";
	if (s->servers > 1 && row->trend.kind != TREND_STEADY &&
	    row->totals.failed < row->totals.trials)
		return "one of the servers kept failing";
	if (row->trend.kind == TREND_FROM_FIRST && row->trend.passed_after_restart > 0)
		return "every trial failed until the server was restarted";
	if (row->trend.kind == TREND_WENT_BAD)
		return "the server was working, and then kept failing";
	if (verdict == VERDICT_FAIL && row_may_be_copies(row))
		return "the requests fail as they are sent, though copies of one trial give no "
		       "rate";
	if (verdict == VERDICT_FAIL && row->trend.kind == TREND_FROM_FIRST)
		return row->trend.passed_after_restart == NOT_RESTARTED
		               ? "every trial failed, from the first"
		               : "every trial failed, on two launches of the server";
	return NULL;
}

char *gating_explain(const struct summary *s, const struct row *row)
{
	const struct gate *g = &row->gate;
	const char *no_rate = explain_no_rate(s, row);
	struct buf text = { 0 };

	if (no_rate)
		return xstrdup(no_rate);
	switch (g->verdict) {
	case GATE_PASS:
		explain_pass(g, &text);
		break;
	case GATE_OVER_LIMIT:
		buf_addf(&text, "the failure rate is above %s", format_percent(g->rule.limit).s);
		break;
	case GATE_WORSE:
		buf_addf(&text, "it fails more often than the baseline (which failed %lld/%lld)",
		         (long long)baseline_failures(g), (long long)g->trials);
		break;
	case GATE_MORE_WRONG:
		buf_addf(&text,
		         "wrong-answer has risen: in %lld pairs of trials only this run was wrong, "
		         "and in %lld only the baseline",
		         (long long)g->wrong_answers.only_new,
		         (long long)g->wrong_answers.only_old);
		break;
	case GATE_STAYED_BAD:
		buf_adds(&text, "it failed too many trials in a row for chance");
		break;
	case GATE_OPEN:
		explain_open(s, row, &text);
		break;
	}
	return buf_detach(&text);
}

cJSON *gating_json(const struct summary *s, const struct row *row)
{
	const struct gate *g = &row->gate;
	struct interval bounds = row_bounds(s, row);
	int64_t more = g->verdict == GATE_OPEN && !row_skipped(row) && row_has_rate(row)
	                       ? gate_trials_needed(g)
	                       : 0;
	char *reason = gating_explain(s, row);
	cJSON *json = json_new_object();

	json_set_string(json, "verdict", verdict_name(row_verdict(s, row)));
	json_set_string(json, "reason", reason);
	json_set_number(json, "max_fail_rate", g->rule.limit >= 0 ? g->rule.limit : NAN);
	json_set_number(json, "margin", g->rule.margin ? g->rule.margin : NAN);
	json_set_number(json, "baseline_failed",
	                g->rule.margin ? (double)baseline_failures(g) : NAN);
	json_set_bool(json, "better", g->better && row_has_rate(row));
	json_set(json, "bounds", json_new_pair(bounds.low, bounds.high));
	json_set_number(json, "more_trials", more ? (double)more : NAN);
	free(reason);
	return json;
}
