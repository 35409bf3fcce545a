#include "shrink/shrink.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "shrink/reduce.h"
#include "stats/shrink_test.h"

enum {
	HITS_TO_KNOW_RATE = 10,
	FEWEST_HITS = 3,
	MOST_FIRST_TRIALS = 200,
	LENGTH_HALVINGS = 5,
	LONG_PROMPT_BYTES = 2000,
	SHORT_FILLER_BYTES = 200,
	MOST_SEARCHES = 3,
	MOST_CONTROL_TRIALS = 60,
	TYPICAL_CANDIDATES = 30,
	TYPICAL_HITS = 4, /* the worth of the trials that one candidate takes */
};

/* How much more filler than seems needed is tried, when the first came to too few tokens. */
#define FILLER_MARGIN 1.02
#define MOST_FILLER_GROWTH 4.0

/* That a control on a sound server fails all of its trials. */
#define FALSE_ALARM_CHANCE 0.001

/* Trials of one task, read in launch order until there are enough. */
struct sample {
	struct shrink *shrink;
	struct task *task;
	bool (*is_enough)(const struct sample *sample);
	struct variant variant;
	struct buf outcomes; /* the mode of each trial, or MODE_COUNT while it runs */
	size_t read;
	int64_t modes[MODE_COUNT], prompt_tokens;
	int64_t trials; /* less those that ended early */
	struct streak early;
	cJSON *failing; /* the first request that failed */
};

static enum mode commonest_failure(const struct sample *sample)
{
	return mode_commonest(sample->modes, sample->shrink->runner->ctx.settings->fail_on);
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
	return shrink_test(hits_of(sample), sample->trials, sample->shrink->rate) !=
	       SHRINK_UNDECIDED;
}

static bool has_confirmed(const struct sample *sample)
{
	return sample->trials >= shrink_confirming_trials(sample->shrink->rate);
}

static double estimated_rate(struct tally tally)
{
	return (double)(tally.failed + 1) / (double)(tally.trials + 2);
}

static bool has_passed_or_will_not(const struct sample *sample)
{
	struct tally seen = sample->shrink->control.tally;
	double chance = 1;

	/* Its few trials leave its rate in doubt, and each failure makes a high one likelier. */
	for (int64_t i = 0; i < sample->trials; i++)
		chance *= estimated_rate((struct tally){ seen.failed + i, seen.trials + i });
	return hits_of(sample) < sample->trials || sample->trials >= MOST_CONTROL_TRIALS ||
	       (sample->trials >= STREAK_LONG && chance <= FALSE_ALARM_CHANCE);
}

static bool is_over(const struct sample *sample)
{
	return sample->is_enough(sample) || streak_is_hopeless(sample->early);
}

static void count_trial(struct sample *sample, enum mode mode)
{
	struct shrink *s = sample->shrink;
	mode_set counted = s->count ? MODE_BIT(s->mode) : s->runner->ctx.settings->fail_on;
	bool early = modes_ending_early(counted) & MODE_BIT(mode);

	streak_add(&sample->early, early);
	if (early)
		return;
	sample->modes[mode]++;
	sample->trials++;
	streak_add(&s->failures, counted & MODE_BIT(mode));
	if (!s->failures.length)
		s->vouched = s->count;
}

static bool next_spec(void *arg, struct trial_spec *spec)
{
	struct sample *sample = arg;

	if (sample->task->skipped)
		return false;
	buf_addc(&sample->outcomes, MODE_COUNT);
	*spec = (struct trial_spec){ sample->task, (int64_t)sample->outcomes.len,
		                     &sample->variant };
	return true;
}

static void inspect(void *arg, const struct active_trial *active)
{
	struct sample *sample = arg;

	if (!sample->failing &&
	    active->ctx->settings->fail_on & MODE_BIT(active->trial.finding.mode))
		sample->failing = json_copy(active->request);
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct sample *sample = arg;

	sample->outcomes.data[trial->number - 1] = (char)trial->finding.mode;
	sample->prompt_tokens = MAX(sample->prompt_tokens, trial->prompt_tokens);
	while (!is_over(sample) && sample->read < sample->outcomes.len &&
	       sample->outcomes.data[sample->read] != MODE_COUNT)
		count_trial(sample, (enum mode)sample->outcomes.data[sample->read++]);
	sample->shrink->step(sample->shrink->arg);
	return !is_over(sample);
}

/* For a sample that the search cannot do without. */
static void require_replies(struct shrink *s, const struct sample *sample, struct error *err)
{
	if (s->stop != STOP_DONE || !streak_is_untestable(sample->early))
		return;
	error_setup(err,
	            "%lld of %lld trials ended early, before the failure could show; see that the "
	            "server works, and what 'qwendiag run' says of this request",
	            (long long)sample->early.hits, (long long)sample->early.trials);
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

/* Sets s->stop. The sample's `failing` is the caller's to free. */
static struct sample take_sample(struct shrink *s, struct task *task,
                                 bool (*is_enough)(const struct sample *), struct error *err)
{
	/* The label makes a --seed differ from sample to sample, so that fresh trials are fresh. */
	char *label = xasprintf("sample-%lld", (long long)s->runner->trials_played);
	struct sample sample = { s, task, is_enough };

	variant_init(&sample.variant, label, &(struct strlist){ 0 });
	s->stop = runner_run(s->runner,
	                     (struct schedule){ next_spec, take_trial, &sample, inspect }, err);
	variant_release(&sample.variant);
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
	consider_as_control(s, request, (struct tally){ hits_of(&sample), sample.trials });
	return sample;
}

const struct candidate *shrink_best(const struct shrink *s)
{
	return s->count ? &s->trail[s->count - 1] : NULL;
}

static const struct candidate *best_of(const struct shrink *s)
{
	return &s->trail[s->count - 1];
}

static void publish_best(struct shrink *s, struct error *err)
{
	if (s->improved(s->arg, best_of(s)->request, err) < 0)
		s->stop = STOP_ERROR;
}

/* Takes the request, and returns it with its trials. After a stop there are none. */
static struct candidate examine(struct shrink *s, cJSON *request,
                                bool (*is_enough)(const struct sample *), struct error *err)
{
	if (s->stop != STOP_DONE)
		return (struct candidate){ request };

	struct sample sample = sample_request(s, request, is_enough, err);

	/* A server may refuse what is left, which only rules out this candidate. */
	if (s->stop == STOP_ERROR && s->runner->refused) {
		s->stop = STOP_DONE;
		return (struct candidate){ request };
	}
	/* Nor do the few trials that got through speak for it. */
	if (streak_is_untestable(sample.early))
		return (struct candidate){ request };
	return (struct candidate){ request,
		                   { hits_of(&sample), sample.trials },
		                   sample.prompt_tokens };
}

static bool still_fails(const struct shrink *s, const struct candidate *candidate)
{
	return s->stop == STOP_DONE && shrink_test(candidate->tally.failed, candidate->tally.trials,
	                                           s->rate) == SHRINK_STILL_FAILS;
}

static void accept_candidate(struct shrink *s, struct candidate candidate, struct error *err)
{
	*PUSH(s->trail, s->count) = candidate;
	publish_best(s, err);
}

/* Takes the request. True if it is smaller and still fails, and so is now the best. */
static bool try_candidate(struct shrink *s, cJSON *request, struct error *err)
{
	if (request_bytes(request) < request_bytes(best_of(s)->request)) {
		struct candidate candidate = examine(s, request, has_decided, err);

		candidate.is_filler = best_of(s)->is_filler;
		if (still_fails(s, &candidate)) {
			accept_candidate(s, candidate, err);
			return true;
		}
	}
	cJSON_Delete(request);
	return false;
}

/* The request to cut down: of a scenario with many, the one that failed. NULL if none did. */
static cJSON *find_original(struct shrink *s, struct error *err)
{
	if (s->task->scenario->is_request)
		return trial_first_request(&s->runner->ctx, (struct trial_spec){ s->task, 1 });

	struct sample sample = take_sample(s, s->task, has_a_failure, err);

	s->first_look = (struct tally){ hits_of(&sample), sample.trials };
	if (!sample.failing)
		require_replies(s, &sample, err);
	if (s->stop == STOP_DONE && s->task->skipped) {
		error_setup(err, "the server cannot play %s: %s", s->task->name, s->task->skipped);
		s->stop = STOP_ERROR;
	}
	if (s->stop == STOP_DONE)
		return sample.failing;
	cJSON_Delete(sample.failing);
	return NULL;
}

static bool first_look(struct shrink *s, struct error *err)
{
	cJSON *request = find_original(s, err);

	if (!request)
		return false;
	if (s->runner->ctx.settings->seed >= 0)
		json_remove(request, "seed");

	struct sample sample = sample_request(s, request, knows_the_rate, err);

	s->first_look = (struct tally){ hits_of(&sample), sample.trials };
	s->mode = commonest_failure(&sample);
	require_replies(s, &sample, err);
	if (s->first_look.failed < (s->stop == STOP_DONE ? FEWEST_HITS : 1)) {
		cJSON_Delete(request);
		return false;
	}
	/* It stopped on a hit, which flatters the plain ratio. */
	s->rate = (double)MAX(s->first_look.failed - 1, 1) / (double)sample.trials;
	accept_candidate(s, (struct candidate){ request, s->first_look, sample.prompt_tokens },
	                 err);
	return s->stop == STOP_DONE;
}

static void announce_estimate(const struct shrink *s)
{
	double each = (clock_seconds() - s->runner->started_at) / (double)s->runner->trials_played;
	double trials = TYPICAL_CANDIDATES * TYPICAL_HITS / s->rate;

	trial_notice(&s->runner->ctx,
	             "%s in %lld/%lld trials; shrinking takes about %.0f more, or %s at this pace",
	             modes[s->mode].name, (long long)s->first_look.failed,
	             (long long)s->first_look.trials, 10 * ceil(trials / 10),
	             format_seconds(each * trials).s);
}

/* Filler as long as the best request. Sets *bytes to how much of it that took. */
static struct candidate examine_filler(struct shrink *s, size_t *bytes, struct error *err)
{
	const struct candidate *best = best_of(s);

	*bytes = request_prompt_bytes(best->request);

	struct candidate filler =
		examine(s, reduce_to_filler(best->request, *bytes), has_decided, err);

	if (still_fails(s, &filler) || !filler.prompt_tokens ||
	    filler.prompt_tokens >= best->prompt_tokens)
		return filler;

	/* Tokens are what counts, and the original's text may have more of them to a byte. */
	double growth = FILLER_MARGIN * (double)best->prompt_tokens / (double)filler.prompt_tokens;

	cJSON_Delete(filler.request);
	*bytes = (size_t)((double)*bytes * fmin(growth, MOST_FILLER_GROWTH));
	return examine(s, reduce_to_filler(best->request, *bytes), has_decided, err);
}

/* This is reported as a finding, so it takes more trials than a step of the search. */
static bool short_filler_passes(struct shrink *s, struct error *err)
{
	struct candidate control = examine(
		s, reduce_to_filler(best_of(s)->request, SHORT_FILLER_BYTES), has_confirmed, err);

	cJSON_Delete(control.request);
	return s->stop == STOP_DONE && control.tally.trials &&
	       control.tally.failed <= shrink_stray_hits(s->rate);
}

/* If long filler fails and short filler does not, no part is to blame, and there is only a length
 * to find. */
static void try_length(struct shrink *s, struct error *err)
{
	size_t low = SHORT_FILLER_BYTES, high;

	if (request_prompt_bytes(best_of(s)->request) < LONG_PROMPT_BYTES)
		return;
	s->doing = "trying filler";

	struct candidate filler = examine_filler(s, &high, err);

	if (!still_fails(s, &filler) || !short_filler_passes(s, err)) {
		cJSON_Delete(filler.request);
		return;
	}
	filler.is_filler = true;
	accept_candidate(s, filler, err);
	s->doing = "finding the length";
	for (int i = 0; i < LENGTH_HALVINGS; i++) {
		size_t middle = (low + high) / 2;

		if (try_candidate(s, reduce_to_filler(filler.request, middle), err))
			high = middle;
		else
			low = middle;
	}
}

/* Tries without one stretch of the parts that are still kept. */
static void try_without(struct shrink *s, const struct reducer *reducer, const cJSON *base,
                        bool *keep, size_t count, size_t start, size_t len, struct error *err)
{
	if (s->stop != STOP_DONE || !memchr(keep + start, true, MIN(len, count - start)))
		return;

	bool *fewer = xcalloc(count, sizeof(bool));

	for (size_t i = 0; i < count; i++)
		fewer[i] = keep[i] && (i < start || i >= start + len);
	if (try_candidate(s, reducer->cut(base, fewer), err))
		memcpy(keep, fewer, count * sizeof(bool));
	free(fewer);
}

/* Removes all the parts, then halves, then quarters, down to single ones. True if anything went. */
static bool cut_with(struct shrink *s, const struct reducer *reducer, struct error *err)
{
	const cJSON *base = best_of(s)->request;
	size_t count = reducer->count(base), before = s->count;
	bool *keep = xcalloc(count, sizeof(bool));

	s->doing = reducer->doing;
	for (size_t i = 0; i < count; i++)
		keep[i] = true;
	for (size_t len = count; len > 0 && s->stop == STOP_DONE; len = len > 1 ? (len + 1) / 2 : 0)
		for (size_t start = 0; start < count; start += len)
			try_without(s, reducer, base, keep, count, start, len, err);
	free(keep);
	return s->count > before;
}

static void search(struct shrink *s, struct error *err)
{
	s->doing = "trying the last turn alone";
	try_candidate(s, reduce_to_last_turn(best_of(s)->request), err);
	/* Each round gives what chance has rejected another try, and cuts text more finely. */
	for (bool smaller = true; smaller && s->stop == STOP_DONE;) {
		try_length(s, err);
		if (best_of(s)->is_filler)
			return;
		smaller = false;
		for (const struct reducer *reducer = reducers; reducer->doing; reducer++)
			smaller |= cut_with(s, reducer, err);
	}
}

/* Failures in a row count once the server is seen to pass something. If not, they are undone. */
static void require_recovery(struct shrink *s, struct error *err)
{
	if (s->stop != STOP_DONE || s->failures.length < 2)
		return;
	if (!s->control.request) {
		trial_notice(&s->runner->ctx,
		             "no request passed a single trial, so the server may be failing "
		             "everything; restart it and try the result again");
		return;
	}
	sample_request(s, s->control.request, has_passed_or_will_not, err);
	if (s->stop != STOP_DONE || !s->failures.length)
		return;
	error_setup(err,
	            "the server has gone bad: it failed the last %lld trials, even of a request "
	            "that it had passed, so the cuts since then are undone; restart it",
	            (long long)s->failures.length);
	s->stop = STOP_SERVER_DOWN;
	while (s->count > MAX(s->vouched, 1))
		cJSON_Delete(s->trail[--s->count].request);
	publish_best(s, err);
}

/*
 * The search accepts what was lucky, so its result is measured anew; if that
 * falls short, an earlier one is. True if it had to go back.
 */
static bool confirm(struct shrink *s, struct error *err)
{
	size_t found = s->count;

	s->doing = "confirming";
	for (size_t back = 1; s->stop == STOP_DONE; back *= 2) {
		struct sample sample = sample_request(s, best_of(s)->request, has_confirmed, err);

		require_replies(s, &sample, err);
		/* If the original always failed, so many failures are no news. */
		if (s->failures.length >= STREAK_LONG &&
		    s->first_look.failed < s->first_look.trials)
			require_recovery(s, err);
		if (s->stop != STOP_DONE)
			break;
		s->confirmed = hits_of(&sample) >= shrink_confirming_hits(s->rate);
		if (s->confirmed || s->count == 1) {
			s->fresh = (struct tally){ hits_of(&sample), sample.trials };
			break;
		}
		trial_notice(&s->runner->ctx,
		             "that failed in only %lld/%lld fresh trials; going back",
		             (long long)hits_of(&sample), (long long)sample.trials);
		for (size_t i = 0; i < back && s->count > 1; i++)
			cJSON_Delete(s->trail[--s->count].request);
		publish_best(s, err);
	}
	return s->count < found;
}

/* One lucky step must not cost all that would have followed it, so the search begins again. */
static void search_and_confirm(struct shrink *s, struct error *err)
{
	for (int i = 0; i < MOST_SEARCHES; i++) {
		s->confirmed = false;
		s->fresh = (struct tally){ 0 };
		search(s, err);
		require_recovery(s, err);
		if (!confirm(s, err) || !s->confirmed || best_of(s)->is_filler)
			return;
	}
}

enum stop shrink_run(struct shrink *s, struct error *err)
{
	const struct settings *given = s->runner->ctx.settings;

	s->mode = MODE_OK;
	s->doing = "measuring the original";
	if (!first_look(s, err))
		return s->stop;
	announce_estimate(s);

	/* The original has what --set gave it, and that must not put back what is cut. */
	struct settings settings = *given;

	settings.set = json_copy(given->set);
	json_remove(settings.set, "messages");
	reduce_remove_tools(settings.set);
	s->runner->ctx.settings = &settings;
	search_and_confirm(s, err);
	s->runner->ctx.settings = given;
	cJSON_Delete(settings.set);
	return s->stop;
}

void shrink_release(struct shrink *s)
{
	for (size_t i = 0; i < s->count; i++)
		cJSON_Delete(s->trail[i].request);
	free(s->trail);
	cJSON_Delete(s->control.request);
}
