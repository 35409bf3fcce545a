/* The trials before the search, which choose its scenario and its flags. */
#include "bisect/survey.h"

#include "bisect/state.h"
#include "stats/poison.h"
#include "trial/stored_plan.h"

enum { FEWEST_ROUNDS = 3 /* so that one quick failure does not choose the scenario */ };

struct survey {
	struct trial_log *log;
	struct configuration config;
};

struct trial_counts survey_count(const struct trial_log *log)
{
	return trial_log_count(log, (struct trial_filter){ SURVEY_LABEL });
}

/* The survey waits for enough failures to show a server that stays bad. */
static bool has_enough(const struct trial_log *log, int64_t running, int64_t clean)
{
	struct trial_counts counts = survey_count(log);
	int64_t fewest = FEWEST_ROUNDS * (int64_t)plan_runnable(log->plan);

	return !fewest ||
	       (counts.trials + running >= fewest &&
	        (counts.tally.trials + running >= clean || counts.tally.failed >= POISON_STREAK ||
	         counts_mostly_ended_early(&counts)));
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct survey *s = arg;

	if (has_enough(s->log, (int64_t)s->log->runner->active_count, SEARCH_CLEAN_TRIALS))
		return false;

	int64_t number = trial_log_next_number(s->log, SURVEY_LABEL);

	*spec = (struct trial_spec){ plan_pick(s->log->plan, (uint64_t)number - 1), number,
		                     &s->config };
	trial_log_begin(s->log, spec);
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct survey *s = arg;

	trial_log_record(s->log, trial);

	return true;
}

static enum stop run_trials(struct trial_log *log, struct error *err)
{
	struct survey s = { log };

	configuration_init(&s.config, SURVEY_LABEL, NULL);

	enum stop stop =
		runner_run(log->runner, (struct schedule){ next_spec, take_trial, &s }, err);

	trial_log_note_losses(log);
	log->runner->refused = NULL;
	configuration_release(&s.config);
	return stop;
}

bool survey_order(const struct trial_log *log, int64_t clean, const struct fleet_view *view,
                  uint32_t config, struct fleet_order *order)
{
	struct trial_counts counts = survey_count(log);
	int64_t running = 0;

	for (size_t i = 0; i < view->count; i++)
		running += view->trials[i].state == FLEET_RUNNING;

	bool is_enough = has_enough(log, running, clean);

	*order = (struct fleet_order){ config, is_enough ? 0 : view->streams };
	/* A server must still be asked, for it to find that nothing can be judged. */
	if (!running && !counts.tally.failed && counts_mostly_ended_early(&counts))
		order->running = 1;
	return running || order->running;
}

static bool order(void *arg, const struct fleet_view *view, int slot, struct fleet_order *next)
{
	(void)slot;
	return survey_order(((struct survey *)arg)->log, SEARCH_CLEAN_TRIALS, view, 0, next);
}

static uint32_t number_of(void *arg, const char *label)
{
	(void)arg;
	(void)label;
	return 0;
}

static struct configuration *configuration(void *arg, uint32_t config)
{
	(void)config;
	return &((struct survey *)arg)->config;
}

static enum stop run_on_fleet(struct bisect *b, struct error *err)
{
	static const struct director director = { order, number_of, configuration,
		                                  .takes_tasks_in_turn = true };
	struct survey s = { &b->log };
	struct dispatch d = { b->step, &b->log, &director, &s };

	configuration_init(&s.config, SURVEY_LABEL, NULL);
	b->surveyors = &d;

	enum stop stop = dispatch_run(&d, err);

	b->surveyors = NULL;
	dispatch_release(&d);
	configuration_release(&s.config);
	return stop;
}

enum stop survey_run(struct bisect *b, struct error *err)
{
	enum stop stop = STOP_DONE;
	size_t before;

	if (b->step->settings.servers > 1)
		return run_on_fleet(b, err);
	/* After an outage the survey makes up for the trials that were set aside. */
	do {
		before = b->log.recorded;
		stop = run_trials(&b->log, err);
		if (stop == STOP_DONE && bisect_suspects_outage(b))
			stop = bisect_check_outage(b, err);
	} while (stop == STOP_DONE && b->log.recorded > before);

	struct trial_counts counts = survey_count(&b->log);

	if (stop != STOP_DONE || counts.tally.failed || !counts_mostly_ended_early(&counts))
		return stop;
	stop = bisect_check_outage(b, err);
	if (stop != STOP_DONE)
		return stop;
	counts_explain_early_endings(&counts, b->step->settings.fail_on, err);
	return STOP_ERROR;
}

static struct trial_counts count_task(const struct trial_log *log, size_t index)
{
	return trial_log_count(log,
	                       (struct trial_filter){ SURVEY_LABEL, &log->plan->tasks[index] });
}

static const struct task *fastest_to_fail(const struct trial_log *log, bool must_complete)
{
	const struct task *best = NULL;
	struct trial_counts most = { 0 };

	for (size_t i = 0; i < log->plan->count; i++) {
		struct trial_counts counts = count_task(log, i);

		if (counts.tally.failed && (!must_complete || modes_completed(counts.modes)) &&
		    (!best || (double)counts.tally.failed * most.seconds >
		                      (double)most.tally.failed * counts.seconds)) {
			best = &log->plan->tasks[i];
			most = counts;
		}
	}
	return best;
}

/* No setting cures a scenario that is beyond the model. */
static const struct task *best_task(const struct trial_log *log)
{
	bool is_weak = false;

	for (size_t i = 0; i < log->plan->count; i++) {
		struct trial_counts counts = count_task(log, i);

		is_weak |= modes_show_inability(counts.modes);
	}

	const struct task *best = is_weak ? fastest_to_fail(log, true) : NULL;

	return best ? best : fastest_to_fail(log, false);
}

void survey_choose_scenario(struct step *step, const struct trial_log *log)
{
	const struct task *best = best_task(log);

	for (struct task *task = step->plan.tasks; task < step->plan.tasks + step->plan.count;
	     task++)
		if (task != best && !task->skipped)
			task->skipped = xstrdup("another scenario fails more often");
	progress_note(step->runner.ctx.progress,
	              "using %s, the scenario with the most failures a minute", best->name);
	step->dir.manifest.choose_scenario = false;
	plan_note_findings(&step->plan, &step->dir.manifest);
}
