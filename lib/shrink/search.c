#include "shrink/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "protocol/protocol.h"
#include "shrink/batch.h"
#include "shrink/reduce.h"
#include "stats/shrink_test.h"

enum {
	FEWEST_HITS = 3,
	LENGTH_HALVINGS = 5,
	LONG_PROMPT_BYTES = 2000,
	SHORT_FILLER_BYTES = 200,
	MOST_SEARCHES = 3,
	TYPICAL_CANDIDATES = 30,
	TYPICAL_HITS = 4, /* a candidate takes as many trials as give so many failures */
};

/* How much more filler than seems needed is tried, when the first came to too few tokens. */
#define FILLER_MARGIN 1.02
#define MOST_FILLER_GROWTH 4.0

static const struct candidate *best_of(const struct shrink *s)
{
	return &s->trail[s->count - 1];
}

static void save_best(struct shrink *s, struct error *err)
{
	if (s->improved(s->arg, best_of(s)->request, err) < 0)
		s->stop = STOP_ERROR;
}

/* Takes the request, and returns it with its trials. After a stop there are none. */
static struct candidate examine(struct shrink *s, cJSON *request, batch_rule *is_enough,
                                struct error *err)
{
	if (s->stop != STOP_DONE)
		return (struct candidate){ request };

	struct batch batch = batch_of_request(s, request, is_enough, err);

	/* A server may refuse what is left, which only rules out this candidate. */
	if (s->stop == STOP_ERROR && s->runner->refused) {
		s->stop = STOP_DONE;
		return (struct candidate){ request };
	}
	/* If most trials ended early, the few others are no evidence. */
	if (streak_is_untestable(batch.early))
		return (struct candidate){ request };
	return (struct candidate){ request,
		                   { batch_hits(&batch), batch.trials },
		                   batch.prompt_tokens };
}

static bool still_fails(const struct shrink *s, const struct candidate *candidate)
{
	return s->stop == STOP_DONE && shrink_test(candidate->tally.failed, candidate->tally.trials,
	                                           s->rate) == SHRINK_STILL_FAILS;
}

static void accept_candidate(struct shrink *s, struct candidate candidate, struct error *err)
{
	*PUSH(s->trail, s->count) = candidate;
	save_best(s, err);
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

	struct batch batch = batch_of_task(s, s->task, has_a_failure, err);

	s->first_look = (struct tally){ batch_hits(&batch), batch.trials };
	if (!batch.failing)
		batch_require_replies(s, &batch, err);
	if (s->stop == STOP_DONE && s->task->skipped) {
		error_setup(err, "the server cannot play %s: %s", s->task->name, s->task->skipped);
		s->stop = STOP_ERROR;
	}
	if (s->stop == STOP_DONE)
		return batch.failing;
	cJSON_Delete(batch.failing);
	return NULL;
}

static bool first_look(struct shrink *s, struct error *err)
{
	cJSON *request = find_original(s, err);

	if (!request)
		return false;
	if (s->runner->ctx.settings->seed >= 0)
		request_remove(request, "seed");

	struct batch batch = batch_of_request(s, request, knows_the_rate, err);

	s->first_look = (struct tally){ batch_hits(&batch), batch.trials };
	s->mode = batch_commonest_failure(&batch);
	batch_require_replies(s, &batch, err);
	if (s->first_look.failed < (s->stop == STOP_DONE ? FEWEST_HITS : 1)) {
		cJSON_Delete(request);
		return false;
	}
	/* The batch stopped on a failure, so the plain ratio would be too high. */
	s->rate = (double)MAX(s->first_look.failed - 1, 1) / (double)batch.trials;
	accept_candidate(s, (struct candidate){ request, s->first_look, batch.prompt_tokens }, err);
	return s->stop == STOP_DONE;
}

static void announce_estimate(const struct shrink *s)
{
	double each = (clock_seconds() - s->runner->started_at) / (double)s->runner->trials_run;
	double trials = TYPICAL_CANDIDATES * TYPICAL_HITS / s->rate;

	progress_note(s->runner->ctx.progress,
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

/* That length alone matters is reported, so it takes more trials than a step. */
static bool short_filler_passes(struct shrink *s, struct error *err)
{
	struct candidate control = examine(
		s, reduce_to_filler(best_of(s)->request, SHORT_FILLER_BYTES), has_confirmed, err);

	cJSON_Delete(control.request);
	return s->stop == STOP_DONE && control.tally.trials &&
	       control.tally.failed <= shrink_stray_hits(s->rate);
}

/* If long filler fails and short filler does not, only a length is left to find. */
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
		progress_note(s->runner->ctx.progress,
		              "no request passed a single trial, so the server may be failing "
		              "everything; restart it and try the result again");
		return;
	}
	batch_of_request(s, s->control.request, has_passed_or_will_not, err);
	if (s->stop != STOP_DONE || !s->failures.length)
		return;
	error_setup(err,
	            "the server has gone bad: it failed the last %lld trials, even of a request "
	            "that it had passed, so the cuts since then are undone; restart it",
	            (long long)s->failures.length);
	s->stop = STOP_SERVER_DOWN;
	while (s->count > MAX(s->trusted, 1))
		cJSON_Delete(s->trail[--s->count].request);
	save_best(s, err);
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
		struct batch batch = batch_of_request(s, best_of(s)->request, has_confirmed, err);

		batch_require_replies(s, &batch, err);
		/* If the original always failed, failures in a row do not suggest a bad server. */
		if (s->failures.length >= STREAK_LONG &&
		    s->first_look.failed < s->first_look.trials)
			require_recovery(s, err);
		if (s->stop != STOP_DONE)
			break;
		s->confirmed = batch_hits(&batch) >= shrink_confirming_hits(s->rate);
		if (s->confirmed || s->count == 1) {
			s->fresh = (struct tally){ batch_hits(&batch), batch.trials };
			break;
		}
		progress_note(s->runner->ctx.progress,
		              "that failed in only %lld/%lld fresh trials; going back",
		              (long long)batch_hits(&batch), (long long)batch.trials);
		for (size_t i = 0; i < back && s->count > 1; i++)
			cJSON_Delete(s->trail[--s->count].request);
		save_best(s, err);
	}
	return s->count < found;
}

/* If the confirming trials reject a cut, undoes it and searches again from there. */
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

enum stop shrink_search(struct shrink *s, struct error *err)
{
	const struct settings *given = s->runner->ctx.settings;

	s->mode = MODE_OK;
	s->doing = "measuring the original";
	if (!first_look(s, err))
		return s->stop;
	announce_estimate(s);

	/* --set is in the original already, and must not put back the parts that are cut. */
	struct settings settings = *given;

	settings.set = json_copy(given->set);
	json_remove(settings.set, "messages");
	request_drop_tools(settings.set);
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
