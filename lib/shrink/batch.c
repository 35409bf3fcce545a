#include "shrink/batch.h"

#include <stdlib.h>

#include "shrink/reduce.h"
#include "stats/shrink_test.h"

enum { HITS_TO_KNOW_RATE = 10, MOST_FIRST_TRIALS = 200, MOST_CONTROL_TRIALS = 60 };

/* The accepted chance that the control fails all of its trials on a sound server. */
#define FALSE_ALARM_CHANCE 0.001

enum mode batch_commonest_failure(const struct batch *batch)
{
	return mode_commonest(batch->modes, batch->shrink->runner->ctx.settings->fail_on);
}

int64_t batch_hits(const struct batch *batch)
{
	enum mode mode =
		batch->shrink->count ? batch->shrink->mode : batch_commonest_failure(batch);

	return mode == MODE_OK ? 0 : batch->modes[mode];
}

bool has_a_failure(const struct batch *batch)
{
	return batch_hits(batch) || batch->trials >= SEARCH_CLEAN_TRIALS;
}

bool knows_the_rate(const struct batch *batch)
{
	return batch_hits(batch) >= HITS_TO_KNOW_RATE ||
	       batch->trials >= (batch_hits(batch) ? MOST_FIRST_TRIALS : SEARCH_CLEAN_TRIALS);
}

bool has_decided(const struct batch *batch)
{
	return shrink_test(batch_hits(batch), batch->trials, batch->shrink->rate) !=
	       SHRINK_UNDECIDED;
}

bool has_confirmed(const struct batch *batch)
{
	return batch->trials >= shrink_confirming_trials(batch->shrink->rate);
}

static double estimated_rate(struct tally tally)
{
	return (double)(tally.failed + 1) / (double)(tally.trials + 2);
}

bool has_passed_or_will_not(const struct batch *batch)
{
	struct tally seen = batch->shrink->control.tally;
	double chance = 1;

	/* The control's rate is uncertain, and each failure makes a high one likelier. */
	for (int64_t i = 0; i < batch->trials; i++)
		chance *= estimated_rate((struct tally){ seen.failed + i, seen.trials + i });
	return batch_hits(batch) < batch->trials || batch->trials >= MOST_CONTROL_TRIALS ||
	       (batch->trials >= STREAK_LONG && chance <= FALSE_ALARM_CHANCE);
}

static bool is_over(const struct batch *batch)
{
	return batch->is_enough(batch) || streak_is_hopeless(batch->early);
}

static void count_trial(struct batch *batch, enum mode mode)
{
	struct shrink *s = batch->shrink;
	mode_set counted = s->count ? MODE_BIT(s->mode) : s->runner->ctx.settings->fail_on;
	bool early = modes_ending_early(counted) & MODE_BIT(mode);

	streak_add(&batch->early, early);
	if (early)
		return;
	batch->modes[mode]++;
	batch->trials++;
	streak_add(&s->failures, counted & MODE_BIT(mode));
	if (!s->failures.length)
		s->trusted = s->count;
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct batch *batch = arg;

	if (batch->task->skipped)
		return false;
	buf_addc(&batch->outcomes, MODE_COUNT);
	*spec = (struct trial_spec){ batch->task, (int64_t)batch->outcomes.len, &batch->config };
	return true;
}

static void inspect(void *arg, const struct active_trial *active)
{
	struct batch *batch = arg;

	if (!batch->failing &&
	    active->ctx->settings->fail_on & MODE_BIT(active->trial.finding.mode))
		batch->failing = json_copy(active->request);
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct batch *batch = arg;

	batch->outcomes.data[trial->number - 1] = (char)trial->finding.mode;
	batch->prompt_tokens = MAX(batch->prompt_tokens, trial->prompt_tokens);
	while (!is_over(batch) && batch->read < batch->outcomes.len &&
	       batch->outcomes.data[batch->read] != MODE_COUNT)
		count_trial(batch, (enum mode)batch->outcomes.data[batch->read++]);

	return !is_over(batch);
}

void batch_require_replies(struct shrink *s, const struct batch *batch, struct error *err)
{
	if (s->stop != STOP_DONE || !streak_is_untestable(batch->early))
		return;
	error_setup(err,
	            "%lld of %lld trials ended early, before the failure could show; see that the "
	            "server works, and what 'qwendiag run' says of this request",
	            (long long)batch->early.hits, (long long)batch->early.trials);
	s->stop = STOP_ERROR;
}

static void consider_as_control(struct shrink *s, const cJSON *request, struct tally tally)
{
	if (tally.failed == tally.trials ||
	    (s->control.request && estimated_rate(tally) >= estimated_rate(s->control.tally)))
		return;

	cJSON *copy = json_copy(request);

	cJSON_Delete(s->control.request);
	s->control = (struct candidate){ copy, tally };
}

struct batch batch_of_task(struct shrink *s, struct task *task, batch_rule *is_enough,
                           struct error *err)
{
	/* The label makes a --seed differ from batch to batch, so that fresh trials are fresh. */
	char *label = xasprintf("sample-%lld", (long long)s->runner->trials_run);
	struct batch batch = { s, task, is_enough };

	configuration_init(&batch.config, label, NULL);
	s->stop = runner_run(s->runner, (struct schedule){ next_spec, take_trial, &batch, inspect },
	                     err);
	configuration_release(&batch.config);
	buf_release(&batch.outcomes);
	free(label);
	return batch;
}

struct batch batch_of_request(struct shrink *s, cJSON *request, batch_rule *is_enough,
                              struct error *err)
{
	struct scenario scenario = { .name = s->task->name, .doc = request, .is_request = true };
	struct task task = { .scenario = &scenario,
		             .name = s->task->name,
		             .bytes_per_token = s->task->bytes_per_token };

	task.prompt_tokens = (int64_t)((double)request_bytes(request) / task.bytes_per_token);

	struct batch batch = batch_of_task(s, &task, is_enough, err);

	cJSON_Delete(task.filler);
	cJSON_Delete(batch.failing);
	batch.failing = NULL;
	batch.task = NULL;
	consider_as_control(s, request, (struct tally){ batch_hits(&batch), batch.trials });
	return batch;
}
