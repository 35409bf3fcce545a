#include "diagnose/survey.h"

#include "stats/poison.h"

enum { FEWEST_ROUNDS = 3 /* so that one quick failure does not choose the scenario */ };

struct survey {
	struct tape *tape;
	struct variant variant;
	void (*step)(void *arg);
	void *arg;
};

struct sums survey_sum(const struct tape *tape)
{
	return tape_sum(tape, (struct selection){ SURVEY_LABEL });
}

/* The failures are enough to show a server that has stayed bad, before a restart hides that. */
static bool has_enough(const struct tape *tape)
{
	struct sums sums = survey_sum(tape);
	int64_t running = (int64_t)tape->lab->play_count;
	int64_t fewest = FEWEST_ROUNDS * (int64_t)plan_playable(tape->plan);

	return !fewest || (sums.trials + running >= fewest &&
	                   (sums.tally.trials + running >= SEARCH_CLEAN_TRIALS ||
	                    sums.tally.failed >= POISON_STREAK || sums_are_void(&sums)));
}

static bool next_order(void *arg, struct order *order)
{
	struct survey *s = arg;

	if (has_enough(s->tape))
		return false;

	int64_t number = tape_next_number(s->tape, SURVEY_LABEL);

	*order = (struct order){ plan_pick(s->tape->plan, (uint64_t)number - 1), number,
		                 &s->variant };
	tape_begin(s->tape, order);
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct survey *s = arg;

	tape_record(s->tape, trial);
	s->step(s->arg);
	return true;
}

enum stop survey_run(struct tape *tape, void (*step)(void *arg), void *arg, struct error *err)
{
	struct survey s = { tape, .step = step, .arg = arg };

	variant_init(&s.variant, SURVEY_LABEL, &(struct strlist){ 0 });

	enum stop stop = lab_run(tape->lab, (struct schedule){ next_order, take_trial, &s }, err);

	tape_note_losses(tape);
	tape->lab->refused = NULL;
	variant_release(&s.variant);
	return stop;
}

const struct task *survey_best_task(const struct tape *tape)
{
	const struct task *best = NULL;
	struct sums most = { 0 };

	for (size_t i = 0; i < tape->plan->count; i++) {
		const struct task *task = &tape->plan->tasks[i];
		struct sums sums = tape_sum(tape, (struct selection){ SURVEY_LABEL, task });

		if (sums.tally.failed &&
		    (!best || (double)sums.tally.failed * most.seconds >
		                      (double)most.tally.failed * sums.seconds)) {
			best = task;
			most = sums;
		}
	}
	return best;
}
