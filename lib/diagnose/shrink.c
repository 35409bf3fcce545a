#include "diagnose/shrink.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "diagnose/arm.h"
#include "diagnose/reduce.h"
#include "stats/keep.h"

enum {
	HITS_TO_KNOW_RATE = 10,
	FEWEST_HITS = 3,
	MOST_FIRST_TRIALS = 200,
	LENGTH_HALVINGS = 5,
	LONG_REQUEST_BYTES = 2000,
	TYPICAL_CANDIDATES = 30,
	TYPICAL_HITS = 4, /* the worth of the trials that one candidate takes */
};

/* Trials of one task, read in launch order until there are enough. */
struct sample {
	struct shrink *shrink;
	struct task *task;
	bool (*is_enough)(const struct sample *sample);
	struct arm *arm;
	struct buf outcomes; /* the mode of each slot */
	int64_t modes[MODE_COUNT], trials, prompt_tokens;
	cJSON *failing; /* the first request that failed */
};

static enum mode commonest_failure(const struct sample *sample)
{
	mode_set fail_on = sample->shrink->lab->stage.settings->fail_on;
	enum mode best = MODE_OK;

	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (fail_on & MODE_BIT(mode) &&
		    sample->modes[mode] > (best == MODE_OK ? 0 : sample->modes[best]))
			best = mode;
	return best;
}

static int64_t hits_of(const struct sample *sample)
{
	enum mode mode = sample->shrink->count ? sample->shrink->mode : commonest_failure(sample);

	return mode == MODE_OK ? 0 : sample->modes[mode];
}

static bool has_a_failure(const struct sample *sample)
{
	return hits_of(sample) || sample->trials >= SEARCH_CLEAN_TRIALS;
}

static bool knows_the_rate(const struct sample *sample)
{
	return hits_of(sample) >= HITS_TO_KNOW_RATE ||
	       sample->trials >= (hits_of(sample) ? MOST_FIRST_TRIALS : SEARCH_CLEAN_TRIALS);
}

static bool has_decided(const struct sample *sample)
{
	return keep_test(hits_of(sample), sample->trials, sample->shrink->rate) != KEEP_UNDECIDED;
}

static bool has_confirmed(const struct sample *sample)
{
	return sample->trials >= keep_confirming_trials(sample->shrink->rate);
}

static bool next_order(void *arg, struct order *order)
{
	struct sample *sample = arg;

	*order = (struct order){ sample->task, arm_claim(sample->arm), &sample->arm->variant };
	return true;
}

static void inspect(void *arg, const struct play *play)
{
	struct sample *sample = arg;

	if (!sample->failing && play->stage->settings->fail_on & MODE_BIT(play->trial.finding.mode))
		sample->failing = json_copy(play->request);
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct sample *sample = arg;
	struct arm *arm = sample->arm;

	arm_record(arm, trial, false);
	while (sample->outcomes.len < arm->count)
		buf_addc(&sample->outcomes, MODE_OK);
	sample->outcomes.data[trial->number - 1] = (char)trial->finding.mode;
	sample->prompt_tokens = MAX(sample->prompt_tokens, trial->prompt_tokens);
	while (!sample->is_enough(sample) && arm->used < arm->count &&
	       arm->slots[arm->used].state == SLOT_DONE) {
		sample->modes[(int)sample->outcomes.data[arm->used++]]++;
		sample->trials++;
	}
	sample->shrink->step(sample->shrink->arg);
	return !sample->is_enough(sample);
}

/* Sets s->stop. The sample's `failing` is the caller's to free. */
static struct sample take_sample(struct shrink *s, struct task *task,
                                 bool (*is_enough)(const struct sample *), struct error *err)
{
	/* The label makes a --seed differ from sample to sample, so that fresh trials are fresh. */
	char *label = xasprintf("sample-%lld", (long long)s->lab->trials_played);
	struct sample sample = { s, task, is_enough, arm_new(0, label, &(struct strlist){ 0 }) };

	s->stop =
		lab_run(s->lab, (struct schedule){ next_order, take_trial, &sample, inspect }, err);
	arm_free(sample.arm);
	buf_release(&sample.outcomes);
	free(label);
	return sample;
}

static struct sample sample_request(struct shrink *s, cJSON *request,
                                    bool (*is_enough)(const struct sample *), struct error *err)
{
	struct scenario scenario = { .name = s->task->name, .doc = request, .is_request = true };
	struct task task = { .scenario = &scenario,
		             .name = s->task->name,
		             .bytes_per_token = s->task->bytes_per_token };

	task.prompt_tokens = (int64_t)((double)request_bytes(request) / task.bytes_per_token);

	struct sample sample = take_sample(s, &task, is_enough, err);

	cJSON_Delete(task.filler);
	cJSON_Delete(sample.failing);
	sample.failing = NULL;
	sample.task = NULL;
	return sample;
}

static struct specimen *best_of(const struct shrink *s)
{
	return &s->trail[s->count - 1];
}

static void publish_best(struct shrink *s, struct error *err)
{
	if (s->improved(s->arg, best_of(s)->request, err) < 0)
		s->stop = STOP_ERROR;
}

/* Takes the candidate. True if it still fails, and is now the best. */
static bool try_candidate(struct shrink *s, cJSON *candidate, bool is_filler, struct error *err)
{
	if (s->stop == STOP_DONE && !json_equal(candidate, best_of(s)->request)) {
		struct sample sample = sample_request(s, candidate, has_decided, err);

		/* A server may refuse what is left, such as a tool_choice without its history. */
		if (s->stop == STOP_ERROR && s->lab->refused)
			s->stop = STOP_DONE;
		else if (s->stop == STOP_DONE &&
		         keep_test(hits_of(&sample), sample.trials, s->rate) == KEEP_YES) {
			struct specimen accepted = { candidate,
				                     { hits_of(&sample), sample.trials },
				                     sample.prompt_tokens,
				                     is_filler };

			*PUSH(s->trail, s->count) = accepted;
			publish_best(s, err);
			return true;
		}
	}
	cJSON_Delete(candidate);
	return false;
}

static bool first_look(struct shrink *s, struct error *err)
{
	const struct scenario *scenario = s->task->scenario;
	struct sample play = { 0 };

	/* Of a scenario with many requests, it is the one that failed that is cut down. */
	if (!scenario->is_request) {
		play = take_sample(s, s->task, has_a_failure, err);
		s->first_look = (struct tally){ hits_of(&play), play.trials };
	}

	cJSON *request = scenario->is_request
	                         ? play_preview(&s->lab->stage, (struct order){ s->task, 1 })
	                         : play.failing;

	if (!request || s->stop != STOP_DONE) {
		cJSON_Delete(request);
		return false;
	}
	if (s->lab->stage.settings->seed >= 0)
		json_remove(request, "seed");

	struct sample sample = sample_request(s, request, knows_the_rate, err);

	s->first_look = (struct tally){ hits_of(&sample), sample.trials };
	s->mode = commonest_failure(&sample);
	if (s->first_look.failed < (s->stop == STOP_DONE ? FEWEST_HITS : 1)) {
		cJSON_Delete(request);
		return false;
	}
	/* It stopped on a hit, which flatters the plain ratio. */
	s->rate = (double)MAX(s->first_look.failed - 1, 1) / (double)sample.trials;
	*PUSH(s->trail, s->count) =
		(struct specimen){ request, s->first_look, sample.prompt_tokens };
	publish_best(s, err);
	return s->stop == STOP_DONE;
}

static void announce_estimate(const struct shrink *s)
{
	double each = (clock_seconds() - s->lab->started_at) / (double)s->lab->trials_played;
	double trials = TYPICAL_CANDIDATES * TYPICAL_HITS / s->rate;

	stage_notice(
		&s->lab->stage,
		"%s in %lld/%lld trials; shrinking takes about %.0f more, at most %s at this pace",
		modes[s->mode].name, (long long)s->first_look.failed,
		(long long)s->first_look.trials, 10 * ceil(trials / 10),
		format_seconds(each * trials).s);
}

/* If filler of the same length fails too, no part is to blame, and removing them one by one would
 * be in vain. */
static void try_length(struct shrink *s, struct error *err)
{
	const cJSON *original = s->trail[0].request;
	double low = 0, high = 1;

	s->doing = "trying filler";
	if (request_bytes(json_get(original, "messages")) < LONG_REQUEST_BYTES)
		return;

	/* One that fails with only its last turn left needs no length, and its own words are worth
	 * keeping. */
	bool *none = xcalloc(cutters[0].count(original), sizeof(bool));
	bool last_turn_does = try_candidate(s, cutters[0].cut(original, none), false, err);

	free(none);
	if (last_turn_does || !try_candidate(s, reduce_to_filler(original, 1), true, err) ||
	    try_candidate(s, reduce_to_filler(original, 0), true, err))
		return;
	s->needs_only_length = s->stop == STOP_DONE;
	s->doing = "finding the length";
	for (int i = 0; i < LENGTH_HALVINGS; i++) {
		double middle = (low + high) / 2;

		*(try_candidate(s, reduce_to_filler(original, middle), true, err) ? &high : &low) =
			middle;
	}
}

/* Tries without one stretch of the parts that are still kept. */
static bool try_without(struct shrink *s, const struct cutter *cutter, const cJSON *base,
                        bool *keep, size_t count, size_t start, size_t len, struct error *err)
{
	bool *trial = xcalloc(count, sizeof(bool));

	for (size_t i = 0; i < count; i++)
		trial[i] = keep[i] && (i < start || i >= start + len);

	bool smaller = try_candidate(s, cutter->cut(base, trial), best_of(s)->is_filler, err);

	for (size_t i = 0; smaller && i < count; i++)
		keep[i] = trial[i];
	free(trial);
	return smaller;
}

/* Removes all the parts, then halves, then quarters, down to single ones. True if anything went. */
static bool cut_with(struct shrink *s, const struct cutter *cutter, struct error *err)
{
	const cJSON *base = best_of(s)->request;
	size_t count = cutter->count(base), before = s->count;
	bool *keep = xcalloc(count, sizeof(bool));

	s->doing = cutter->name;
	for (size_t i = 0; i < count; i++)
		keep[i] = true;
	for (size_t len = count; len > 0 && s->stop == STOP_DONE; len = len > 1 ? (len + 1) / 2 : 0)
		for (size_t start = 0; start < count; start += len)
			try_without(s, cutter, base, keep, count, start, len, err);
	free(keep);
	return s->count > before;
}

/* The search accepts what was lucky, so the result is measured anew; if it falls short, an earlier
 * one is. */
static void confirm(struct shrink *s, struct error *err)
{
	s->doing = "confirming";
	for (size_t back = 1; s->stop == STOP_DONE; back *= 2) {
		struct sample sample = sample_request(s, best_of(s)->request, has_confirmed, err);

		if (s->stop != STOP_DONE)
			return;
		s->confirmed = hits_of(&sample) >= keep_confirming_hits(s->rate);
		if (s->confirmed || s->count == 1) {
			s->fresh = (struct tally){ hits_of(&sample), sample.trials };
			return;
		}
		stage_notice(&s->lab->stage,
		             "that failed in only %lld/%lld fresh trials; going back",
		             (long long)hits_of(&sample), (long long)sample.trials);
		for (size_t i = 0; i < back && s->count > 1; i++)
			cJSON_Delete(s->trail[--s->count].request);
		s->needs_only_length &= best_of(s)->is_filler;
		publish_best(s, err);
	}
}

enum stop shrink_run(struct shrink *s, struct error *err)
{
	s->mode = MODE_OK;
	s->doing = "measuring the original";
	if (!first_look(s, err))
		return s->stop;
	announce_estimate(s);
	try_length(s, err);
	/* A second round gives each part that chance has saved another try, and cuts text more
	 * finely. */
	for (bool smaller = !s->needs_only_length; smaller && s->stop == STOP_DONE;) {
		smaller = false;
		for (const struct cutter *cutter = cutters; cutter->name; cutter++)
			smaller |= cut_with(s, cutter, err);
	}
	confirm(s, err);
	return s->stop;
}

void shrink_release(struct shrink *s)
{
	for (size_t i = 0; i < s->count; i++)
		cJSON_Delete(s->trail[i].request);
	free(s->trail);
}
