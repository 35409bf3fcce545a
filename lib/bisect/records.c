#include "bisect/records.h"

#include "base/text.h"
#include "base/units.h"

/* A resumed search that has played too little to tell goes by what was stored. */
static bool may_be_greedy(const struct manifest *manifest, const struct plan *plan)
{
	for (size_t i = 0; i < manifest->task_count; i++) {
		const struct task_record *stored = &manifest->tasks[i];
		const struct task *task = plan_find(plan, stored->name);

		if (task && !task->skipped &&
		    (task_may_be_greedy(task) ||
		     (stored->may_be_greedy && !task->repeats.has_changed)))
			return true;
	}
	return false;
}

struct bisect_record *records_begin(struct manifest *manifest, const struct trial_log *log)
{
	record_release(map_bisect, manifest->result);

	struct bisect_record *result = manifest->result =
		xrealloc(manifest->result, sizeof(*result));

	*result = (struct bisect_record){ .may_be_greedy = may_be_greedy(manifest, log->plan),
		                          .has_caveats = true,
		                          .trials = (int64_t)log->recorded };
	for (size_t i = 0; i < manifest->launch_count; i++)
		result->restarts += !manifest->launches[i].is_first;
	return result;
}

static struct tally *tally_of_launch(struct configuration_record *record,
                                     const struct logged_trial *entry)
{
	for (size_t i = record->launch_count; i-- > 0;)
		if (record->launches[i].launch == entry->launch)
			return &record->launches[i].tally;
	*PUSH(record->launches, record->launch_count) =
		(struct launch_tally){ entry->launch, entry->slot };
	return &record->launches[record->launch_count - 1].tally;
}

/* The error bound assumes a rate that is the same in each launch, which these counts can refute. */
static void add_launches(struct configuration_record *record, const struct trial_log *log)
{
	for (const struct logged_trial *entry = log->entries; entry < log->entries + log->count;
	     entry++) {
		if (!logged_trial_is_judged(entry) || !text_equal(entry->config, record->name))
			continue;

		struct tally *tally = tally_of_launch(record, entry);

		tally->failed += entry->state == LOGGED_FAILED;
		tally->trials++;
	}
}

void records_add_configuration(struct bisect_record *result, const struct trial_log *log,
                               const char *label, bool stays_bad)
{
	struct trial_counts counts = trial_log_count(log, (struct trial_filter){ label });

	if (!counts.trials)
		return;

	struct configuration_record *record =
		PUSH(result->configurations, result->configuration_count);

	record->name = xstrdup(label);
	record->tally = counts.tally;
	record->ended_early = counts.ended_early;
	memcpy(record->modes, counts.modes, sizeof(record->modes));
	add_launches(record, log);
	if (!stays_bad)
		return;
	record->separate = xmalloc(sizeof(*record->separate));
	*record->separate =
		trial_log_count(log, (struct trial_filter){ label, .separate = true }).tally;
}

void records_add_findings(struct bisect_record *result, const struct manifest *manifest,
                          const struct trial_log *log, bool are_copies)
{
	const struct launch_record *launches = manifest->launches;
	struct strlist *findings = &result->findings;
	int64_t set_aside =
		(int64_t)log->recorded - trial_log_count(log, (struct trial_filter){ 0 }).trials;

	for (size_t i = 0; i < manifest->launch_count; i++)
		if (launches[i].died)
			strlist_addf(findings, "In launch %zu (%s) the server %s.", i + 1,
			             text_or(launches[i].config, CURRENT_LABEL), launches[i].died);
	if (are_copies)
		strlist_add(
			findings,
			"With greedy sampling or one seed, the trials are one observation, which "
			"proves and clears nothing. Let the sampling vary, as with --set "
			"temperature=0.6 --set seed=null.");
	if (result->may_be_greedy)
		strlist_add(findings, GREEDY_CAVEAT);
	if (set_aside)
		strlist_addf(findings, "An outage took %lld trial%s, which the counts leave out.",
		             (long long)set_aside, plural(set_aside));
}
