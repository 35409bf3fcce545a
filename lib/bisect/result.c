/* What a bisect has found so far. It is stored in the manifest, and reports are made from that. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "bisect/bisect.h"
#include "stats/interval.h"

/* That the survey's failures differ from the search's by chance; and that one scenario's do. */
#define SURVEY_CHANCE 0.05
#define SCENARIO_CHANCE 0.01

/* It takes less to doubt a flip with which a scenario has never failed. */
#define CURE_CHANCE 0.2

#define ALLOW_RESTARTS                                                                             \
	" To allow restarts, bisect anew with --server 'COMMAND', or with --yes under compose or " \
	"hooks."

enum { TRIALS_TO_JUDGE = 5 };

cJSON *tally_json(struct tally tally)
{
	struct interval interval = wilson_interval(tally.failed, tally.trials);
	cJSON *json = json_new_object();

	json_set_integer(json, "failed", tally.failed);
	json_set_integer(json, "trials", tally.trials);
	json_set_number(json, "rate",
	                tally.trials ? (double)tally.failed / (double)tally.trials : NAN);
	json_set(json, "interval", json_new_pair(interval.low, interval.high));
	return json;
}

cJSON *bisect_names_json(const struct bisect *b, flag_set config)
{
	struct strlist names = { 0 };

	bisect_names(b, config, &names);

	cJSON *json = json_new_strings(&names);

	strlist_release(&names);
	return json;
}

/* No server shows whether it reads the thinking switch, but its replies do. */
static const char *doubt_thinking(const struct bisect *b, int index)
{
	const struct flag *flag = b->tested[index];
	int64_t trials[2] = { 0 }, thought[2] = { 0 };

	if (!text_equal(flag->name, "thinking") || flag->value)
		return NULL;
	for (size_t i = 0; i < b->arm_count; i++) {
		bool flipped = b->arms[i]->config & FLAG_BIT(index);
		struct sums sums = bisect_sum(b, b->arms[i]->config, NULL);

		trials[flipped] += sums.replied;
		thought[flipped] += sums.thought;
	}
	if (trials[0] >= TRIALS_TO_JUDGE && !thought[0])
		return "no reply had any thinking, with or without the flip";
	return 2 * thought[1] > trials[1]
	               ? "the server went on thinking, so it seems to ignore the switch"
	               : NULL;
}

static const char *why_unrunnable(const struct bisect *b, const char *name)
{
	json_foreach(entry, json_array(b->runner->dir->manifest, UNRUNNABLE))
		if (text_equal(json_string(entry, "config"), name))
			return json_string(entry, "reason");
	return NULL;
}

/* Errors in place of replies may hide that the flip cures the failure. */
static const char *doubt_replies(const struct bisect *b, flag_set bit)
{
	int64_t trials = 0;

	for (size_t i = 0; i < b->arm_count; i++) {
		struct sums sums = bisect_sum(b, b->arms[i]->config, NULL);

		if (b->arms[i]->config & bit && sums.replied)
			return NULL;
		trials += b->arms[i]->config & bit ? sums.trials : 0;
	}
	return trials && bisect_sum(b, 0, NULL).replied ? "no trial with this flip got a reply"
	                                                : NULL;
}

/* The scenario that the flip may help, although it does not help them all together; or NULL. */
static const struct task *helped_by(const struct bisect *b, flag_set bit)
{
	size_t tasks = plan_playable(b->plan);

	for (size_t t = 0; tasks > 1 && t < tasks; t++) {
		const struct task *task = plan_pick(b->plan, t);
		struct tally sides[2] = { 0 };

		for (size_t i = 0; i < b->arm_count; i++) {
			struct tally tally = bisect_evidence(b, b->arms[i]->config, task).tally;
			struct tally *side = &sides[(b->arms[i]->config & bit) != 0];

			side->failed += tally.failed;
			side->trials += tally.trials;
		}
		if (tally_excess_p(sides[0], sides[1]) <
		    (sides[1].failed ? SCENARIO_CHANCE / (double)tasks : CURE_CHANCE))
			return task;
	}
	return NULL;
}

static bool own_are_copies(const struct bisect *b)
{
	struct sums own = b->search ? bisect_sum(b, 0, NULL) : survey_sum(b->trial_log);

	return sums_are_copies(&own);
}

/* Returns the flags that are part of one. */
static flag_set add_fixes(cJSON *json, const struct bisect *b, const struct search_status *status)
{
	flag_set proved = 0;

	for (const struct fix *fix = status->fixes; fix < status->fixes + status->fix_count;
	     fix++) {
		const char *doubt = bisect_doubt_proof(b, fix);

		if (!doubt) {
			json_push(json_get(json, "fixes"), bisect_fix_json(b, fix));
			proved |= fix->flags;
			continue;
		}
		json_push_textf(json_get(json, "findings"),
		                "Fewer trials failed with %s, but that proves nothing: %s.",
		                bisect_find_arm(b, fix->flags)->variant.label, doubt);
	}
	return proved;
}

static flag_set innocent_flags(const struct bisect *b, const struct search_status *status,
                               cJSON *findings)
{
	flag_set innocent = own_are_copies(b) ? 0 : status->cleared;

	for (int i = 0; i < b->count && !status->fix_count; i++) {
		const struct task *helped =
			innocent & FLAG_BIT(i) ? helped_by(b, FLAG_BIT(i)) : NULL;

		if (!helped)
			continue;
		innocent &= ~FLAG_BIT(i);
		json_push_textf(findings,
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
	const char *why = why_unrunnable(b, flag->name);

	why = why ? why : flag->doubt;
	why = why ? why : doubt_replies(b, FLAG_BIT(index));
	why = why ? why : doubt_thinking(b, index);
	if (!why && status->untested & FLAG_BIT(index))
		why = "no configuration that it is part of would run";
	return why;
}

static void sort_flags(cJSON *json, const struct bisect *b, const struct search_status *status)
{
	flag_set proved = add_fixes(json, b, status);
	flag_set innocent = innocent_flags(b, status, json_get(json, "findings"));
	cJSON *cleared = json_set(json, "cleared", json_new_array());
	cJSON *untested = json_set(json, "untested", json_new_array());
	cJSON *undecided = json_set(json, "undecided", json_new_array());
	cJSON *reasons = json_set(json, "untested_reasons", json_new_object());
	int index = 0;

	for (const struct flag *flag = b->flags->flags; flag < b->flags->flags + b->flags->count;
	     flag++) {
		bool took_part = index < b->count && flag == b->tested[index];
		const char *why = took_part ? why_untested(b, index, status) : flag->untested;
		flag_set bit = took_part ? FLAG_BIT(index++) : 0;

		if (proved & bit)
			continue;
		if (why)
			json_set_string(reasons, flag->name, why);
		json_push(why              ? untested
		          : innocent & bit ? cleared
		                           : undecided,
		          json_new_string(flag->name));
	}
}

/* A rate that drifts from launch to launch voids the guarantee, and these counts would show it. */
static cJSON *launches_json(const struct trial_log *trial_log, const char *label)
{
	cJSON *list = json_new_array(), *entry = NULL;

	for (size_t i = 0; i < trial_log->count; i++) {
		const struct logged_trial *logged = &trial_log->entries[i];

		if (!logged_trial_is_judged(logged) || !text_equal(logged->config, label))
			continue;
		if (json_integer(entry, "launch", -1) != logged->launch) {
			entry = json_push(list, json_new_object());
			json_set_integer(entry, "launch", logged->launch);
		}
		json_set_integer(entry, "failed",
		                 json_integer(entry, "failed", 0) +
		                         (logged->state == LOGGED_FAILED));
		json_set_integer(entry, "trials", json_integer(entry, "trials", 0) + 1);
	}
	return list;
}

static void add_configuration(cJSON *list, const struct bisect *b, flag_set config,
                              const char *label)
{
	struct sums sums = trial_log_sum(b->trial_log, (struct selection){ label });

	if (!sums.trials)
		return;

	cJSON *json = json_push(list, json_new_object()), *tally = tally_json(sums.tally);

	json_set_string(json, "name", label);
	json_set(json, "flags", bisect_names_json(b, config));
	json_merge(json, tally);
	json_set_integer(json, "ended_early", sums.ended_early);
	if (bisect_stays_bad(b))
		json_set(json, "separate",
		         tally_json(trial_log_sum(b->trial_log,
		                                  (struct selection){ label, .separate = true })
		                            .tally));
	json_set(json, "modes", mode_counts_to_json(sums.modes));
	json_set(json, "launches", launches_json(b->trial_log, label));
	cJSON_Delete(tally);
}

static int64_t first_launch(const struct trial_log *trial_log, const char *label)
{
	for (size_t i = 0; i < trial_log->count; i++)
		if (logged_trial_is_judged(&trial_log->entries[i]) &&
		    text_equal(trial_log->entries[i].config, label))
			return trial_log->entries[i].launch;
	return 0;
}

/* The search saw too few failures to go on. That is "not reproduced" unless there were more. */
static const char *explain_calm(const struct bisect *b, const struct search_status *status,
                                cJSON *findings)
{
	const struct task *task = plan_playable(b->plan) == 1 ? plan_pick(b->plan, 0) : NULL;
	struct tally survey =
		trial_log_sum(b->trial_log, (struct selection){ SURVEY_LABEL, task }).tally;
	struct tally own = bisect_sum(b, 0, NULL).tally;
	bool restarted = first_launch(b->trial_log, CURRENT_LABEL) >
	                 first_launch(b->trial_log, SURVEY_LABEL);
	bool was_worse = tally_excess_p(survey, own) < SURVEY_CHANCE;

	if (was_worse && restarted)
		json_push_textf(
			findings,
			"A restart alone cured it: %lld/%lld trials failed on the server as it "
			"was found, and %lld/%lld after it was started again unchanged. Suspect "
			"state that builds "
			"up, such as the prefix cache.",
			(long long)survey.failed, (long long)survey.trials, (long long)own.failed,
			(long long)own.trials);
	else if (status->stays_bad)
		json_push_textf(findings, "A restart alone cured it, and it did not come back "
		                          "often enough to be traced.");
	else if (was_worse)
		json_push_textf(
			findings,
			"The failures went away by themselves: %lld/%lld trials failed in the "
			"survey, and %lld/%lld after it.",
			(long long)survey.failed, (long long)survey.trials, (long long)own.failed,
			(long long)own.trials);
	return status->stays_bad || (was_worse && restarted) ? "cured-by-restart"
	       : was_worse                                   ? "inconclusive"
	                                                     : "not-reproduced";
}

/* The other scenarios' passes say nothing of one whose own trials mostly ended early. */
static bool name_unjudged(const struct bisect *b, cJSON *findings)
{
	bool any = false;

	for (size_t i = 0; i < plan_playable(b->plan); i++) {
		const struct task *task = plan_pick(b->plan, i);
		struct sums own = trial_log_sum(
			b->trial_log,
			(struct selection){ b->search ? CURRENT_LABEL : SURVEY_LABEL, task });
		struct error why;

		if (2 * own.tally.trials >= own.trials)
			continue;
		sums_explain_early_endings(&own, b->runner->ctx.settings->fail_on, &why);
		json_push_textf(findings, "Little is known of %s: %s.", task->name, why.message);
		any = true;
	}
	return any;
}

static const char *verdict_of(const struct bisect *b, const struct search_status *status,
                              cJSON *json)
{
	struct tally survey = survey_sum(b->trial_log).tally;
	bool has_unjudged = name_unjudged(b, json_get(json, "findings"));

	if (own_are_copies(b))
		return "inconclusive";
	if (status->phase == SEARCH_FIXED && json_at(json, "fixes.0"))
		return "fixed";
	if (status->phase == SEARCH_NO_FLAG_MATTERS && json_at(json, "cleared.0") &&
	    !json_at(json, "undecided.0"))
		return "no-flag-matters";
	if (has_unjudged)
		return "inconclusive";
	if (status->phase == SEARCH_NOT_REPRODUCED)
		return explain_calm(b, status, json_get(json, "findings"));
	return !b->search && !survey.failed && survey.trials >= SEARCH_CLEAN_TRIALS
	               ? "not-reproduced"
	               : "inconclusive";
}

/* A resumed search that has played too little to tell goes by what was stored. */
static bool may_be_greedy(const struct bisect *b)
{
	json_foreach(entry, json_array(b->runner->dir->manifest, "scenarios")) {
		const struct task *task = plan_find(b->plan, json_string_or(entry, "name", ""));

		if (task && !task->skipped &&
		    (task_may_be_greedy(task) ||
		     (json_true(entry, "may_be_greedy") && !task->repeats.has_changed)))
			return true;
	}
	return false;
}

static void add_findings(cJSON *findings, const struct bisect *b,
                         const struct search_status *status)
{
	const cJSON *launches = json_array(b->runner->dir->manifest, "launches");
	struct sums all = trial_log_sum(b->trial_log, (struct selection){ 0 });
	int64_t number = 0, set_aside = (int64_t)b->trial_log->recorded - all.trials;

	if (status->stays_bad)
		json_push_textf(findings,
		                "Once it failed, the server went on failing, which points to %s. "
		                "Each such spell counts as one failure.%s",
		                mode_may_be_outage(mode_commonest(all.modes, MODES_FAILING))
		                        ? "an engine that dies"
		                        : "a poisoned cache",
		                json_first(launches) ? ""
		                                     : " Without restarts no flag can be cleared "
		                                       "or proved." ALLOW_RESTARTS);
	else if (!json_first(launches) && status->cleared && all.tally.failed == all.tally.trials)
		json_push_textf(findings,
		                "Every trial failed, and the server was never restarted. If it had "
		                "gone bad before the first, no flag could have shown its "
		                "effect." ALLOW_RESTARTS);
	json_foreach(launch, launches) {
		number++;
		if (json_string(launch, "died"))
			json_push_textf(findings, "In launch %lld (%s) the server %s.",
			                (long long)number,
			                json_string_or(launch, "config", CURRENT_LABEL),
			                json_string(launch, "died"));
	}
	if (own_are_copies(b))
		json_push_textf(
			findings,
			"With greedy sampling or one seed, the trials are one observation, which "
			"proves and clears nothing. Let the sampling vary, as with --set "
			"temperature=0.6 "
			"--set seed=null.");
	if (may_be_greedy(b))
		json_push_textf(findings, GREEDY_CAVEAT);
	if (set_aside)
		json_push_textf(findings,
		                "An outage took %lld trial%s, which the counts leave out.",
		                (long long)set_aside, plural(set_aside));
}

cJSON *bisect_result(const struct bisect *b)
{
	const cJSON *manifest = b->runner->dir->manifest,
		    *launches = json_array(manifest, "launches");
	cJSON *json = json_new_object(), *configurations = json_new_array();
	bool first_was_ours = json_true(json_first(launches), "first");
	struct search_status status;

	bisect_status(b, &status);
	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "verdict", NULL);
	json_set(json, "fixes", json_new_array());
	json_set(json, "findings", json_new_array());
	sort_flags(json, b, &status);
	json_set_string(json, "verdict", verdict_of(b, &status, json));
	json_set_bool(json, "stays_bad", status.stays_bad);
	json_set_bool(json, "may_be_greedy", may_be_greedy(b));
	add_configuration(configurations, b, 0, SURVEY_LABEL);
	for (size_t i = 0; i < b->arm_count; i++)
		add_configuration(configurations, b, b->arms[i]->config, b->arms[i]->variant.label);
	json_set_integer(json, "trials", (int64_t)b->trial_log->recorded);
	json_set_integer(json, "restarts", cJSON_GetArraySize(launches) - first_was_ours);
	json_set(json, "configurations", configurations);
	json_set(json, "unrunnable", json_new_object());
	json_foreach(entry, json_array(manifest, UNRUNNABLE))
		json_set_string(json_get(json, "unrunnable"), json_string_or(entry, "config", ""),
		                json_string(entry, "reason"));
	add_findings(json_get(json, "findings"), b, &status);
	return json;
}
