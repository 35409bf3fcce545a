/* What a bisect has found so far. It is stored in the manifest, and reports are made from that. */
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "bisect/records.h"
#include "bisect/state.h"
#include "trial/suspects.h"

/* The p-values below which the survey fails more than the search, and a flip helps a scenario. */
#define SURVEY_CHANCE 0.05
#define SCENARIO_CHANCE 0.01

/* The same for a flip with which the scenario has never failed, which needs less evidence. */
#define CURE_CHANCE 0.2

#define ALLOW_RESTARTS                                                                             \
	" To allow restarts, bisect anew with --yes, and if need be with --server, --compose or "  \
	"--systemd."

enum { TRIALS_TO_JUDGE = 5 };

/* No server shows whether it reads the thinking switch, but its replies do. */
static const char *doubt_thinking(const struct bisect *b, int index)
{
	const struct flag *flag = b->tested[index];
	int64_t trials[2] = { 0 }, thought[2] = { 0 };

	if (!text_equal(flag->name, "thinking") || flag->value)
		return NULL;
	for (size_t i = 0; i < b->combination_count; i++) {
		bool flipped = b->combinations[i]->flags & FLAG_BIT(index);
		struct trial_counts counts = bisect_count(b, b->combinations[i]->flags, NULL);

		trials[flipped] += counts.replied;
		thought[flipped] += counts.thought;
	}
	if (trials[0] >= TRIALS_TO_JUDGE && !thought[0])
		return "no reply had any thinking, with or without the change";
	return 2 * thought[1] > trials[1]
	               ? "the server went on thinking, so it seems to ignore the switch"
	               : NULL;
}

/* Errors in place of replies may hide that the flip cures the failure. */
static const char *doubt_replies(const struct bisect *b, flag_set bit)
{
	int64_t trials = 0;

	for (size_t i = 0; i < b->combination_count; i++) {
		struct trial_counts counts = bisect_count(b, b->combinations[i]->flags, NULL);

		if (b->combinations[i]->flags & bit && counts.replied)
			return NULL;
		trials += b->combinations[i]->flags & bit ? counts.trials : 0;
	}
	return trials && bisect_count(b, 0, NULL).replied ? "no trial with this flip got a reply"
	                                                  : NULL;
}

/* The scenario that the flip may help, although it does not help them all together; or NULL. */
static const struct task *helped_by(const struct bisect *b, flag_set bit)
{
	size_t tasks = plan_runnable(b->plan);

	for (size_t t = 0; tasks > 1 && t < tasks; t++) {
		const struct task *task = plan_pick(b->plan, t);
		struct tally by_flip[2] = { 0 };

		for (size_t i = 0; i < b->combination_count; i++) {
			struct tally tally =
				bisect_evidence(b, b->combinations[i]->flags, task).tally;
			struct tally *total = &by_flip[(b->combinations[i]->flags & bit) != 0];

			total->failed += tally.failed;
			total->trials += tally.trials;
		}
		if (tally_excess_p(by_flip[0], by_flip[1]) <
		    (by_flip[1].failed ? SCENARIO_CHANCE / (double)tasks : CURE_CHANCE))
			return task;
	}
	return NULL;
}

static bool is_past_survey(const struct bisect *b)
{
	return b->search || b->pass.machine || b->race;
}

static bool own_are_copies(const struct bisect *b)
{
	struct trial_counts own =
		is_past_survey(b) ? bisect_count(b, 0, NULL) : survey_count(&b->log);

	return counts_are_copies(&own);
}

/* Returns the flags that are part of any fix. */
static flag_set add_fixes(struct bisect_record *result, const struct bisect *b,
                          const struct search_status *status)
{
	flag_set proved = 0;

	for (const struct fix *fix = status->fixes; fix < status->fixes + status->fix_count;
	     fix++) {
		const char *doubt = bisect_doubt_proof(b, fix);

		if (!doubt) {
			*PUSH(result->fixes, result->fix_count) = bisect_describe_fix(b, fix);
			proved |= fix->flags;
			continue;
		}
		strlist_addf(&result->findings,
		             "Fewer trials failed with %s, but that proves nothing: %s.",
		             bisect_find_combination(b, fix->flags)->config.label, doubt);
	}
	return proved;
}

static flag_set innocent_flags(const struct bisect *b, const struct search_status *status,
                               struct strlist *findings)
{
	flag_set innocent = own_are_copies(b) || b->stopped_early ? 0 : status->cleared;

	for (int i = 0; i < b->count && !status->fix_count; i++) {
		const struct task *helped =
			innocent & FLAG_BIT(i) ? helped_by(b, FLAG_BIT(i)) : NULL;

		if (!helped)
			continue;
		innocent &= ~FLAG_BIT(i);
		strlist_addf(findings,
		             "%s may help %s, though not the scenarios together. Bisect "
		             "that one alone.",
		             b->tested[i]->name, helped->name);
	}
	return innocent;
}

static const char *why_untested(const struct bisect *b, int index,
                                const struct search_status *status)
{
	const struct flag *flag = b->tested[index];
	const char *why = dict_get(&b->manifest->result->unrunnable, flag->name);

	why = why ? why : flag->doubt;
	why = why ? why : doubt_replies(b, FLAG_BIT(index));
	why = why ? why : doubt_thinking(b, index);
	if (!why && status->untested & FLAG_BIT(index))
		why = "no configuration that it is part of would run";
	return why;
}

static void add_earlier_rounds(struct bisect_record *result, const struct round_record *round)
{
	strlist_extend(&result->cleared, &round->cleared);
	for (size_t i = 0; i < round->untested.count; i++) {
		const struct dict_entry *entry = &round->untested.entries[i];

		strlist_add(&result->untested, entry->name);
		dict_set(&result->untested_reasons, entry->name, entry->text);
	}
	if (round->cleared.count && !result->fix_count)
		strlist_addf(&result->findings,
		             "The flags were searched in groups of up to %d, so a fix that needs "
		             "flags of two groups together was not sought.",
		             SUSPECTS_AT_ONCE);
}

static void sort_flags(struct bisect_record *result, const struct bisect *b,
                       const struct search_status *status)
{
	flag_set proved = add_fixes(result, b, status);
	flag_set innocent = innocent_flags(b, status, &result->findings);
	const struct flag_list *all = &b->manifest->flags;
	int index = 0;

	if (b->manifest->round)
		add_earlier_rounds(result, b->manifest->round);
	for (const struct flag *flag = all->flags + bisect_first_flag(b);
	     flag < all->flags + all->count; flag++) {
		bool took_part = index < b->count && flag == b->tested[index];
		const char *why = took_part ? why_untested(b, index, status) : flag->untested;
		flag_set bit = took_part ? FLAG_BIT(index++) : 0;

		if (proved & bit)
			continue;
		if (why)
			dict_set(&result->untested_reasons, flag->name, why);
		strlist_add(why              ? &result->untested
		            : innocent & bit ? &result->cleared
		                             : &result->undecided,
		            flag->name);
	}
}

/* In the order of their first trials, of every round. */
static void add_configurations(struct bisect_record *result, const struct bisect *b)
{
	struct strlist labels = { 0 };

	strlist_add(&labels, SURVEY_LABEL);
	strlist_add(&labels, CURRENT_LABEL);
	for (size_t i = 0; i < b->log.count; i++)
		if (b->log.entries[i].config && !strlist_has(&labels, b->log.entries[i].config))
			strlist_add(&labels, b->log.entries[i].config);
	for (size_t i = 0; i < labels.count; i++)
		records_add_configuration(result, &b->log, labels.items[i], bisect_stays_bad(b));
	for (size_t i = 0; i < result->configuration_count; i++) {
		struct configuration_record *config = &result->configurations[i];

		if (!text_is_one_of(config->name, SURVEY_LABEL " " CURRENT_LABEL))
			strlist_split(&config->flags, config->name, '+');
	}
	strlist_release(&labels);
}

/* The search saw too few failures to go on. That is "not reproduced" unless there were more. */
static enum bisect_verdict explain_few_failures(const struct bisect *b,
                                                const struct search_status *status,
                                                struct strlist *findings)
{
	const struct task *task = plan_runnable(b->plan) == 1 ? plan_pick(b->plan, 0) : NULL;
	struct tally survey =
		trial_log_count(&b->log, (struct trial_filter){ SURVEY_LABEL, task }).tally;
	struct tally own = bisect_count(b, 0, NULL).tally;
	bool restarted = trial_log_first_launch(&b->log, CURRENT_LABEL) >
	                 trial_log_first_launch(&b->log, SURVEY_LABEL);
	struct quick_status quick;

	quick_pass_status(b, &quick);
	if (quick.as_found.failed) {
		survey.failed += quick.as_found.failed;
		survey.trials += quick.as_found.trials;
		own.failed -= quick.as_found.failed;
		own.trials -= quick.as_found.trials;
		restarted = quick.is_own_launch;
	}

	bool was_worse = tally_excess_p(survey, own) < SURVEY_CHANCE;

	if (was_worse && restarted)
		strlist_addf(findings,
		             "A restart alone cured it: %lld/%lld trials "
		             "failed on the server as it "
		             "was found, and %lld/%lld after it was started "
		             "again unchanged. Suspect "
		             "state that builds up, such as the prefix cache.",
		             (long long)survey.failed, (long long)survey.trials,
		             (long long)own.failed, (long long)own.trials);
	else if (status->stays_bad)
		strlist_add(findings, "A restart alone cured it, and it did not come back "
		                      "often enough to be traced.");
	else if (was_worse)
		strlist_addf(findings,
		             "The failures went away by themselves: %lld/%lld "
		             "trials failed at first, and %lld/%lld after that.",
		             (long long)survey.failed, (long long)survey.trials,
		             (long long)own.failed, (long long)own.trials);
	return status->stays_bad || (was_worse && restarted) ? BISECT_CURED_BY_RESTART
	       : was_worse                                   ? BISECT_INCONCLUSIVE
	                                                     : BISECT_NOT_REPRODUCED;
}

/* The other scenarios' passes say nothing of one whose own trials mostly ended early. */
static bool name_unjudged(const struct bisect *b, struct strlist *findings)
{
	bool any = false;

	for (size_t i = 0; i < plan_runnable(b->plan); i++) {
		const struct task *task = plan_pick(b->plan, i);
		struct trial_counts own = trial_log_count(
			&b->log, (struct trial_filter){
					 is_past_survey(b) ? CURRENT_LABEL : SURVEY_LABEL, task });
		struct error why;

		if (2 * own.tally.trials >= own.trials)
			continue;
		counts_explain_early_endings(&own, b->runner->ctx.settings->fail_on, &why);
		strlist_addf(findings, "Little is known of %s: %s.", task->name, why.message);
		any = true;
	}
	return any;
}

static enum bisect_verdict verdict_of(const struct bisect *b, const struct search_status *status,
                                      struct bisect_record *result)
{
	struct tally survey = survey_count(&b->log).tally;
	bool has_unjudged = name_unjudged(b, &result->findings);

	if (own_are_copies(b))
		return BISECT_INCONCLUSIVE;
	if ((status->phase == SEARCH_FIXED || b->stopped_early) && result->fix_count)
		return BISECT_FIXED;
	if (status->phase == SEARCH_NO_FLAG_MATTERS && result->cleared.count &&
	    !result->undecided.count)
		return BISECT_NO_FLAG_MATTERS;
	if (has_unjudged)
		return BISECT_INCONCLUSIVE;
	if (status->phase == SEARCH_NOT_REPRODUCED)
		return explain_few_failures(b, status, &result->findings);
	return !is_past_survey(b) && !survey.failed && survey.trials >= SEARCH_CLEAN_TRIALS
	               ? BISECT_NOT_REPRODUCED
	               : BISECT_INCONCLUSIVE;
}

static void add_findings(struct strlist *findings, const struct bisect *b,
                         const struct search_status *status)
{
	size_t launch_count = b->manifest->launch_count;
	struct trial_counts all = trial_log_count(&b->log, (struct trial_filter){ 0 });

	if (status->stays_bad)
		strlist_addf(findings,
		             "Once it failed, the server went on failing, which points to %s. "
		             "Each such spell counts as one failure.%s",
		             mode_has(mode_commonest(all.modes, MODES_FAILING), TRAIT_OUTAGE)
		                     ? "an engine that dies"
		                     : "a poisoned cache",
		             launch_count ? ""
		                          : " Without restarts no flag can be cleared "
		                            "or proved." ALLOW_RESTARTS);
	else if (!launch_count && status->cleared && all.tally.failed == all.tally.trials)
		strlist_add(findings,
		            "Every trial failed, and the server was never restarted. If it had "
		            "gone bad before the first, no flag could have shown its "
		            "effect." ALLOW_RESTARTS);
}

/* Batching is a change of setup, which can hide a fault or add one. */
static void add_batching(struct strlist *findings, const struct bisect *b, int64_t streams)
{
	mode_set expected = b->manifest->quick ? b->manifest->quick->expected : 0;
	struct trial_counts own = bisect_count(b, 0, NULL);
	enum mode commonest = mode_commonest(own.modes, b->step->settings.fail_on);

	if (streams < b->step->settings.concurrency && own.tally.failed > 1)
		strlist_addf(findings,
		             "The failure did not show with %lld trials at once, so the rest were "
		             "played one at a time.",
		             (long long)b->step->settings.concurrency);
	if (streams > 1 && expected && own.tally.failed && !(expected & MODE_BIT(commonest)))
		strlist_addf(findings,
		             "With %lld trials at once the commonest failure was %s, which was not "
		             "seen before. It may be another fault, so try again with -j 1.",
		             (long long)streams, modes[commonest].name);
}

void bisect_update_result(const struct bisect *b)
{
	struct manifest *manifest = b->manifest;
	struct bisect_record *result = records_begin(manifest, &b->log);
	struct search_status status;
	struct quick_status quick;

	bisect_status(b, &status);
	quick_pass_status(b, &quick);
	result->stopped_early = b->stopped_early;
	result->streams = quick.streams;
	result->borrowed_trials = manifest->quick ? manifest->quick->borrowed : 0;
	result->stays_bad = status.stays_bad;
	for (size_t i = 0; i < manifest->unrunnable_count; i++)
		dict_set(&result->unrunnable, manifest->unrunnable[i].config,
		         manifest->unrunnable[i].reason);
	bisect_names(b, quick.failed, &result->failed_alone);
	sort_flags(result, b, &status);
	result->verdict = verdict_of(b, &status, result);
	add_configurations(result, b);
	add_findings(&result->findings, b, &status);
	records_add_findings(result, manifest, &b->log, own_are_copies(b));
	add_batching(&result->findings, b, quick.streams);
	race_pass_add_findings(b, &result->findings);
}

void bisect_save_result(const struct bisect *b)
{
	struct error next_trial_reports_it;

	bisect_update_result(b);
	rundir_save_manifest(&b->step->dir, &next_trial_reports_it);
}
