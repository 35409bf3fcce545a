#include "bisect/survey.h"

#include "stats/poison.h"

enum { FEWEST_ROUNDS = 3 /* so that one quick failure does not choose the scenario */ };

struct survey {
	struct trial_log *trial_log;
	struct variant variant;
	void (*step)(void *arg);
	void *arg;
};

struct sums survey_sum(const struct trial_log *trial_log)
{
	return trial_log_sum(trial_log, (struct selection){ SURVEY_LABEL });
}

/* The failures are enough to show a server that has stayed bad, before a restart hides that. */
static bool has_enough(const struct trial_log *trial_log)
{
	struct sums sums = survey_sum(trial_log);
	int64_t running = (int64_t)trial_log->runner->active_count;
	int64_t fewest = FEWEST_ROUNDS * (int64_t)plan_playable(trial_log->plan);

	return !fewest || (sums.trials + running >= fewest &&
	                   (sums.tally.trials + running >= SEARCH_CLEAN_TRIALS ||
	                    sums.tally.failed >= POISON_STREAK || sums_mostly_ended_early(&sums)));
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct survey *s = arg;

	if (has_enough(s->trial_log))
		return false;

	int64_t number = trial_log_next_number(s->trial_log, SURVEY_LABEL);

	*spec = (struct trial_spec){ plan_pick(s->trial_log->plan, (uint64_t)number - 1), number,
		                     &s->variant };
	trial_log_begin(s->trial_log, spec);
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct survey *s = arg;

	trial_log_record(s->trial_log, trial);
	s->step(s->arg);
	return true;
}

enum stop survey_run(struct trial_log *trial_log, void (*step)(void *arg), void *arg,
                     struct error *err)
{
	struct survey s = { trial_log, .step = step, .arg = arg };

	variant_init(&s.variant, SURVEY_LABEL, &(struct strlist){ 0 });

	enum stop stop =
		runner_run(trial_log->runner, (struct schedule){ next_spec, take_trial, &s }, err);

	trial_log_note_losses(trial_log);
	trial_log->runner->refused = NULL;
	variant_release(&s.variant);
	return stop;
}

const struct task *survey_best_task(const struct trial_log *trial_log)
{
	const struct task *best = NULL;
	struct sums most = { 0 };

	for (size_t i = 0; i < trial_log->plan->count; i++) {
		const struct task *task = &trial_log->plan->tasks[i];
		struct sums sums =
			trial_log_sum(trial_log, (struct selection){ SURVEY_LABEL, task });

		if (sums.tally.failed &&
		    (!best || (double)sums.tally.failed * most.seconds >
		                      (double)most.tally.failed * sums.seconds)) {
			best = task;
			most = sums;
		}
	}
	return best;
}
