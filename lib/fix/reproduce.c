/* Making the failure happen, and seeing in which scenario and which turn it does. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "fix/steps.h"
#include "stats/search.h"
#include "trial/stored_plan.h"

enum {
	FAILURES_TO_CHOOSE = 3, /* a scenario or a turn, on which the search then starts afresh */
	FAILURES_FOR_CONTROL = 5,
	FAILURES_WITHOUT_PASS = 6, /* to choose one that may yet prove to be beyond the model */
};

/* The share of the failures that one turn must have, to be replayed alone. */
#define GATHERED_SHARE 0.75

/* What a scenario's trials have shown. */
struct sightings {
	struct tally tally;
	int64_t begun;
	int64_t modes[MODE_COUNT];
	bool has_several_requests;
	struct trial *failures;
	size_t failure_count;
};

struct census {
	const struct plan *plan;
	mode_set counted;
	struct sightings *tasks;
	struct tally all;
	int64_t played;
};

static void count_trial(void *arg, const struct trial *trial)
{
	struct census *c = arg;
	const struct task *task = plan_find(c->plan, trial->task);
	enum mode mode = trial->finding.mode;

	if (!task ||
	    (*trial->config && !text_is_one_of(trial->config, SURVEY_LABEL " " CURRENT_LABEL)))
		return;

	struct sightings *seen = &c->tasks[task - c->plan->tasks];
	bool failed = MODE_BIT(mode) & c->counted;

	c->played++;
	seen->begun = MAX(seen->begun, trial->number);
	seen->has_several_requests |= trial->turn > 1 || trial->step > 1;
	if (MODE_BIT(mode) & modes_ending_early(c->counted))
		return;
	seen->modes[mode]++;
	seen->tally = (struct tally){ seen->tally.failed + failed, seen->tally.trials + 1 };
	c->all = (struct tally){ c->all.failed + failed, c->all.trials + 1 };
	if (failed && text_starts(trial->saved, "failures/"))
		*PUSH(seen->failures, seen->failure_count) = *trial;
}

static int census_take(struct census *c, const struct plan *plan, const struct rundir *dir,
                       struct error *err)
{
	*c = (struct census){ plan, dir->manifest.settings.fail_on,
		              xcalloc(plan->count + 1, sizeof(*c->tasks)) };
	return rundir_each_trial(dir, count_trial, c, err);
}

static void census_release(struct census *c)
{
	for (size_t i = 0; i < c->plan->count; i++)
		free(c->tasks[i].failures);
	free(c->tasks);
}

/* No setting cures a scenario that is beyond the model, so that one comes last. */
static double weight_of(const struct sightings *seen)
{
	double failed = (double)seen->tally.failed;

	return modes_show_inability(seen->modes) ? failed / (failed + 1) : failed;
}

static size_t worst_task(const struct census *c)
{
	size_t worst = 0;

	for (size_t i = 1; i < c->plan->count; i++)
		if (weight_of(&c->tasks[i]) > weight_of(&c->tasks[worst]))
			worst = i;
	return worst;
}

/* One of the commonest mode, from the turn that has most of those; NULL if none was saved. */
static const struct trial *typical_failure(const struct sightings *seen, mode_set counted,
                                           bool *is_gathered)
{
	enum mode mode = mode_commonest(seen->modes, counted);
	const struct trial *end = seen->failures + seen->failure_count, *typical = NULL;
	int64_t most = 0;

	for (const struct trial *one = seen->failures; one < end; one++) {
		int64_t alike = 0;

		for (const struct trial *other = seen->failures; other < end; other++)
			alike += other->turn == one->turn && other->step == one->step;
		if (alike > most && one->finding.mode == mode) {
			most = alike;
			typical = one;
		}
	}
	/* The later modes are told by what the scenario expects, which a bare request lacks. */
	*is_gathered = seen->has_several_requests && mode < MODE_TOOL_LOOP &&
	               most >= FAILURES_TO_CHOOSE &&
	               (double)most >= GATHERED_SHARE * (double)seen->tally.failed;
	return typical;
}

static void note_scenario(struct fix_notes *notes, const struct census *c, const char *folder)
{
	const struct task *task = &c->plan->tasks[worst_task(c)];

	xreplace(&notes->name, task->name);
	xtake(&notes->scenario, xasprintf("%s/scenarios/%s.json", folder, task->name));
	notes->context = task->size;
	notes->is_clients = task->scenario->is_request;
	notes->seen = c->tasks[worst_task(c)].tally;
}

int fix_take_from(struct fix_result *f, const struct earlier_run *earlier,
                  struct strlist *scenarios, struct error *err)
{
	const struct rundir *run = &earlier->run;
	struct plan plan = { 0 };
	struct census c = { &plan };

	if (!run->path || manifest_is_of(&run->manifest, "watch") ||
	    saved_exchange_in(f->given->scenarios.items[0])) {
		strlist_extend(scenarios, &earlier->scenario);
		return 0;
	}

	int rc = plan_load(&plan, run, err) < 0 ? -1 : census_take(&c, &plan, run, err);

	if (rc == 0 && c.all.failed) {
		const struct sightings *seen = &c.tasks[worst_task(&c)];
		const struct trial *typical =
			typical_failure(seen, c.counted, &f->notes.replays_turn);

		note_scenario(&f->notes, &c, run->path);
		f->notes.mode = mode_commonest(seen->modes, c.counted);
		strlist_take(scenarios, f->notes.replays_turn ? path_join(run->path, typical->saved)
		                                              : xstrdup(f->notes.scenario));
	} else if (rc == 0) {
		strlist_extend(scenarios, &earlier->scenario);
	}
	if (c.tasks)
		census_release(&c);
	plan_release(&plan);
	return rc;
}

struct reproduction {
	struct step *step;
	struct census census;
	int64_t most_clean; /* trials without a failure */
};

static bool has_enough(const struct reproduction *r)
{
	const struct census *c = &r->census;
	const struct sightings *seen = &c->tasks[worst_task(c)];
	bool is_gathered;

	typical_failure(seen, c->counted, &is_gathered);

	bool has_choice = plan_runnable(c->plan) > 1;
	int wanted = has_choice && !modes_completed(seen->modes) ? FAILURES_WITHOUT_PASS
	             : has_choice || is_gathered                 ? FAILURES_TO_CHOOSE
	                                                         : FAILURES_FOR_CONTROL;

	if (has_choice && modes_show_inability(seen->modes))
		return c->played >= r->most_clean;
	return seen->tally.failed >= wanted ||
	       c->played >= r->most_clean +
	                            (c->all.failed ? SEARCH_STRAY_TRIALS - SEARCH_CLEAN_TRIALS : 0);
}

/* Each scenario gets a trial, and one that has failed gets more for as long as it looks likeliest.
 */
static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct reproduction *r = arg;
	struct sightings *best = NULL;
	double best_rate = 0;

	for (size_t i = 0; i < r->step->plan.count && !has_enough(r); i++) {
		struct sightings *seen = &r->census.tasks[i];
		double failed = modes_show_inability(seen->modes) ? 0 : (double)seen->tally.failed;
		double rate = (failed + 0.3) / ((double)seen->begun + 1);
		struct task *task = &r->step->plan.tasks[i];

		/* Of equals, the shortest goes first. */
		if (task->skipped || rate < best_rate ||
		    (best && rate == best_rate && task->prompt_tokens >= spec->task->prompt_tokens))
			continue;
		best = seen;
		best_rate = rate;
		spec->task = task;
	}
	if (best)
		*spec = (struct trial_spec){ spec->task, ++best->begun };
	return best != NULL;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct reproduction *r = arg;

	count_trial(&r->census, trial);
	return !has_enough(r);
}

static void describe(void *arg, struct buf *line)
{
	const struct reproduction *r = arg;
	const struct runner *runner = &r->step->runner;
	const struct census *c = &r->census;
	double each = (clock_seconds() - runner->started_at) / (double)MAX(runner->trials_run, 1);

	buf_addf(line, "%lld of %lld trials have failed", (long long)c->all.failed,
	         (long long)c->all.trials);
	if (runner->active_count)
		buf_addf(line, " · now playing %s", runner->active[0]->trial.task);
	if (runner->trials_run && !c->all.failed && c->played < r->most_clean)
		buf_addf(line, " · %s more if none does",
		         format_seconds(each * (double)(r->most_clean - c->played)).s);
}

static enum stop play(struct reproduction *r, struct error *err)
{
	struct step *step = r->step;
	struct schedule schedule = { next_spec, take_trial, r };
	enum stop stop = runner_run(&step->runner, schedule, err);

	if (stop != STOP_DONE || r->census.all.failed || step->settings.concurrency == 1 ||
	    !step->settings.fills_slots)
		return stop;
	progress_note(step->runner.ctx.progress,
	              "nothing has failed with %lld requests at once; trying them one at a time",
	              (long long)step->settings.concurrency);
	step->settings.concurrency = 1;
	step->settings.fills_slots = false;
	settings_copy(&step->dir.manifest.settings, &step->settings);
	r->most_clean = r->census.played + SEARCH_CLEAN_TRIALS;
	return runner_run(&step->runner, schedule, err);
}

static void conclude(struct fix_result *f, const struct census *c, int64_t counts[MODE_COUNT])
{
	struct fix_notes *notes = &f->notes;
	const struct sightings *seen = &c->tasks[worst_task(c)];
	enum mode mode = mode_commonest(seen->modes, c->counted);
	bool is_gathered;
	const struct trial *typical = typical_failure(seen, c->counted, &is_gathered);

	memcpy(counts, seen->modes, sizeof(seen->modes));
	if (notes->failure)
		return;
	if (notes->mode != MODE_OK && mode != MODE_OK && !seen->modes[notes->mode])
		strlist_addf(
			&notes->warnings,
			"The saved failure was %s, but here it fails as %s. That may be another "
			"fault%s.",
			modes[notes->mode].name, modes[mode].name,
			f->step->settings.concurrency > 1 ? ", which -j 1 may avoid" : "");
	notes->is_beyond_model = modes_show_inability(seen->modes) && plan_runnable(c->plan) > 1;
	if (!notes->replays_turn)
		note_scenario(notes, c, f->step->dir.path);
	if (!typical || c->all.failed < 2) {
		notes->seen = c->all;
		return;
	}
	if (mode_has(mode, TRAIT_REFUSAL))
		strlist_addf(&notes->warnings, "The server refuses the request. %s",
		             typical->finding.evidence);
	notes->mode = mode;
	notes->replays_turn |= is_gathered;
	notes->failure = path_join(f->step->dir.path, typical->saved);
}

enum stop fix_reproduce(struct fix_result *f, int64_t counts[MODE_COUNT], struct error *err)
{
	struct step *step = f->step;
	struct reproduction r = { step, .most_clean = SEARCH_CLEAN_TRIALS };
	enum stop stop =
		census_take(&r.census, &step->plan, &step->dir, err) < 0 ? STOP_ERROR : STOP_DONE;

	if (stop == STOP_DONE && !f->notes.failure) {
		fix_announce(f, STAGE_REPRODUCE, "making the failure happen");
		step_show_progress(step, describe, &r);
		stop = play(&r, err);
		step_hide_progress(step);
	}
	if (stop == STOP_DONE && !r.census.all.failed &&
	    2 * r.census.all.trials < r.census.played) {
		error_setup(err, "most trials ended early, in a way that --fail-on does not count");
		stop = STOP_ERROR;
	}
	if (stop == STOP_DONE)
		conclude(f, &r.census, counts);
	else
		f->notes.seen = f->notes.replays_turn ? f->notes.seen : r.census.all;
	census_release(&r.census);
	return stop;
}
