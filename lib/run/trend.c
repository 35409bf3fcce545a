#include "run/trend.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "run/summary.h"
#include "stats/cluster.h"

/* So many failures in a row would show as a difference, so a sweep must rule out a bad server. */
enum { FEWEST_TO_DIFFER = 4 };

/* A row's trials that passed or failed, in launch order up to the first that has not ended. */
struct history {
	char *failed;
	uint32_t *numbers;
	size_t count;
};

static struct history read_history(const struct summary *s, struct row *row)
{
	int64_t last = s->gated ? row->gate.early.trials : (int64_t)row->outcomes.len;
	struct history h = { .failed = xcalloc((size_t)last + 1, 1),
		             .numbers = xcalloc((size_t)last + 1, sizeof(*h.numbers)) };

	for (int64_t n = 1; n <= last && row_outcome(row, n) != MODE_COUNT; n++) {
		bool early = summary_ends_early(s, row_outcome(row, n));

		streak_add(&row->trend.early, early);
		if (early)
			continue;
		h.failed[h.count] = (char)summary_counts_as_failure(s, row_outcome(row, n));
		h.numbers[h.count++] = (uint32_t)n;
	}
	return h;
}

static struct streak stretch(const struct history *h, size_t start, size_t end)
{
	struct streak streak = { 0 };

	for (size_t i = start; i < end; i++)
		streak_add(&streak, h->failed[i]);
	return streak;
}

static void mark(struct trend *trend, const struct history *h, size_t start, size_t end)
{
	trend->kind = start ? TREND_WENT_BAD : TREND_FROM_FIRST;
	trend->from = h->numbers[start];
	trend->before = stretch(h, 0, start);
	trend->since = stretch(h, start, end);
}

/* The record of a run of failures that began at this trial, and was still open at the row's end. */
static const struct recheck_record *find_recheck(const struct summary *s, const struct row *row,
                                                 int64_t from)
{
	for (size_t i = s->dir->manifest.recheck_count; i-- > 0;) {
		const struct recheck_record *recheck = &s->dir->manifest.rechecks[i];

		if (text_equal(recheck->scenario, row->name) &&
		    text_equal(recheck->config, row->config) && recheck->from == from)
			return recheck;
	}
	return NULL;
}

static char launch_of(const struct row *row, int64_t number)
{
	return row->launches.data[number - 1];
}

/* A pass is no recovery if the server was restarted for it, or may have been before a --resume. */
static void find_interrupted(const struct summary *s, struct row *row, const struct history *h)
{
	struct streak streak = { 0 }, all = stretch(h, 0, h->count);
	size_t start = 0, end = 0;
	bool restarted = false, recovers = false;

	for (size_t i = 0; i < h->count; streak_add(&streak, h->failed[i++])) {
		if (h->failed[i] || !streak.length)
			continue;

		size_t first = i - (size_t)streak.length;
		bool is_new = launch_of(row, h->numbers[i]) != launch_of(row, h->numbers[i - 1]);

		if (!end && streak_is_suspect(streak) &&
		    (is_new || find_recheck(s, row, h->numbers[first]))) {
			start = first;
			end = i;
			restarted = is_new;
		} else {
			recovers |= !is_new;
		}
	}
	/* The later trials may show that such a run is nothing unusual for this row. */
	all.length = (int64_t)(end - start);
	if (!end || (recovers && !streak_is_suspect(all)))
		return;
	mark(&row->trend, h, start, end);
	for (size_t i = end; restarted && i < h->count && !h->failed[i]; i++)
		row->trend.passed_after_restart = (int64_t)(i - end) + 1;
}

static void find_lasting(const struct summary *s, struct row *row, const struct history *h)
{
	struct streak streak = stretch(h, 0, h->count);
	size_t start = h->count - (size_t)streak.length;
	size_t cluster = cluster_start(h->failed, h->count);
	bool is_open = streak_is_suspect(streak) || (s->gated && gate_doubts_rate(&row->gate)) ||
	               (row->sweep && !start && streak.length >= FEWEST_TO_DIFFER);

	if (is_open && streak.length)
		mark(&row->trend, h, cluster ? MIN(cluster, start) : start, h->count);
	else if (cluster)
		mark(&row->trend, h, cluster, h->count);
}

static bool follows_on(const struct row *earlier, const struct row *later)
{
	return earlier && later &&
	       launch_of(earlier, (int64_t)earlier->launches.len) ==
	               launch_of(later, (int64_t)later->launches.len);
}

/* Does the row fail from its start as the previous one did at its end? */
static bool inherits(const struct row *previous, const struct row *row, struct streak own)
{
	if (!follows_on(previous, row) ||
	    (previous->trend.kind != TREND_WENT_BAD && previous->trend.kind != TREND_INHERITED))
		return false;

	struct streak theirs = previous->trend.since;

	return theirs.hits == theirs.trials ? own.hits == own.trials : 2 * own.hits > own.trials;
}

static void inherit(struct row *row)
{
	struct trend *trend = &row->trend;

	trend->kind = TREND_INHERITED;
	trend->from = 1;
	trend->before = (struct streak){ 0 };
	trend->since = (struct streak){ row->totals.trials, row->totals.failed };
}

static void review_row(const struct summary *s, struct row *row, const struct row *previous)
{
	struct trend *trend = &row->trend;
	struct history h = read_history(s, row);
	struct streak all = stretch(&h, 0, h.count);

	trend->open_from = all.length ? h.numbers[h.count - (size_t)all.length] : 0;
	find_interrupted(s, row, &h);
	if (trend->kind == TREND_STEADY)
		find_lasting(s, row, &h);
	free(h.failed);
	free(h.numbers);

	const struct recheck_record *recheck =
		find_recheck(s, row, trend->open_from ? trend->open_from : trend->from);
	bool has_control = recheck && recheck->control;
	bool control_passed = has_control && recheck->control_passed;

	trend->is_sound = control_passed || all.hits < all.trials;
	if (recheck && recheck->passed_after_restart >= 0)
		trend->passed_after_restart = recheck->passed_after_restart;
	if (control_passed)
		trend->kind = TREND_STEADY;
	else if (all.hits &&
	         (has_control || (trend->kind != TREND_WENT_BAD && inherits(previous, row, all))))
		inherit(row);
}

/* Of a row that failed every trial, the next on the same launch may show whose fault that was. */
static void review_backwards(struct summary *s)
{
	const struct row *next = NULL;

	for (size_t i = s->count; i-- > 0;) {
		struct row *row = &s->rows[i];
		struct trend *trend = &row->trend;

		if (!row->totals.trials)
			continue;
		if (row->totals.failed == row->totals.trials && follows_on(row, next)) {
			if (next->trend.kind == TREND_INHERITED && !trend->is_sound) {
				inherit(row);
			} else if (trend->kind != TREND_INHERITED && next->trend.is_sound) {
				trend->kind = TREND_STEADY;
				trend->is_sound = true;
			}
		}
		next = row;
	}
}

void trend_review(struct summary *s)
{
	/* Only a run has a trend: a bisect interleaves its rows, and an agent's requests grow. */
	bool is_run = manifest_is_of(&s->dir->manifest, "run");
	const struct bisect_record *bisect = s->dir->manifest.result;
	const struct row *previous = NULL;

	for (struct row *row = s->rows; row < s->rows + s->count; row++) {
		row->trend = (struct trend){ .passed_after_restart = NOT_RESTARTED };
		row->stays_bad = row->totals.failed && bisect && bisect->stays_bad;
		if (is_run)
			review_row(s, row, previous);
		if (row->totals.trials)
			previous = row;
	}
	review_backwards(s);
}

static void describe_turn(const struct trend *trend, struct buf *text)
{
	if (trend->before.hits)
		buf_addf(text, "The server passed %lld of %lld trials",
		         (long long)(trend->before.trials - trend->before.hits),
		         (long long)trend->before.trials);
	else
		buf_addf(text, "The server was healthy for %lld trial%s",
		         (long long)trend->before.trials, plural(trend->before.trials));
	buf_addf(text,
	         ", and then kept failing from trial %lld on (%lld of %lld). That is one "
	         "observation and gives no rate: the server may stay bad once it has failed, as "
	         "with a poisoned cache.",
	         (long long)trend->from, (long long)trend->since.hits,
	         (long long)trend->since.trials);
}

static void describe_restart(int64_t passed, struct buf *text)
{
	if (passed == NOT_RESTARTED)
		buf_adds(text, " See whether a restart cures it.");
	else if (!passed)
		buf_adds(text, " A restart did not help: the first trial after it failed too.");
	else if (passed < STREAK_SHORT)
		buf_addf(text, " A restart cured it, if only for %lld trial%s.", (long long)passed,
		         plural(passed));
	else
		buf_addf(text, " A restart cured it: the next %lld trials passed.",
		         (long long)passed);
}

char *trend_describe(const struct row *row)
{
	const struct trend *trend = &row->trend;
	struct buf text = { 0 };

	switch (trend->kind) {
	case TREND_STEADY:
		return NULL;
	case TREND_WENT_BAD:
		describe_turn(trend, &text);
		break;
	case TREND_FROM_FIRST:
		buf_addf(&text, "It failed from the first trial, %lld in a row.",
		         (long long)trend->since.trials);
		if (trend->passed_after_restart == NOT_RESTARTED)
			buf_adds(&text, " That gives no rate: it may fail nearly always, or the "
			                "server may have gone bad once and stayed so.");
		break;
	case TREND_INHERITED:
		buf_adds(&text, "The server had gone bad: what it had passed earlier in the run "
		                "was failing too. So these failures are not held against this "
		                "scenario or setting.");
		break;
	}
	describe_restart(trend->passed_after_restart, &text);
	return buf_detach(&text);
}

cJSON *trend_json(const struct row *row)
{
	static const char *const kinds[] = {
		[TREND_WENT_BAD] = "went-bad",
		[TREND_FROM_FIRST] = "from-first",
		[TREND_INHERITED] = "inherited",
	};
	const struct trend *trend = &row->trend;

	if (trend->kind == TREND_STEADY)
		return cJSON_CreateNull();

	cJSON *json = json_new_object();
	char *reason = trend_describe(row);

	json_set_string(json, "kind", kinds[trend->kind]);
	json_set_string(json, "reason", reason);
	json_set(json, "restart_cures",
	         trend->passed_after_restart == NOT_RESTARTED
	                 ? cJSON_CreateNull()
	                 : cJSON_CreateBool(trend->passed_after_restart > 0));
	free(reason);
	return json;
}
