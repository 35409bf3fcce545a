/* What a proved fix does: in each scenario, and besides removing the failures. */
#include <math.h>

#include "base/text.h"
#include "bisect/bisect.h"
#include "bisect/change.h"

#define NOTABLE_DROP 0.10
#define NOTABLE_CHANCE 0.05

static int64_t completed(const struct sums *s)
{
	return s->modes[MODE_OK] + s->modes[MODE_WRONG_ANSWER];
}

static double share_right(const struct sums *s)
{
	return completed(s) ? (double)s->modes[MODE_OK] / (double)completed(s) : NAN;
}

/* From all of a configuration's completed trials, not only those of the proof. */
static void add_side_effects(cJSON *json, const struct sums *s)
{
	bool timed = completed(s) && s->completed_seconds > 0;

	json_set_integer(json, "completed", completed(s));
	json_set_number(json, "right_answers", share_right(s));
	json_set_number(json, "seconds_per_trial",
	                timed ? s->completed_seconds / (double)completed(s) : NAN);
	json_set_number(json, "tokens_per_second",
	                timed ? (double)s->completed_tokens / s->completed_seconds : NAN);
}

/* Whether or not --fail-on counts them. */
static struct tally all_failures(const struct sums *s)
{
	int64_t failed = 0;

	for (enum mode m = 0; m < MODE_COUNT; m++)
		failed += MODE_BIT(m) & MODES_FAILING ? s->modes[m] : 0;
	return (struct tally){ MAX(failed, s->tally.failed), s->trials };
}

/* The proof is of all scenarios together, and so of a single one only if it is alone. */
static const char *judge_scenario(const struct sums *before, const struct sums *after,
                                  bool is_alone)
{
	struct tally was = all_failures(before), is = all_failures(after);

	if (is_alone || (tally_excess_p(before->tally, after->tally) <= NOTABLE_CHANCE &&
	                 !sums_hide_failures(before, after)))
		return "fixed";
	if (tally_excess_p(is, was) <= NOTABLE_CHANCE)
		return "worse";
	if (is.failed)
		return "fails";
	return was.failed || !was.trials || !is.trials ? "undecided" : "unaffected";
}

static cJSON *side_json(const struct sums *s)
{
	cJSON *json = tally_json(s->tally);

	json_set(json, "modes", mode_counts_to_json(s->modes));
	return json;
}

/* Also of the modes that --fail-on leaves out. */
static void warn_of_new_failures(cJSON *warnings, const char *name, const struct sums *before,
                                 const struct sums *after)
{
	for (enum mode m = 0; m < MODE_COUNT; m++) {
		struct tally was = { before->modes[m], before->trials },
			     is = { after->modes[m], after->trials };

		if (MODE_BIT(m) & MODES_FAILING && is.failed &&
		    (!was.failed || tally_excess_p(is, was) <= NOTABLE_CHANCE))
			json_push_textf(warnings,
			                "With this fix %lld/%lld trials of %s ended in %s, against "
			                "%lld/%lld without it.",
			                (long long)is.failed, (long long)is.trials, name,
			                modes[m].name, (long long)was.failed,
			                (long long)was.trials);
	}
}

static void add_scenarios(cJSON *json, cJSON *warnings, const struct bisect *b, flag_set config)
{
	cJSON *list = json_set(json, "scenarios", json_new_array());

	for (size_t i = 0; i < plan_playable(b->plan); i++) {
		const struct task *task = plan_pick(b->plan, i);
		struct sums before = bisect_evidence(b, 0, task),
			    after = bisect_evidence(b, config, task);
		cJSON *entry = json_push(list, json_new_object());

		json_set_string(entry, "name", task->name);
		json_set_string(entry, "verdict",
		                judge_scenario(&before, &after, plan_playable(b->plan) == 1));
		json_set(entry, "before", side_json(&before));
		json_set(entry, "after", side_json(&after));
		warn_of_new_failures(warnings, task->name, &before, &after);
	}
}

cJSON *bisect_fix_json(const struct bisect *b, const struct fix *fix)
{
	struct sums before = bisect_evidence(b, 0, NULL),
		    after = bisect_evidence(b, fix->flags, NULL);
	const struct strlist *edits = &bisect_find_arm(b, fix->flags)->edits;
	cJSON *json = json_new_object();

	json_set(json, "flags", bisect_names_json(b, fix->flags));
	add_side_effects(json_set(json, "before", tally_json(fix->before)), &before);
	add_side_effects(json_set(json, "after", tally_json(fix->after)), &after);
	change_describe(json, edits, b->launch, b->launcher);

	cJSON *warnings = json_set(json, "warnings", json_new_array());
	cJSON *notes = json_set(json, "notes", json_new_array());

	add_scenarios(json, warnings, b, fix->flags);
	if (share_right(&after) <= share_right(&before) - NOTABLE_DROP)
		json_push_textf(warnings,
		                "Right answers dropped from %lld/%lld to %lld/%lld of the "
		                "completed trials.",
		                (long long)before.modes[MODE_OK], (long long)completed(&before),
		                (long long)after.modes[MODE_OK], (long long)completed(&after));
	if (edits_lower_precision(edits, b->launch))
		json_push_textf(warnings,
		                "This lowers precision. The added noise may only mask the "
		                "fault, and can cost quality.");
	if (after.tally.failed)
		json_push_textf(warnings,
		                "Some failures remain. Apply this fix and bisect again: a "
		                "second cause looks like background.");
	for (int i = 0; i < b->count; i++)
		if (fix->flags & FLAG_BIT(i) && b->tested[i]->note)
			json_push_textf(notes, "%s", b->tested[i]->note);
	return json;
}
