/* Takes the trials of an earlier run of the session for the user's own, if they are alike. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "bisect/state.h"

struct trials {
	struct trial *items;
	size_t count;
};

static void collect(void *arg, const struct trial *trial)
{
	struct trials *trials = arg;

	*PUSH(trials->items, trials->count) = *trial;
}

/* The only one that is played; or NULL. */
static const struct task_record *only_task(const struct manifest *manifest)
{
	const struct task_record *only = NULL;

	for (size_t i = 0; i < manifest->task_count; i++) {
		if (manifest->tasks[i].skipped)
			continue;
		if (only)
			return NULL;
		only = &manifest->tasks[i];
	}
	return only;
}

static bool are_alike(const struct manifest *run, const struct manifest *bisect)
{
	const struct task_record *was = only_task(run), *is = only_task(bisect);
	const struct settings *a = &run->settings, *b = &bisect->settings;

	return text_is_one_of(run->command, "run fix") && !run->sweep_count && was && is &&
	       was->fingerprint && text_equal(was->fingerprint, is->fingerprint) &&
	       was->size == is->size && text_equal(run->server.model, bisect->server.model) &&
	       was->api == is->api && a->api == b->api && json_equal(a->set, b->set) &&
	       a->concurrency == b->concurrency && a->slots == b->slots &&
	       a->no_abort == b->no_abort && a->nudges == b->nudges &&
	       a->timeouts.first_seconds == b->timeouts.first_seconds &&
	       a->timeouts.idle_seconds == b->timeouts.idle_seconds;
}

/* The launches of the steps after this run; negative if it is no run of the session. */
static int64_t launches_since(const struct session *s, const struct rundir *run)
{
	int64_t launches = 0;

	for (const struct step *step = s->steps; step; step = step->earlier) {
		if (&step->dir == run)
			return launches;
		launches += (int64_t)step->dir.manifest.launch_count;
	}
	return -1;
}

/* Keeps the trials that began before any that met a second launch. */
static void keep_first_launch(struct trials *trials)
{
	int64_t launch = trials->items->launch, end = INT64_MAX;
	size_t kept = 0;

	for (size_t i = 0; i < trials->count; i++)
		if (trials->items[i].launch != launch)
			end = MIN(end, trials->items[i].number);
	for (size_t i = 0; i < trials->count; i++)
		if (trials->items[i].number < end)
			trials->items[kept++] = trials->items[i];
	trials->count = kept;
}

static int copy_trials(struct bisect *b, const struct trials *trials, struct error *err)
{
	for (struct trial *trial = trials->items; trial < trials->items + trials->count; trial++) {
		snprintf(trial->task, sizeof(trial->task), "%s", only_task(b->manifest)->name);
		snprintf(trial->config, sizeof(trial->config), CURRENT_LABEL);
		trial->sequence = trial->number;
		trial->launch = 0;
		*trial->saved = '\0';
		if (rundir_append(&b->step->dir, trial, err) < 0)
			return -1;
		trial_log_record(&b->log, trial);
		b->manifest->quick->borrowed++;
	}
	return 0;
}

static int borrow(struct bisect *b, struct trials *trials, int64_t since, struct error *err)
{
	const struct manifest *run = &b->params->control->manifest;
	int64_t launch = trials->items->launch;
	bool is_same = !since && launch == (int64_t)run->launch_count;
	bool was_own =
		launch || b->step->session->target.simulated || (is_same && bisect_owns_launch(b));

	/* What a server did before it was first restarted is no control for anything after. */
	if (!is_same && !was_own)
		return 0;
	keep_first_launch(trials);
	quick_pass_add_sitting(b, was_own ? SITTING_STARTED : SITTING_FOUND);
	if (copy_trials(b, trials, err) < 0)
		return -1;
	if (is_same && run->unfinished_tokens)
		quick_pass_add_sitting(b, SITTING_SAME);
	progress_note(b->runner->ctx.progress,
	              "the %zu trial%s just played will stand for your own setup", trials->count,
	              plural((int64_t)trials->count));
	return is_same;
}

int bisect_borrow_control(struct bisect *b, struct error *err)
{
	const struct rundir *run = b->params->control;
	int64_t since = run ? launches_since(b->step->session, run) : -1;
	struct trials trials = { 0 };

	if (since < 0 || b->log.count || !are_alike(&run->manifest, b->manifest))
		return 0;

	int rc = rundir_each_trial(run, collect, &trials, err);

	if (rc == 0 && trials.count)
		rc = borrow(b, &trials, since, err);
	free(trials.items);
	return rc;
}
