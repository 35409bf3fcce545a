/* What a proved fix does: in each scenario, and besides removing the failures. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bisect/records.h"
#include "bisect/state.h"
#include "session/remedy.h"
#include "trial/configuration.h"

#define NOTABLE_DROP 0.10
#define NOTABLE_CHANCE 0.05

static int64_t completed(const struct trial_counts *s)
{
	return s->modes[MODE_OK] + s->modes[MODE_WRONG_ANSWER];
}

static double share_right(const struct trial_counts *s)
{
	return completed(s) ? (double)s->modes[MODE_OK] / (double)completed(s) : NAN;
}

/* The side effects are of all of a configuration's completed trials, not only the proof's. */
static struct fix_trials describe_trials(struct tally proof, const struct trial_counts *s)
{
	bool timed = completed(s) && s->completed_seconds > 0;

	return (struct fix_trials){
		.tally = proof,
		.completed = completed(s),
		.right_answers = share_right(s),
		.seconds_per_trial = timed ? s->completed_seconds / (double)completed(s) : NAN,
		.tokens_per_second =
			timed ? (double)s->completed_tokens / s->completed_seconds : NAN,
	};
}

/* Also the failures that --fail-on does not count. */
static struct tally all_failures(const struct trial_counts *s)
{
	int64_t failed = 0;

	for (enum mode m = 0; m < MODE_COUNT; m++)
		failed += MODE_BIT(m) & MODES_FAILING ? s->modes[m] : 0;
	return (struct tally){ MAX(failed, s->tally.failed), s->trials };
}

/* The proof is of all scenarios together, and so of a single one only if it is alone. */
static enum fix_effect judge_scenario(const struct trial_counts *before,
                                      const struct trial_counts *after, bool is_alone)
{
	struct tally was = all_failures(before), is = all_failures(after);

	if (is_alone || (tally_excess_p(before->tally, after->tally) <= NOTABLE_CHANCE &&
	                 !counts_hide_failures(before, after)))
		return EFFECT_FIXED;
	if (tally_excess_p(is, was) <= NOTABLE_CHANCE)
		return EFFECT_WORSE;
	if (is.failed)
		return EFFECT_FAILS;
	return was.failed || !was.trials || !is.trials ? EFFECT_UNDECIDED : EFFECT_UNAFFECTED;
}

static struct mode_tally mode_tally_of(const struct trial_counts *s)
{
	struct mode_tally counts = { s->tally };

	memcpy(counts.modes, s->modes, sizeof(counts.modes));
	return counts;
}

/* Also of the modes that --fail-on leaves out. */
static void warn_of_new_failures(struct strlist *warnings, const char *name,
                                 const struct trial_counts *before,
                                 const struct trial_counts *after)
{
	for (enum mode m = 0; m < MODE_COUNT; m++) {
		struct tally was = { before->modes[m], before->trials },
			     is = { after->modes[m], after->trials };

		if (MODE_BIT(m) & MODES_FAILING && is.failed &&
		    (!was.failed || tally_excess_p(is, was) <= NOTABLE_CHANCE))
			strlist_addf(warnings,
			             "With this fix %lld/%lld trials of %s ended in %s, against "
			             "%lld/%lld without it.",
			             (long long)is.failed, (long long)is.trials, name,
			             modes[m].name, (long long)was.failed, (long long)was.trials);
	}
}

static struct trial_counts count_side(struct sides sides, const char *label,
                                      const struct task *task)
{
	return trial_log_count(sides.log, (struct trial_filter){ label, task, sides.stays_bad });
}

const char *sides_doubt(struct sides sides)
{
	struct trial_counts before = count_side(sides, sides.without, NULL),
			    after = count_side(sides, sides.with, NULL);

	if (counts_are_copies(&before) || counts_are_copies(&after))
		return "the trials may be copies of one, and any change can turn a single reply";
	if (counts_hide_failures(&before, &after))
		return "about as many trials end early instead, before a counted failure could "
		       "show";
	return NULL;
}

static void add_scenarios(struct fix_record *record, struct sides sides)
{
	size_t count = plan_runnable(sides.log->plan);

	for (size_t i = 0; i < count; i++) {
		const struct task *task = plan_pick(sides.log->plan, i);
		struct trial_counts before = count_side(sides, sides.without, task),
				    after = count_side(sides, sides.with, task);

		*PUSH(record->scenarios, record->scenario_count) =
			(struct fix_scenario){ xstrdup(task->name),
			                       judge_scenario(&before, &after, count == 1),
			                       mode_tally_of(&before), mode_tally_of(&after) };
		warn_of_new_failures(&record->warnings, task->name, &before, &after);
	}
}

struct fix_record sides_describe(struct sides sides, struct tally proof_before,
                                 struct tally proof_after)
{
	struct trial_counts before = count_side(sides, sides.without, NULL),
			    after = count_side(sides, sides.with, NULL);
	struct fix_record record = { .before = describe_trials(proof_before, &before),
		                     .after = describe_trials(proof_after, &after) };

	add_scenarios(&record, sides);
	if (share_right(&after) <= share_right(&before) - NOTABLE_DROP)
		strlist_addf(&record.warnings,
		             "Right answers dropped from %lld/%lld to %lld/%lld of the "
		             "completed trials.",
		             (long long)before.modes[MODE_OK], (long long)completed(&before),
		             (long long)after.modes[MODE_OK], (long long)completed(&after));
	if (after.tally.failed)
		strlist_add(&record.warnings,
		            "Some failures remain. Apply this fix and bisect again: a "
		            "second cause looks like background.");
	return record;
}

static struct sides sides_of(const struct bisect *b, const struct fix *fix)
{
	return (struct sides){ &b->log, CURRENT_LABEL,
		               bisect_find_combination(b, fix->flags)->config.label,
		               bisect_stays_bad(b) };
}

const char *bisect_doubt_proof(const struct bisect *b, const struct fix *fix)
{
	return sides_doubt(sides_of(b, fix));
}

struct fix_record bisect_describe_fix(const struct bisect *b, const struct fix *fix)
{
	const struct strlist *edits = &bisect_find_combination(b, fix->flags)->config.edits;
	const struct launch_config *launch = session_launch_config(b->step->session);
	struct fix_record record = sides_describe(sides_of(b, fix), fix->before, fix->after);

	record.change = change_describe(edits, step_api(b->step), launch,
	                                b->step->session->target.launcher);
	record.bank = quick_pass_bank(b, fix->flags);
	bisect_names(b, fix->flags, &record.flags);
	if (edits_lower_precision(edits, launch))
		strlist_add(&record.warnings,
		            "This lowers precision. The added noise may only mask the "
		            "fault, and can cost quality.");
	for (int i = 0; i < b->count; i++)
		if (fix->flags & FLAG_BIT(i) && b->tested[i]->note)
			strlist_add(&record.notes, b->tested[i]->note);
	return record;
}

void bisect_add_remedies(const struct bisect *b)
{
	struct bisect_record *found = b->manifest->result;

	for (size_t i = 0; i < found->fix_count; i++) {
		struct fix_record *fix = &found->fixes[i];
		char *name = i ? xasprintf("fix-%zu.patch", i + 1) : xstrdup(FIX_PATCH);
		struct strlist edits = { 0 };
		struct remedy remedy = { 0 };

		flags_add_edits(&b->manifest->flags, &fix->flags, &edits);
		remedy_plan(&remedy, b->step, &edits, plan_pick(b->plan, 0)->scenario->is_request);
		fix->patch = remedy_save(&remedy, &b->step->dir, name);
		fix->patch_folder = fix->patch ? file_patch_folder(&remedy.patch) : NULL;
		/* Without a patch, the request's change is the one that is shown. */
		for (size_t k = 0; k < edits.count && !fix->patch; k++)
			if (!edit_needs_restart(edits.items[k]))
				strlist_add(&fix->client_edits, edits.items[k]);
		edits_respell(&fix->client_edits, step_api(b->step));
		if (fix->patch) {
			strlist_extend(&fix->client_edits, &remedy.change.client_edits);
			strlist_extend(&fix->defaults, &remedy.change.defaulted);
		}
		remedy_release(&remedy);
		strlist_release(&edits);
		free(name);
	}
}
