#include "run/trend.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "run/share.h"
#include "stats/cluster.h"

/* So many failures in a row would show as a difference, so a sweep must rule out a bad server. */
enum { FEWEST_TO_DIFFER = 4 };

/* A server's last failures are its own if the trials of all make them less likely than this. */
#define UNUSUAL_CHANCE 0.02

/* A share's trials that passed or failed, in launch order up to the first that has not ended. */
struct history {
	struct share *share;
	char *failed;
	uint32_t *numbers;
	size_t count;
};

static bool is_in_order(const struct summary *s, const struct row *row, int64_t number)
{
	return row_outcome(row, number) != MODE_COUNT &&
	       (!s->gated || number <= row->gate.early.trials);
}

static struct history read_history(const struct summary *s, const struct row *row, int slot)
{
	size_t most = row->outcomes.len / (size_t)s->servers + 1;
	struct history h = { &row->shares[slot], xcalloc(most, 1),
		             xcalloc(most, sizeof(*h.numbers)) };

	for (int64_t n = slot + 1; is_in_order(s, row, n); n += s->servers) {
		if (summary_ends_early(s, row_outcome(row, n)))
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

static void mark(const struct history *h, size_t start, size_t end)
{
	struct trend *trend = &h->share->trend;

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
static void find_interrupted(const struct summary *s, const struct row *row,
                             const struct history *h)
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
	mark(h, start, end);
	for (size_t i = end; restarted && i < h->count && !h->failed[i]; i++)
		h->share->trend.passed_after_restart = (int64_t)(i - end) + 1;
}

static void find_lasting(const struct summary *s, const struct row *row, const struct history *h)
{
	struct streak streak = stretch(h, 0, h->count);
	size_t start = h->count - (size_t)streak.length;
	size_t cluster = cluster_start(h->failed, h->count);
	int64_t in_a_row = row->totals.failed == row->totals.trials && s->servers > 1
	                           ? row->totals.failed
	                           : streak.length;
	bool is_open = streak_is_suspect(streak) || (s->gated && gate_doubts_rate(&row->gate)) ||
	               (row->sweep && !start && in_a_row >= FEWEST_TO_DIFFER);

	if (is_open && streak.length && !h->share->trend.is_usual)
		mark(h, cluster ? MIN(cluster, start) : start, h->count);
	else if (cluster)
		mark(h, cluster, h->count);
}

/*
 * Among several servers with few trials each, one will often end in failures by chance. The others
 * show how often, apart from their own last failures if those may be from a poisoning too.
 */
static bool is_usual(const struct summary *s, const struct history *histories, int slot)
{
	struct streak pool = stretch(&histories[slot], 0, histories[slot].count);

	for (int other = 0; other < s->servers; other++) {
		struct streak theirs = stretch(&histories[other], 0, histories[other].count);
		bool is_doubtful = streak_is_suspect(theirs) || (theirs.length == theirs.trials &&
		                                                 theirs.length >= STREAK_SHORT);

		if (other == slot)
			continue;
		pool.trials += theirs.trials - (is_doubtful ? theirs.length : 0);
		pool.hits += theirs.hits - (is_doubtful ? theirs.length : 0);
	}
	return s->servers > 1 && pool.length && pool.length < pool.hits &&
	       pool.hits < pool.trials && streak_chance(pool) * s->servers > UNUSUAL_CHANCE;
}

static bool follows_on(const struct row *earlier, const struct row *later, int slot)
{
	return earlier && later && later->shares[slot].last &&
	       launch_of(earlier, earlier->shares[slot].last) ==
	               launch_of(later, later->shares[slot].last);
}

/* Does the share fail from its start as the previous one did at its end? */
static bool inherits(const struct row *previous, const struct row *row, int slot, struct streak own)
{
	if (!follows_on(previous, row, slot))
		return false;

	const struct trend *trend = &previous->shares[slot].trend;
	struct streak theirs = trend->since;

	if (trend->kind != TREND_WENT_BAD && trend->kind != TREND_INHERITED)
		return false;
	return theirs.hits == theirs.trials ? own.hits == own.trials : 2 * own.hits > own.trials;
}

static void inherit(struct share *share, int slot)
{
	struct trend *trend = &share->trend;

	trend->kind = TREND_INHERITED;
	trend->from = slot + 1;
	trend->before = (struct streak){ 0 };
	trend->since = (struct streak){ share->trials, share->failed };
}

static void review_share(const struct summary *s, const struct row *row, int slot,
                         const struct history *h, const struct row *previous)
{
	struct trend *trend = &h->share->trend;
	struct streak all = stretch(h, 0, h->count);

	trend->open_from = all.length ? h->numbers[h->count - (size_t)all.length] : 0;
	find_interrupted(s, row, h);
	if (trend->kind == TREND_STEADY)
		find_lasting(s, row, h);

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
	         ((has_control && !trend->is_usual) ||
	          (trend->kind != TREND_WENT_BAD && inherits(previous, row, slot, all))))
		inherit(h->share, slot);
}

/* previous has, for each slot, the last row that it played. */
static void review_row(const struct summary *s, struct row *row, const struct row **previous)
{
	struct history histories[FLEET_MAX];

	for (int64_t n = 1; is_in_order(s, row, n); n++)
		streak_add(&row->trend.early, summary_ends_early(s, row_outcome(row, n)));
	for (int slot = 0; slot < s->servers; slot++)
		histories[slot] = read_history(s, row, slot);
	for (int slot = 0; slot < s->servers; slot++) {
		row->shares[slot].trend.is_usual = is_usual(s, histories, slot);
		review_share(s, row, slot, &histories[slot], previous[slot]);
		if (row->shares[slot].trials)
			previous[slot] = row;
	}
	for (int slot = 0; slot < s->servers; slot++) {
		free(histories[slot].failed);
		free(histories[slot].numbers);
	}
}

/* Of a share that failed every trial, the next on the same launch may show whose fault that was. */
static void review_backwards(struct summary *s, int slot)
{
	const struct row *next = NULL;

	for (size_t i = s->count; i-- > 0;) {
		struct share *share = &s->rows[i].shares[slot];
		struct trend *trend = &share->trend;

		if (!share->trials)
			continue;
		if (share->failed == share->trials && follows_on(&s->rows[i], next, slot)) {
			const struct trend *later = &next->shares[slot].trend;

			if (later->kind == TREND_INHERITED && !trend->is_sound) {
				inherit(share, slot);
			} else if (trend->kind != TREND_INHERITED && later->is_sound) {
				trend->kind = TREND_STEADY;
				trend->is_sound = true;
			}
		}
		next = &s->rows[i];
	}
}

bool trend_shows_poisoning(const struct trend *trend)
{
	return trend->kind == TREND_WENT_BAD || trend->kind == TREND_INHERITED ||
	       (trend->kind == TREND_FROM_FIRST && trend->passed_after_restart > 0);
}

static int gravity(const struct trend *trend)
{
	return (trend->kind != TREND_STEADY) + trend_shows_poisoning(trend) +
	       (trend->kind == TREND_INHERITED);
}

static void take_worst(const struct summary *s, struct row *row)
{
	struct streak early = row->trend.early;
	int worst = 0, unsteady = 0;

	for (int slot = 0; slot < s->servers; slot++) {
		unsteady += row->shares[slot].trend.kind != TREND_STEADY;
		if (gravity(&row->shares[slot].trend) > gravity(&row->shares[worst].trend))
			worst = slot;
	}
	row->trend = row->shares[worst].trend;
	row->trend.slot = s->servers > 1 ? worst : -1;
	row->trend.others = MAX(unsteady - 1, 0);
	row->trend.early = early;
}

void trend_review(struct summary *s)
{
	/* Only a run has a trend: a bisect interleaves its rows, and an agent's requests grow. */
	bool is_run = manifest_is_of(&s->dir->manifest, "run");
	const struct bisect_record *bisect = s->dir->manifest.result;
	const struct row *previous[FLEET_MAX] = { 0 };

	for (struct row *row = s->rows; row < s->rows + s->count; row++) {
		row->trend = (struct trend){ .passed_after_restart = NOT_RESTARTED };
		for (int slot = 0; slot < s->servers; slot++)
			row->shares[slot].trend = row->trend;
		row->stays_bad = row->totals.failed && bisect && bisect->stays_bad;
		if (is_run)
			review_row(s, row, previous);
	}
	for (int slot = 0; slot < s->servers; slot++)
		review_backwards(s, slot);
	for (struct row *row = s->rows; row < s->rows + s->count; row++)
		take_worst(s, row);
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

	if (trend->kind != TREND_STEADY && trend->slot >= 0)
		buf_addf(&text, "Server %d: ", trend->slot);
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
	if (trend->others)
		buf_addf(&text, " %d other server%s kept failing too.", trend->others,
		         plural(trend->others));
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
	if (trend->slot >= 0)
		json_set_integer(json, "slot", trend->slot);
	json_set(json, "restart_cures",
	         trend->passed_after_restart == NOT_RESTARTED
	                 ? cJSON_CreateNull()
	                 : cJSON_CreateBool(trend->passed_after_restart > 0));
	free(reason);
	return json;
}
