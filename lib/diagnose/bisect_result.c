/* What a bisect has found so far. It is stored in the manifest, and reports are made from that. */
#include <math.h>

#include "base/text.h"
#include "diagnose/bisect.h"
#include "diagnose/change.h"
#include "stats/interval.h"

#define NOTABLE_DROP 0.10

enum { TRIALS_TO_JUDGE = 5 };

static cJSON *tally_json(struct tally tally)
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

static cJSON *names_json(const struct bisect *b, flag_set config)
{
	struct strlist names = { 0 };

	bisect_names(b, config, &names);

	cJSON *json = json_new_strings(&names);

	strlist_release(&names);
	return json;
}

static int64_t completed(const struct arm *arm)
{
	return arm->modes[MODE_OK] + arm->modes[MODE_WRONG_ANSWER];
}

static double share_right(const struct arm *arm)
{
	return completed(arm) ? (double)arm->modes[MODE_OK] / (double)completed(arm) : NAN;
}

/* From all of a configuration's completed trials, not only those of the proof. */
static void add_side_effects(cJSON *json, const struct arm *arm)
{
	bool timed = completed(arm) && arm->passed_seconds > 0;

	json_set_integer(json, "completed", completed(arm));
	json_set_number(json, "right_answers", share_right(arm));
	json_set_number(json, "seconds_per_trial",
	                timed ? arm->passed_seconds / (double)completed(arm) : NAN);
	json_set_number(json, "tokens_per_second",
	                timed ? (double)arm->passed_tokens / arm->passed_seconds : NAN);
}

PRINTF(2) static void add_text(cJSON *list, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	json_push(list, json_new_string(buf_str(&text)));
	buf_release(&text);
}

static void add_warnings(cJSON *warnings, const struct bisect *b, const struct arm *before,
                         const struct arm *after)
{
	int64_t stuck = json_integer(b->lab->dir->manifest, STUCK_LAUNCH, -1);

	if (share_right(after) <= share_right(before) - NOTABLE_DROP)
		add_text(warnings,
		         "Right answers dropped from %lld/%lld to %lld/%lld of the completed "
		         "trials.",
		         (long long)before->modes[MODE_OK], (long long)completed(before),
		         (long long)after->modes[MODE_OK], (long long)completed(after));
	if (edits_lower_precision(&after->edits, b->setup))
		add_text(warnings, "This lowers precision. The added noise may only mask the "
		                   "fault, and can cost quality.");
	if (arm_tally_between(after, stuck + 1, INT64_MAX).failed)
		add_text(warnings, "Some failures remain. Apply this fix and bisect again: a "
		                   "second cause looks like background.");
}

static cJSON *fix_json(const struct bisect *b, const struct fix *fix)
{
	const struct arm *before = bisect_find_arm(b, 0), *after = bisect_find_arm(b, fix->flags);
	cJSON *json = json_new_object();

	json_set(json, "flags", names_json(b, fix->flags));
	add_side_effects(json_set(json, "before", tally_json(fix->before)), before);
	add_side_effects(json_set(json, "after", tally_json(fix->after)), after);
	change_describe(json, &after->edits, b->setup, b->launcher);
	add_warnings(json_set(json, "warnings", json_new_array()), b, before, after);

	cJSON *notes = json_set(json, "notes", json_new_array());

	for (int i = 0; i < b->count; i++)
		if (fix->flags & FLAG_BIT(i) && b->tested[i]->note)
			add_text(notes, "%s", b->tested[i]->note);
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

		trials[flipped] += b->arms[i]->tally.trials;
		thought[flipped] += b->arms[i]->thought;
	}
	if (trials[0] >= TRIALS_TO_JUDGE && !thought[0])
		return "no reply had any thinking, with or without the flip";
	return 2 * thought[1] > trials[1]
	               ? "the server went on thinking, so it seems to ignore the switch"
	               : NULL;
}

static const char *why_unrunnable(const struct bisect *b, const char *name)
{
	json_foreach(entry, json_array(b->lab->dir->manifest, UNRUNNABLE))
		if (text_equal(json_string(entry, "config"), name))
			return json_string(entry, "reason");
	return NULL;
}

static void sort_flags(cJSON *json, const struct bisect *b, const struct search_status *status)
{
	cJSON *cleared = json_set(json, "cleared", json_new_array());
	cJSON *untested = json_set(json, "untested", json_new_array());
	cJSON *undecided = json_set(json, "undecided", json_new_array());
	cJSON *reasons = json_set(json, "untested_reasons", json_new_object());
	/* On a server that has gone bad and stays so, even the culprit's flip fails. */
	bool spoiled = json_get(b->lab->dir->manifest, STUCK_LAUNCH) && !b->lab->host;
	flag_set innocent = spoiled ? 0 : status->cleared, proved = 0;
	int index = 0;

	for (size_t i = 0; i < status->fix_count; i++)
		proved |= status->fixes[i].flags;
	for (const struct flag *flag = b->flags->flags; flag < b->flags->flags + b->flags->count;
	     flag++) {
		bool took_part = index < b->count && flag == b->tested[index];
		flag_set bit = took_part ? FLAG_BIT(index++) : 0;
		const char *why = flag->untested ? flag->untested : why_unrunnable(b, flag->name);

		if (proved & bit)
			continue;
		if (!why)
			why = flag->doubt ? flag->doubt
			      : took_part ? doubt_thinking(b, index - 1)
			                  : NULL;
		if (!why && status->untested & bit)
			why = "no configuration that it is part of would run";
		if (why)
			json_set_string(reasons, flag->name, why);
		json_push(why              ? untested
		          : innocent & bit ? cleared
		                           : undecided,
		          json_new_string(flag->name));
	}
}

/* A rate that drifts from launch to launch voids the guarantee, and these counts would show it. */
static cJSON *launches_json(const struct arm *arm)
{
	cJSON *list = json_new_array(), *entry = NULL;

	for (const struct slot *slot = arm->slots; slot < arm->slots + arm->count; slot++) {
		if (slot->state != SLOT_DONE)
			continue;
		if (json_integer(entry, "launch", -1) != slot->launch) {
			entry = json_push(list, json_new_object());
			json_set_integer(entry, "launch", slot->launch);
		}
		json_set_integer(entry, "failed", json_integer(entry, "failed", 0) + slot->failed);
		json_set_integer(entry, "trials", json_integer(entry, "trials", 0) + 1);
	}
	return list;
}

static int64_t add_configuration(cJSON *list, const struct bisect *b, const struct arm *arm)
{
	if (!arm->tally.trials)
		return 0;

	cJSON *json = json_push(list, json_new_object()), *tally = tally_json(arm->tally);

	json_set_string(json, "name", arm->variant.label);
	json_set(json, "flags", names_json(b, arm->config));
	json_merge(json, tally);
	json_set(json, "modes", mode_counts_to_json(arm->modes));
	json_set(json, "launches", launches_json(arm));
	cJSON_Delete(tally);
	return arm->tally.trials;
}

static const char *verdict_of(const struct bisect *b, const struct search_status *status,
                              const cJSON *json)
{
	const struct tally *survey = &b->survey->arm->tally;

	if (status->phase == SEARCH_FIXED)
		return "fixed";
	if (status->phase == SEARCH_NO_FLAG_MATTERS && json_first(json_get(json, "cleared")))
		return "no-flag-matters";
	if (status->phase == SEARCH_NOT_REPRODUCED ||
	    (!b->search && !survey->failed && survey->trials >= SEARCH_CLEAN_TRIALS))
		return "not-reproduced";
	return "inconclusive";
}

static void add_findings(cJSON *findings, const struct bisect *b,
                         const struct search_status *status)
{
	const cJSON *manifest = b->lab->dir->manifest;
	const struct tally *survey = &b->survey->arm->tally;
	const struct arm *current = bisect_find_arm(b, 0);
	bool restarted = survey->trials && current && current->count &&
	                 current->slots[0].launch > b->survey->arm->slots[0].launch;
	int64_t number = 0;

	if (status->phase == SEARCH_NOT_REPRODUCED && survey->failed && restarted &&
	    !current->tally.failed)
		add_text(findings,
		         "A restart alone cured it: %lld/%lld trials failed on the server as it "
		         "was found, and none "
		         "of %lld after it was started again unchanged. Suspect state that builds "
		         "up, such as the prefix cache.",
		         (long long)survey->failed, (long long)survey->trials,
		         (long long)current->tally.trials);
	if (json_get(manifest, STUCK_LAUNCH))
		add_text(findings,
		         "Failures cluster: the server was healthy and then kept failing, which "
		         "points to a poisoned cache.%s",
		         b->lab->host ? ""
		                      : " Without restarts between configurations, no flag can be "
		                        "cleared.");
	json_foreach(launch, json_array(manifest, "launches")) {
		number++;
		if (json_string(launch, "died"))
			add_text(findings, "In launch %lld (%s) the server %s.", (long long)number,
			         json_string_or(launch, "config", CURRENT_LABEL),
			         json_string(launch, "died"));
	}
	json_foreach(entry, json_array(manifest, "scenarios")) {
		if (json_true(entry, "may_be_copies") && !json_string(entry, "skipped")) {
			add_text(findings, "With temperature 0 or a fixed seed, trials may be "
			                   "copies of one, and then the 5%% "
			                   "bound on blaming an innocent flag does not hold.");
			break;
		}
	}
}

cJSON *bisect_result(const struct bisect *b)
{
	const cJSON *manifest = b->lab->dir->manifest, *launches = json_array(manifest, "launches");
	cJSON *json = json_new_object(), *configurations = json_new_array();
	int64_t trials = add_configuration(configurations, b, b->survey->arm);
	bool first_was_ours = json_true(json_first(launches), "first");
	struct search_status status;

	bisect_status(b, &status);
	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "verdict", NULL);

	cJSON *fixes = json_set(json, "fixes", json_new_array());

	for (size_t i = 0; i < status.fix_count; i++)
		json_push(fixes, fix_json(b, &status.fixes[i]));
	sort_flags(json, b, &status);
	json_set_string(json, "verdict", verdict_of(b, &status, json));
	for (size_t i = 0; i < b->arm_count; i++)
		trials += add_configuration(configurations, b, b->arms[i]);
	json_set_integer(json, "trials", trials);
	json_set_integer(json, "restarts", cJSON_GetArraySize(launches) - first_was_ours);
	json_set(json, "configurations", configurations);
	json_set(json, "unrunnable", json_new_object());
	json_foreach(entry, json_array(manifest, UNRUNNABLE))
		json_set_string(json_get(json, "unrunnable"), json_string_or(entry, "config", ""),
		                json_string(entry, "reason"));
	add_findings(json_set(json, "findings", json_new_array()), b, &status);
	return json;
}
