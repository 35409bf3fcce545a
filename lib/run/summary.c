#include "run/summary.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "run/share.h"

enum { MOST_ROWS = 10000 };

static void count_reason(struct finish_reasons *reasons, const char *name)
{
	struct finish_reason *reason = reasons->items, *end = reason + reasons->count;

	while (reason < end && !text_equal(reason->name, name))
		reason++;
	if (reason == end && reasons->count >= MOST_FINISH_REASONS && !text_equal(name, "other")) {
		count_reason(reasons, "other");
		return;
	}
	if (reason == end)
		snprintf(reasons->items[reasons->count++].name, sizeof(reason->name), "%s", name);
	reason->count++;
}

static void widen(struct range *range, int64_t value, bool first)
{
	range->low = first ? value : MIN(range->low, value);
	range->high = first ? value : MAX(range->high, value);
}

static void add_to_group(struct group *group, const struct trial *trial)
{
	bool first = !group->count++;

	count_reason(&group->finish_reasons, trial->finish_reason);
	widen(&group->turn, trial->turn, first);
	widen(&group->step, trial->step, first);
	widen(&group->prompt_tokens, trial->prompt_tokens, first);
	widen(&group->output_tokens, trial->output_tokens, first);
	if (first || trial->number < group->example.number)
		group->example = *trial;
}

static void add_to_totals(const struct summary *s, struct totals *totals, const struct trial *trial)
{
	bool failed = summary_counts_as_failure(s, trial->finding.mode);
	int bin = 0;

	while (bin + 1 < DEPTH_RANGES && trial->prompt_tokens >= (int64_t)SHALLOWEST_BIN << bin)
		bin++;
	if (summary_ends_early(s, trial->finding.mode)) {
		totals->ended_early++;
	} else {
		totals->trials++;
		totals->failed += failed;
		totals->trials_at[bin]++;
		totals->failed_at[bin] += failed;
		totals->failed_after_rescue += summary_counts_as_failure(s, trial->delivered);
	}
	totals->modes[trial->finding.mode]++;
	totals->nudges += trial->nudges;
	totals->recovered_calls += trial->recovered;
	totals->recovered_replies += trial->recovered > 0;
	totals->delivered[trial->delivered]++;
	count_reason(&totals->finish_reasons, trial->finish_reason);
	totals->prompt_tokens += trial->total_prompt_tokens;
	totals->output_tokens += trial->total_output_tokens;
	totals->seconds += trial->seconds;
}

static void add_to_share(const struct summary *s, struct share *share, const struct trial *trial)
{
	share->last = MAX(share->last, trial->number);
	share->trials += !summary_ends_early(s, trial->finding.mode);
	share->failed += summary_counts_as_failure(s, trial->finding.mode);
}

enum mode row_outcome(const struct row *row, int64_t number)
{
	return number >= 1 && (size_t)number <= row->outcomes.len
	               ? (enum mode)row->outcomes.data[number - 1]
	               : MODE_COUNT;
}

static struct row *add_row(struct summary *s, const struct task_record *task, const char *config)
{
	struct row *row = PUSH(s->rows, s->count);

	*row = (struct row){ task, NULL, task->name, xstrdup(config),
		             xasprintf("%s%s%s", task->name, *config ? " " : "", config) };
	row->shares = xcalloc((size_t)s->servers, sizeof(*row->shares));
	return row;
}

static struct row *find_row(const struct summary *s, const struct trial *trial)
{
	for (size_t i = 0; i < s->count; i++)
		if (text_equal(s->rows[i].name, trial->task) &&
		    text_equal(s->rows[i].config, trial->config))
			return &s->rows[i];
	return NULL;
}

const struct row *summary_row_of(const struct summary *s, const struct trial *trial)
{
	const struct row *row = find_row(s, trial);

	return row && row_outcome(row, trial->number) != MODE_COUNT ? row : NULL;
}

void summary_add(struct summary *s, const struct trial *trial)
{
	enum mode mode = trial->finding.mode;
	struct row *row = find_row(s, trial);

	/* A bisect's configurations are not known beforehand. */
	for (size_t i = 0; !row && s->count < MOST_ROWS && i < s->dir->manifest.task_count; i++)
		if (text_equal(s->dir->manifest.tasks[i].name, trial->task))
			row = add_row(s, &s->dir->manifest.tasks[i], trial->config);
	if (!row || trial->number < 1 || row_outcome(row, trial->number) != MODE_COUNT)
		return;
	while (row->outcomes.len < (size_t)trial->number) {
		buf_addc(&row->outcomes, MODE_COUNT);
		buf_addc(&row->launches, 0);
	}
	row->launches.data[trial->number - 1] = (char)trial->launch;
	row->outcomes.data[trial->number - 1] = (char)mode;
	if (!row->groups[mode])
		row->groups[mode] = xcalloc(1, sizeof(struct group));
	add_to_group(row->groups[mode], trial);
	add_to_share(s, &row->shares[share_slot(s, trial->number)], trial);
	add_to_totals(s, &row->totals, trial);
	add_to_totals(s, &s->totals, trial);
	if (s->gated)
		gating_advance(s, row);
}

static void summary_init(struct summary *s, const struct rundir *dir)
{
	const struct manifest *run = &dir->manifest;

	*s = (struct summary){ dir, &run->settings, modes_ending_early(run->settings.fail_on),
		               .gated = run->gate != NULL };
	s->servers = manifest_is_of(run, "run") ? settings_servers(&run->settings) : 1;
	for (size_t k = 0; k < run->sweep_count && s->count < MOST_ROWS; k++)
		for (size_t i = 0; i < run->task_count; i++)
			add_row(s, &run->tasks[i], run->sweep[k].name)->sweep = &run->sweep[k];
	if (!run->sweep_count && manifest_is_of(run, "run"))
		for (size_t i = 0; i < run->task_count; i++)
			add_row(s, &run->tasks[i], "");
	if (s->gated)
		gating_begin(s);
}

static void add_stored(void *summary, const struct trial *trial)
{
	summary_add(summary, trial);
}

int summary_load(struct summary *s, const struct rundir *dir, struct error *err)
{
	summary_init(s, dir);

	int rc = rundir_each_trial(dir, add_stored, s, err);

	trend_review(s);
	return rc;
}

struct recount {
	struct summary *final;
	const struct summary *all;
};

static void add_if_gated(void *arg, const struct trial *trial)
{
	struct recount *r = arg;
	const struct row *row = find_row(r->all, trial);

	if (row && trial->number <= row->gate.early.trials)
		summary_add(r->final, trial);
	else
		r->final->surplus_tokens += trial->total_prompt_tokens + trial->total_output_tokens;
}

int summary_load_final(struct summary *s, const struct rundir *dir, struct error *err)
{
	struct summary all;
	int rc = summary_load(&all, dir, err);

	*s = all;
	if (rc < 0 || !all.gated)
		return rc;
	summary_init(s, dir);
	rc = rundir_each_trial(dir, add_if_gated, &(struct recount){ s, &all }, err);
	trend_review(s);
	summary_release(&all);
	return rc;
}

void summary_release(struct summary *s)
{
	for (size_t i = 0; i < s->count; i++) {
		struct row *row = &s->rows[i];

		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			free(row->groups[mode]);
		buf_release(&row->outcomes);
		buf_release(&row->launches);
		free(row->shares);
		free(row->baseline);
		free(row->config);
		free(row->title);
	}

	free(s->rows);
	*s = (struct summary){ 0 };
}

const char *row_skipped(const struct row *row)
{
	return text_or(row->task->skipped, row->sweep ? row->sweep->skipped : NULL);
}

bool row_may_be_copies(const struct row *row)
{
	return row->task->may_be_copies || (row->sweep && row->sweep->may_be_copies);
}

bool row_is_untestable(const struct row *row)
{
	return row->totals.ended_early > row->totals.trials ||
	       streak_is_untestable(row->trend.early);
}

bool row_has_rate(const struct row *row)
{
	return row->trend.kind == TREND_STEADY && !row_may_be_copies(row) && !row->stays_bad &&
	       !row_is_untestable(row);
}

struct interval row_bounds(const struct summary *s, const struct row *row)
{
	if (!row_has_rate(row))
		return (struct interval){ 0, 1 };
	return s->gated ? anytime_bounds(row->gate.failed, row->gate.trials)
	                : wilson_interval(row->totals.failed, row->totals.trials);
}

double summary_seconds(const struct summary *s)
{
	return isnan(s->dir->manifest.seconds) ? s->totals.seconds : s->dir->manifest.seconds;
}

bool summary_is_of_traffic(const struct summary *s)
{
	return manifest_is_of(&s->dir->manifest, "watch");
}

bool summary_counts_as_failure(const struct summary *s, enum mode mode)
{
	return s->settings->fail_on & MODE_BIT(mode);
}

bool summary_ends_early(const struct summary *s, enum mode mode)
{
	return s->early & MODE_BIT(mode);
}

enum mode summary_commonest(const struct summary *s, const struct totals *totals)
{
	return mode_commonest(totals->modes, s->settings->fail_on);
}

int64_t row_last_trial(const struct summary *s, const struct row *row)
{
	return s->gated ? gate_last_trial(&row->gate) : s->settings->trials;
}

int64_t row_trials_left(const struct summary *s, const struct row *row)
{
	int64_t ended =
		s->gated ? row->gate.early.trials : row->totals.trials + row->totals.ended_early;

	return row_skipped(row) ? 0 : MAX(row_last_trial(s, row) - ended, 0);
}

/* Copies prove no rate, but a limit of 0 asks for none, and their failures are real. */
static bool is_decided(const struct row *row)
{
	const struct gate *g = &row->gate;

	if (g->verdict == GATE_OPEN || !row_may_be_copies(row))
		return g->verdict != GATE_OPEN;
	return g->verdict == GATE_PASS ? g->rule.limit == 0 && !g->rule.margin
	                               : g->verdict != GATE_MORE_WRONG;
}

int64_t summary_trials_left(const struct summary *s)
{
	int64_t left = 0;

	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		/* One scenario that fails the gate decides the run. */
		if (gate_has_failed(&row->gate) && is_decided(row))
			return row_trials_left(s, row);
		left += row_trials_left(s, row);
	}
	return left;
}

enum verdict row_verdict(const struct summary *s, const struct row *row)
{
	if (row->trend.kind == TREND_INHERITED)
		return VERDICT_INCONCLUSIVE;
	if (is_decided(row))
		return row->gate.verdict == GATE_PASS ? VERDICT_PASS : VERDICT_FAIL;
	if (!s->gated && row->totals.failed)
		return VERDICT_FAIL;
	if (row_is_untestable(row))
		return VERDICT_ERROR;
	return s->gated || !row->totals.trials || row_trials_left(s, row) ? VERDICT_INCONCLUSIVE
	                                                                  : VERDICT_PASS;
}

enum verdict summary_verdict(const struct summary *s)
{
	const struct stop_record *stopped = s->dir->manifest.stopped;
	enum stop stop = stopped ? stopped->reason : STOP_INTERRUPTED;
	bool undecided = !s->totals.trials, untestable = false;

	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		enum verdict verdict = row_verdict(s, row);

		/* A server that went bad fails the run, though no row may be to blame. */
		if (verdict == VERDICT_FAIL || row->trend.kind == TREND_INHERITED)
			return VERDICT_FAIL;
		untestable |= verdict == VERDICT_ERROR;
		/* Only a gate needs a verdict on a scenario that was skipped. */
		undecided |= verdict == VERDICT_INCONCLUSIVE && (s->gated || !row_skipped(row));
	}
	if (stop == STOP_SERVER_DOWN && s->totals.failed)
		return VERDICT_FAIL;
	if (untestable || stop >= STOP_SERVER_DOWN)
		return VERDICT_ERROR;
	return undecided ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "pass", "fail", "inconclusive", "error" };

	return names[verdict];
}
