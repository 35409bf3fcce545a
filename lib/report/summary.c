#include "report/summary.h"

#include <stdlib.h>

#include "base/text.h"

/* A broken server could send a new finish reason every time. */
enum { MOST_FINISH_REASONS = 16 };

static void count_reason(cJSON **counts, const char *reason)
{
	if (!*counts)
		*counts = json_new_object();
	if (!json_get(*counts, reason) && cJSON_GetArraySize(*counts) >= MOST_FINISH_REASONS)
		reason = "other";
	json_set_integer(*counts, reason, json_integer(*counts, reason, 0) + 1);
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

static void add_to_totals(struct totals *totals, const struct trial *trial, bool failed)
{
	totals->trials++;
	totals->failed += failed;
	totals->modes[trial->finding.mode]++;
	count_reason(&totals->finish_reasons, trial->finish_reason);
	totals->prompt_tokens += trial->total_prompt_tokens;
	totals->output_tokens += trial->total_output_tokens;
	totals->seconds += trial->seconds;
}

enum mode row_outcome(const struct row *row, int64_t number)
{
	return (size_t)number <= row->outcomes.len ? (enum mode)row->outcomes.data[number - 1]
	                                           : MODE_COUNT;
}

void summary_add(struct summary *s, const struct trial *trial)
{
	enum mode mode = trial->finding.mode;
	struct row *row = s->rows;

	while (row < s->rows + s->count && !text_equal(row->name, trial->task))
		row++;
	if (row == s->rows + s->count || row_outcome(row, trial->number) != MODE_COUNT)
		return;
	while (row->outcomes.len < (size_t)trial->number)
		buf_addc(&row->outcomes, MODE_COUNT);
	row->outcomes.data[trial->number - 1] = (char)mode;
	if (!row->groups[mode])
		row->groups[mode] = xcalloc(1, sizeof(struct group));
	add_to_group(row->groups[mode], trial);
	add_to_totals(&row->totals, trial, summary_counts_as_failure(s, mode));
	add_to_totals(&s->totals, trial, summary_counts_as_failure(s, mode));
}

static void add_stored(void *summary, const struct trial *trial)
{
	summary_add(summary, trial);
}

int summary_load(struct summary *s, const struct rundir *dir, struct error *err)
{
	const cJSON *entries = json_array(dir->manifest, "scenarios");

	*s = (struct summary){
		.dir = dir, .rows = xcalloc((size_t)cJSON_GetArraySize(entries), sizeof(struct row))
	};
	settings_from_json(&s->settings, json_get(dir->manifest, "settings"));
	json_foreach(entry, entries)
		s->rows[s->count++] = (struct row){ entry, json_string_or(entry, "name", "") };
	return rundir_each_trial(dir, add_stored, s, err);
}

void summary_release(struct summary *s)
{
	for (size_t i = 0; i < s->count; i++) {
		struct row *row = &s->rows[i];

		for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
			if (row->groups[mode])
				cJSON_Delete(row->groups[mode]->finish_reasons);
			free(row->groups[mode]);
		}
		cJSON_Delete(row->totals.finish_reasons);
		buf_release(&row->outcomes);
	}
	cJSON_Delete(s->totals.finish_reasons);
	settings_release(&s->settings);
	free(s->rows);
	*s = (struct summary){ 0 };
}

const char *row_skipped(const struct row *row)
{
	return json_string(row->entry, "skipped");
}

bool summary_counts_as_failure(const struct summary *s, enum mode mode)
{
	return s->settings.fail_on & MODE_BIT(mode);
}

enum mode summary_commonest(const struct summary *s, const struct totals *totals)
{
	enum mode commonest = MODE_OK;
	int64_t most = 0;

	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (summary_counts_as_failure(s, mode) && totals->modes[mode] > most) {
			most = totals->modes[mode];
			commonest = mode;
		}
	}
	return commonest;
}

int64_t summary_trials_left(const struct summary *s)
{
	int64_t left = 0;

	for (size_t i = 0; i < s->count; i++)
		if (!row_skipped(&s->rows[i]))
			left += MAX(s->settings.trials - s->rows[i].totals.trials, 0);
	return left;
}

enum verdict summary_verdict(const struct summary *s)
{
	const char *stop = json_string(json_get(s->dir->manifest, "stopped"), "reason");

	if (s->totals.failed)
		return VERDICT_FAIL;
	if (text_is_one_of(stop, "error server-down"))
		return VERDICT_ERROR;
	return s->totals.trials && !summary_trials_left(s) ? VERDICT_PASS : VERDICT_INCONCLUSIVE;
}

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = { "pass", "fail", "inconclusive", "error" };

	return names[verdict];
}
