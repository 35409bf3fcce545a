#include "diagnose/survey.h"

#include <stdlib.h>

enum {
	ENOUGH_FAILURES = 5,
	FEWEST_ROUNDS = 3, /* so that one quick failure does not choose the scenario */
};

void survey_init(struct survey *s, struct lab *lab, struct plan *plan)
{
	*s = (struct survey){ lab, plan, arm_new(0, SURVEY_LABEL, &(struct strlist){ 0 }),
		              xcalloc(plan->count, sizeof(struct yield)) };
}

void survey_release(struct survey *s)
{
	arm_free(s->arm);
	free(s->yields);
}

void survey_record(struct survey *s, const struct trial *trial)
{
	const struct task *task = plan_find(s->plan, trial->task);
	bool failed = s->lab->stage.settings->fail_on & MODE_BIT(trial->finding.mode);

	if (!task)
		return;

	struct yield *yield = &s->yields[task - s->plan->tasks];

	arm_record(s->arm, trial, failed);
	yield->trials++;
	yield->failed += failed;
	yield->seconds += trial->seconds;
}

static bool has_enough(const struct survey *s, int64_t trials)
{
	int64_t tasks = (int64_t)plan_playable(s->plan);

	return !tasks || trials >= MAX(SEARCH_CLEAN_TRIALS, FEWEST_ROUNDS * tasks) ||
	       (s->arm->tally.failed >= ENOUGH_FAILURES && trials >= FEWEST_ROUNDS * tasks);
}

static bool next_order(void *arg, struct order *order)
{
	struct survey *s = arg;

	if (has_enough(s, s->arm->tally.trials + (int64_t)s->lab->play_count))
		return false;

	int64_t number = arm_claim(s->arm);

	*order = (struct order){ plan_pick(s->plan, (uint64_t)number - 1), number,
		                 &s->arm->variant };
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct survey *s = arg;

	survey_record(s, trial);
	if (s->step)
		s->step(s->arg);
	return true;
}

enum stop survey_run(struct survey *s, struct error *err)
{
	return lab_run(s->lab, (struct schedule){ next_order, take_trial, s }, err);
}

struct task *survey_best_task(const struct survey *s)
{
	const struct yield *best = NULL;

	for (const struct yield *y = s->yields; y < s->yields + s->plan->count; y++)
		if (y->failed && (!best || (double)y->failed * best->seconds >
		                                   (double)best->failed * y->seconds))
			best = y;
	return best ? &s->plan->tasks[best - s->yields] : NULL;
}

void survey_suspects(const struct survey *s, struct strlist *names)
{
	mode_set left = s->lab->stage.settings->fail_on;

	for (;;) {
		enum mode commonest = MODE_COUNT;
		struct strlist flags = { 0 };

		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			if (left & MODE_BIT(mode) &&
			    s->arm->modes[mode] >
			            (commonest < MODE_COUNT ? s->arm->modes[commonest] : 0))
				commonest = mode;
		if (commonest == MODE_COUNT)
			return;
		left &= ~MODE_BIT(commonest);
		strlist_split(&flags, modes[commonest].flags, ' ');
		for (size_t i = 0; i < flags.count; i++)
			if (!strlist_has(names, flags.items[i]))
				strlist_add(names, flags.items[i]);
		strlist_release(&flags);
	}
}
