#include "report/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/phrase.h"
#include "run/share.h"
#include "stats/evidence.h"

#define ERROR_RATE 0.05

/* With more rows than this, each is held only against the first. */
enum { MOST_FOR_ALL_PAIRS = 8 };

struct test {
	struct scenario_comparison *group;
	struct difference difference;
};

static char *label_of(const char *run, const struct row *row, bool with_size)
{
	int64_t size = with_size ? row->task->size : 0;
	struct buf label = { 0 };

	buf_adds(&label, run ? run : "");
	if (*row->config)
		buf_addf(&label, "%s%s", label.len ? " " : "", row->config);
	if (size)
		buf_addf(&label, "%scontext=%s", label.len ? " " : "", format_size(size).s);
	return buf_detach(&label);
}

/*
 * The number of the last trial that may be compared. A poisoning counts as its first failure. Where
 * any row shows one, a row that failed from its first trial may well have met another.
 */
static int64_t last_comparable(const struct summary *s, const struct row *row, bool poisoning)
{
	int64_t last = share_last_even(s, row);

	if (row_is_untestable(row) || row_may_be_copies(row) || row->trend.kind == TREND_INHERITED)
		return 0;
	for (const struct share *share = row->shares; share < row->shares + s->servers; share++)
		if (share->trend.kind != TREND_STEADY && poisoning)
			last = MIN(last, share_round_end(s, share->trend.from));
	return last;
}

static void count_row(struct compared_row *entry, bool poisoning)
{
	const struct row *row = entry->row;
	int64_t last = last_comparable(entry->summary, row, poisoning);
	char *caveats = phrase_caveats(entry->summary, row);

	if (share_last_even(entry->summary, row) < (int64_t)row->outcomes.len)
		xtake(&caveats, xasprintf("%s%sSome servers played more of it than others.",
		                          text_or(caveats, ""), caveats ? " " : ""));
	for (int64_t n = 1; n <= last; n++) {
		enum mode mode = row_outcome(row, n);

		if (mode != MODE_COUNT && !summary_ends_early(entry->summary, mode))
			entry->modes[mode]++;
	}
	if (caveats && !last)
		entry->caveat = xasprintf("%s It is not compared.", caveats);
	else if (caveats && last < (int64_t)row->outcomes.len)
		entry->caveat = xasprintf("%s It is compared only up to trial %lld.", caveats,
		                          (long long)last);
	else if (caveats)
		entry->caveat = xstrdup(caveats);
	free(caveats);
}

static void count_rows(struct scenario_comparison *c)
{
	bool poisoning = false;

	for (size_t i = 0; i < c->count; i++)
		poisoning |= trend_shows_poisoning(&c->rows[i].row->trend);
	for (size_t i = 0; i < c->count; i++)
		count_row(&c->rows[i], poisoning);
}

static void add_compared_row(struct comparison *c, const struct summary *s, const struct row *row,
                             const char *run)
{
	/* Sizes are what one run compares; several runs are compared size by size. */
	char *scenario = xstrndup(row->name, strcspn(row->name, run ? "" : "@"));
	struct scenario_comparison *group = c->scenarios;

	while (group < c->scenarios + c->count && !text_equal(group->scenario, scenario))
		group++;
	if (group == c->scenarios + c->count)
		group = PUSH(c->scenarios, c->count);
	xreplace(&group->scenario, scenario);
	*PUSH(group->rows, group->count) =
		(struct compared_row){ label_of(run, row, !run), s, row };
	group->scenario_differs |= !text_equal(text_or(row->task->fingerprint, ""),
	                                       text_or(group->rows[0].row->task->fingerprint, ""));
	free(scenario);
}

static int64_t count_in(const struct compared_row *entry, mode_set set)
{
	int64_t count = 0;

	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		count += set & MODE_BIT(mode) ? entry->modes[mode] : 0;
	return count;
}

static int64_t count_of(const struct compared_row *entry, enum mode mode)
{
	return mode == MODE_COUNT ? count_in(entry, entry->summary->settings->fail_on)
	                          : entry->modes[mode];
}

/* The trials that could have shown the mode. One that failed gave no answer, right or wrong. */
static int64_t base_of(const struct compared_row *entry, enum mode mode)
{
	if (mode == MODE_WRONG_ANSWER)
		return entry->modes[MODE_OK] + entry->modes[mode];
	if (mode == MODE_COUNT)
		return count_in(entry, ~(mode_set)0);
	return summary_ends_early(entry->summary, mode)
	               ? 0
	               : count_in(entry, ~modes_ending_early(MODE_BIT(mode)));
}

static bool is_worth_testing(const struct compared_row *a, const struct compared_row *b,
                             enum mode mode)
{
	/* Under different --fail-on, the totals count different things. */
	bool same_failures = a->summary->settings->fail_on == b->summary->settings->fail_on;

	if (mode == MODE_COUNT && !same_failures)
		return false;

	bool is_all_failures = same_failures && mode != MODE_COUNT &&
	                       count_of(a, mode) == count_of(a, MODE_COUNT) &&
	                       count_of(b, mode) == count_of(b, MODE_COUNT) &&
	                       summary_counts_as_failure(a->summary, mode);

	return mode != MODE_OK && count_of(a, mode) + count_of(b, mode) && base_of(a, mode) &&
	       base_of(b, mode) && !is_all_failures;
}

static struct difference test_pair(const struct scenario_comparison *c, size_t i, size_t j,
                                   enum mode mode)
{
	const struct compared_row *a = &c->rows[i], *b = &c->rows[j];
	double up =
		fisher_p(count_of(a, mode), base_of(a, mode), count_of(b, mode), base_of(b, mode));
	double down =
		fisher_p(count_of(b, mode), base_of(b, mode), count_of(a, mode), base_of(a, mode));

	return (struct difference){ up < down ? i : j, up < down ? j : i, mode,
		                    fmin(1, 2 * fmin(up, down)) };
}

static void list_tests(struct scenario_comparison *c, struct test **tests, size_t *count)
{
	size_t first = 0;

	count_rows(c);
	while (first < c->count && !base_of(&c->rows[first], MODE_COUNT))
		first++;
	for (size_t i = first; i < (c->count > MOST_FOR_ALL_PAIRS ? first + 1 : c->count); i++)
		for (size_t j = i + 1; j < c->count; j++)
			for (enum mode mode = 0; mode <= MODE_COUNT; mode++)
				if (is_worth_testing(&c->rows[i], &c->rows[j], mode))
					*PUSH(*tests, *count) =
						(struct test){ c, test_pair(c, i, j, mode) };
}

static int by_strength(const void *a, const void *b)
{
	const struct difference *x = &((const struct test *)a)->difference,
				*y = &((const struct test *)b)->difference;

	if (x->p != y->p)
		return x->p < y->p ? -1 : 1;
	if (x->higher != y->higher || x->lower != y->lower)
		return x->higher < y->higher || (x->higher == y->higher && x->lower < y->lower) ? -1
		                                                                                : 1;
	return (int)y->mode - (int)x->mode;
}

static void release_scenario(struct scenario_comparison *c)
{
	for (size_t i = 0; i < c->count; i++) {
		free(c->rows[i].label);
		free(c->rows[i].caveat);
	}
	free(c->rows);
	free(c->differences);
	free(c->scenario);
}

static void drop_lone_rows(struct comparison *c)
{
	size_t kept = 0;

	for (size_t i = 0; i < c->count; i++) {
		if (c->scenarios[i].count > 1)
			c->scenarios[kept++] = c->scenarios[i];
		else
			release_scenario(&c->scenarios[i]);
	}
	c->count = kept;
}

struct comparison compare(const struct summary *const *summaries, char *const *labels, size_t count)
{
	struct comparison c = { 0 };
	struct test *tests = NULL;
	size_t test_count = 0;

	for (size_t i = 0; i < count; i++)
		for (const struct row *row = summaries[i]->rows;
		     row < summaries[i]->rows + summaries[i]->count; row++)
			if (row->outcomes.len)
				add_compared_row(&c, summaries[i], row,
				                 count > 1 ? labels[i] : NULL);
	drop_lone_rows(&c);
	for (size_t i = 0; i < c.count; i++)
		list_tests(&c.scenarios[i], &tests, &test_count);
	if (test_count)
		qsort(tests, test_count, sizeof(*tests), by_strength);
	for (size_t i = 0;
	     i < test_count && tests[i].difference.p <= ERROR_RATE / (double)(test_count - i); i++)
		*PUSH(tests[i].group->differences, tests[i].group->difference_count) =
			tests[i].difference;
	free(tests);
	return c;
}

void comparison_release(struct comparison *c)
{
	for (size_t i = 0; i < c->count; i++)
		release_scenario(&c->scenarios[i]);
	free(c->scenarios);
	*c = (struct comparison){ 0 };
}

bool comparison_has(const struct comparison *c, const struct row *row)
{
	for (size_t i = 0; i < c->count; i++)
		for (size_t k = 0; k < c->scenarios[i].count; k++)
			if (c->scenarios[i].rows[k].row == row)
				return true;
	return false;
}

/* Where one mode makes up all the failures of both rows, the difference is in that mode. */
static const char *subject_of(const struct scenario_comparison *c, const struct difference *d)
{
	const struct compared_row *high = &c->rows[d->higher], *low = &c->rows[d->lower];
	enum mode mode = d->mode == MODE_COUNT
	                         ? summary_commonest(high->summary, &high->row->totals)
	                         : d->mode;

	return count_of(high, mode) == count_of(high, d->mode) &&
	                       count_of(low, mode) == count_of(low, d->mode)
	               ? modes[mode].name
	               : "failures";
}

/* A row that never passed may have met a server that was bad already. */
static bool restart_may_explain(const struct scenario_comparison *c, const struct difference *d)
{
	const struct trend *trend = &c->rows[d->higher].row->trend;

	return trend->kind == TREND_FROM_FIRST && trend->passed_after_restart == NOT_RESTARTED;
}

char *difference_describe(const struct scenario_comparison *c, const struct difference *d)
{
	const struct compared_row *high = &c->rows[d->higher], *low = &c->rows[d->lower];

	return xasprintf("%s: %lld/%lld with %s, but %lld/%lld with %s%s", subject_of(c, d),
	                 (long long)count_of(high, d->mode), (long long)base_of(high, d->mode),
	                 high->label, (long long)count_of(low, d->mode),
	                 (long long)base_of(low, d->mode), low->label,
	                 restart_may_explain(c, d) ? " (a restart alone may explain this)" : "");
}

cJSON *comparison_json(const struct comparison *c)
{
	cJSON *list = json_new_array();

	for (const struct scenario_comparison *group = c->scenarios;
	     group < c->scenarios + c->count; group++) {
		for (size_t i = 0; i < group->difference_count; i++) {
			const struct difference *d = &group->differences[i];
			cJSON *json = json_push(list, json_new_object());

			json_set_string(json, "scenario", group->scenario);
			json_set_string(json, "mode", subject_of(group, d));
			json_set_string(json, "higher", group->rows[d->higher].label);
			json_set_string(json, "lower", group->rows[d->lower].label);
			json_set_number(json, "p", d->p);
			json_set_bool(json, "restart_may_explain", restart_may_explain(group, d));
		}
	}
	return list;
}
