/*
 * Runs the bisect's search on simulated trials, and checks it against its targets.
 *
 *	bisect [BISECTS [SEED [FILTER]]]
 *
 * FILTER keeps the rows whose label, such as "main 4 33% one", contains it.
 * The targets allow for the sampling error of 1000 bisects, not of fewer.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "figures.h"
#include "stats/evidence.h"
#include "stats/poison.h"
#include "world.h"

#define BUDGET_SECONDS (4 * 3600.0)
#define POISON_BUDGET_SECONDS (3 * BUDGET_SECONDS)
#define MAX_FALSE_BLAME 5.0

enum { DEFAULT_BISECTS = 1000, DEFAULT_SEED = 1, HAND_RUNS = 3, FIXED_RUNS = 30 };

static const struct search_costs usual_costs = { 20, 180 }, slow_costs = { 100, 390 };

/* In percent and median minutes; 0 sets none. */
struct target {
	double correct, minutes, missed;
};

struct truth {
	const char *name;
	int guilty;
	enum cure cure;
	struct target at_33, at_10;
	double residual, drift;
	int harmful, dead;
	double harm_rate; /* the base rate, if 0 */
	bool never_fails;

	/* The rate is then that of poisoning, and background that of separate failures. */
	bool poisons, silently, found_bad;
	int masks;
	double background;
};

static const struct truth main_truths[] = {
	{ "one", 1, CURE_ANY, { 97, 50 }, { 95, 120 } },
	{ "masked", 1, CURE_ANY, { 95, 60 }, { 90, 135 }, .harmful = 1 },
	{ "no-start", 1, CURE_ANY, { 95, 60 }, { 90, 135 }, .dead = 1 },
	{ "interaction", 2, CURE_ANY, { 97, 75 }, { 82, 190 } },
	{ "residual", 1, CURE_ANY, { 95, 65 }, { 70, 180 }, .residual = 3 / 33.0 },
	{ "two-causes", 2, CURE_SHARED, { 88, 135 }, { .missed = 2 } },
	{ "partial", 1, CURE_ANY, { 40, .missed = 7 }, { .missed = 8 }, .residual = 15 / 33.0 },
	{ "no-flag", 0, CURE_ANY, { 70, 125 }, { 42 } },
	/* 20 minutes are 60 trials and no restart. */
	{ "no-repro", 0, CURE_ANY, { 100, 20 }, { 100, 20 }, .never_fails = true },
};

static const struct truth slow_truths[] = { { "one", 1 }, { "no-flag", 0 } };

static const struct truth hard_truths[] = {
	{ "both-needed", 2, CURE_JOINT },
	{ "any-of-3", 3, CURE_ANY },
	{ "fatal-flip", 1, .harmful = 1, .harm_rate = 1 },
	{ "two-masks", 1, .harmful = 2 },
	{ "drift-0.5", .drift = 0.5 },
	{ "drift-1.0", .drift = 1 },
};

static const struct truth poison_truths[] = {
	{ "one", 1, .at_33 = { 95 }, .at_10 = { 95 }, .poisons = true },
	{ "no-flag", 0, .poisons = true },
	{ "one, found bad", 1, .at_33 = { 85 }, .at_10 = { 85 }, .poisons = true,
	  .found_bad = true },
	{ "no-flag, found bad", 0, .poisons = true, .found_bad = true },
};

static const struct truth hard_poison_truths[] = {
	{ "one, silent", 1, .poisons = true, .silently = true },
	{ "no-flag, silent", 0, .poisons = true, .silently = true },
	{ "one, background", 1, .poisons = true, .background = 0.25 },
	{ "no-flag, background", 0, .poisons = true, .background = 0.25 },
	{ "hidden", 0, .poisons = true, .masks = 1 },
};

struct cell {
	const char *table;
	int flag_count;
	double rate;
	struct search_costs costs;
	const struct truth *truth;
};

struct options {
	size_t bisects;
	uint64_t seed;
	const char *filter;
};

enum outcome { CORRECT, INCOMPLETE, FALSE_BLAME, MISSED, INCONCLUSIVE, OUTCOMES };

struct summary {
	double percent[OUTCOMES], guilty_cleared;
	double trials, restarts, minutes; /* medians */
};

typedef void method(struct world *w, struct search_status *status);

/* Methods */

static void by_search(struct world *w, struct search_status *status)
{
	struct search *s = search_new(w->flag_count, w->launch_flags, true);
	double budget = w->poison > 0 ? POISON_BUDGET_SECONDS : BUDGET_SECONDS;

	/* As the survey of a server that is found running would. */
	for (int i = 0; w->poisoned && i < POISON_STREAK; i++)
		search_recall(s, world_trial_fails(w, 0));
	w->down = w->poisoned;
	while (world_seconds(w) < budget && world_step(w, s))
		continue;
	search_status(s, status);
	search_free(s);
}

/* The failures in so many trials, or -1 if the configuration cannot run. */
static int run(struct world *w, flag_set config, int trials)
{
	int failed = 0;

	if (world_prepare(w, (struct search_step){ config }))
		return -1;
	while (trials--)
		failed += world_trial_fails(w, config);
	return failed;
}

static void blame(struct search_status *status, int flag)
{
	status->phase = SEARCH_FIXED;
	status->fixes[status->fix_count++].flags = FLAG_BIT(flag);
}

/* Both baselines take the request-level flags first, to save restarts. */
static void by_hand(struct world *w, struct search_status *status)
{
	status->phase = SEARCH_NOT_REPRODUCED;
	while (!run(w, 0, 1))
		if (w->trials == SEARCH_CLEAN_TRIALS)
			return;
	status->phase = SEARCH_NO_FLAG_MATTERS;
	for (int j = w->flag_count - 1; j >= 0 && !status->fix_count; j--)
		if (run(w, FLAG_BIT(j), HAND_RUNS) == 0)
			blame(status, j);
}

static void by_fisher_holm(struct world *w, struct search_status *status)
{
	double p[SEARCH_MAX_FLAGS] = { 0 };
	int before = run(w, 0, FIXED_RUNS);

	status->phase = before ? SEARCH_NO_FLAG_MATTERS : SEARCH_NOT_REPRODUCED;
	if (!before)
		return;
	for (int j = w->flag_count - 1; j >= 0; j--) {
		int after = run(w, FLAG_BIT(j), FIXED_RUNS);

		p[j] = after < 0 ? 1 : fisher_p(before, FIXED_RUNS, after, FIXED_RUNS);
	}
	for (int left = w->flag_count; left > 0; left--) {
		int best = 0;

		for (int j = 1; j < w->flag_count; j++)
			if (p[j] < p[best])
				best = j;
		if (p[best] > 0.05 / left)
			return;
		blame(status, best);
		p[best] = 1;
	}
}

/* Simulating */

/* So many of the lowest `among` flags, none of them taken. */
static flag_set draw_flags(struct rng *rng, int count, int among, flag_set taken)
{
	flag_set flags = 0;

	while (flag_set_size(flags) < count)
		flags |= FLAG_BIT(rng_below(rng, (uint64_t)among)) & ~taken;
	return flags;
}

/* The lower half of the flags are launch-level. */
static struct world new_world(const struct cell *cell, uint64_t seed)
{
	const struct truth *t = cell->truth;
	int k = cell->flag_count;
	struct world w = {
		.rng = { seed },
		.flag_count = k,
		.launch_flags = FLAG_BIT(k / 2) - 1,
		.costs = cell->costs,
		.rate = t->never_fails || t->poisons ? t->background : cell->rate,
		.poison = t->poisons ? cell->rate : 0,
		.poisons_silently = t->silently,
		.poisoned = t->found_bad,
		.residual = t->residual,
		.cure = t->cure,
		.harm_rate = t->harm_rate > 0 ? t->harm_rate : cell->rate,
		.drift = t->drift,
	};

	w.dead = draw_flags(&w.rng, t->dead, k / 2, 0);
	w.guilty = draw_flags(&w.rng, t->guilty, k, w.dead);
	w.harmful = draw_flags(&w.rng, t->harmful, k, w.dead | w.guilty);
	/* A request flag that hides the poison is a true fix. */
	w.masks = draw_flags(&w.rng, t->masks, k, w.launch_flags);
	w.guilty |= w.masks;
	world_draw_shift(&w);
	return w;
}

static enum outcome judge(const struct world *w, const struct search_status *status)
{
	if (blamed_flags(status) & ~w->guilty)
		return FALSE_BLAME;
	if (status->phase == SEARCH_NOT_REPRODUCED)
		return w->rate + w->poison > 0 ? MISSED : CORRECT;
	if (status->phase == SEARCH_NO_FLAG_MATTERS)
		return w->guilty ? MISSED : CORRECT;
	if (status->phase == SEARCH_FIXED && world_is_solved(w, status))
		return CORRECT;
	return status->fix_count ? INCOMPLETE : INCONCLUSIVE;
}

static struct summary simulate(const struct cell *cell, method *bisect, const struct options *o)
{
	size_t n = o->bisects, outcomes[OUTCOMES] = { 0 }, guilty_cleared = 0;
	double *trials = xcalloc(3 * n, sizeof(*trials));
	double *restarts = trials + n, *minutes = restarts + n;
	struct rng seeds = { o->seed };
	struct summary sum;

	for (size_t i = 0; i < n; i++) {
		struct world w = new_world(cell, rng_next(&seeds));
		struct search_status status = { 0 };

		bisect(&w, &status);
		outcomes[judge(&w, &status)]++;
		guilty_cleared += (status.cleared & w.guilty) != 0;
		trials[i] = (double)w.trials;
		restarts[i] = (double)w.restarts;
		minutes[i] = world_seconds(&w) / 60;
	}
	for (int i = 0; i < OUTCOMES; i++)
		sum.percent[i] = 100.0 * (double)outcomes[i] / (double)n;
	sum.guilty_cleared = 100.0 * (double)guilty_cleared / (double)n;
	sum.trials = median(trials, n);
	sum.restarts = median(restarts, n);
	sum.minutes = median(minutes, n);
	free(trials);
	return sum;
}

/* Reporting */

static bool print_target(const struct summary *sum, const struct target *t)
{
	bool met = sum->percent[FALSE_BLAME] <= MAX_FALSE_BLAME &&
	           sum->percent[CORRECT] >= t->correct &&
	           (t->minutes == 0 || sum->minutes <= t->minutes) &&
	           (t->missed == 0 || sum->percent[MISSED] <= t->missed);

	printf("%s: blame <= %.0f", met ? "met" : "NOT MET", MAX_FALSE_BLAME);
	if (t->correct > 0)
		printf(", correct >= %.0f", t->correct);
	if (t->minutes > 0)
		printf(", min <= %.0f", t->minutes);
	if (t->missed > 0)
		printf(", missed <= %.0f", t->missed);
	return met;
}

static void print_baseline(const struct cell *cell, method *bisect, const struct options *o)
{
	struct summary sum = simulate(cell, bisect, o);

	printf(" %7.1f %5.1f %4.0f |", sum.percent[CORRECT], sum.percent[FALSE_BLAME], sum.minutes);
}

static void print_heading(void)
{
	printf("%-32s %-66s | %-18s | %-18s |\n", "", "the search (percent; medians)",
	       "3 runs by hand", "30 runs, Holm");
	printf("%-32s correct  part blame missed no end cleared trials restarts      min |"
	       " correct blame  min | correct blame  min | target\n",
	       "table flags rate truth");
}

/* False if the row misses its target. */
static bool print_row(const struct cell *cell, const struct options *o)
{
	const struct truth *t = cell->truth;
	char label[64];
	bool met = true;

	snprintf(label, sizeof(label), "%s %d %.0f%% %s", cell->table, cell->flag_count,
	         100 * cell->rate, t->name);
	if (!strstr(label, o->filter))
		return true;

	struct summary sum = simulate(cell, by_search, o);

	printf("%-32s %7.1f %5.1f %5.1f %6.1f %6.1f %7.1f %6.0f %8.0f %8.0f |", label,
	       sum.percent[CORRECT], sum.percent[INCOMPLETE], sum.percent[FALSE_BLAME],
	       sum.percent[MISSED], sum.percent[INCONCLUSIVE], sum.guilty_cleared, sum.trials,
	       sum.restarts, sum.minutes);
	print_baseline(cell, by_hand, o);
	print_baseline(cell, by_fisher_holm, o);
	putchar(' ');

	struct target target = cell->rate >= 0.2 ? t->at_33 : t->at_10;

	/* A poison that stays away for the first trials is rightly called not reproduced. */
	if (t->poisons && !t->found_bad)
		target.correct *= 1 - pow(1 - cell->rate, SEARCH_CLEAN_TRIALS);
	if (t->drift > 0)
		printf("none: drift voids the guarantee");
	else
		met = print_target(&sum, &target);
	putchar('\n');
	fflush(stdout);
	return met;
}

/* One row for each of count truths, from the cell's own on. Returns how many miss their target. */
static int print_rows(struct cell cell, size_t count, const struct options *o)
{
	int missed = 0;

	for (; count--; cell.truth++)
		missed += !print_row(&cell, o);
	return missed;
}

int main(int argc, char **argv)
{
	static const double rates[] = { 0.33, 0.10 }, poisons[] = { 0.03, 0.08, 0.2, 0.4 };
	uint64_t bisects = DEFAULT_BISECTS, seed = DEFAULT_SEED;
	int missed = 0;

	if (argc > 4 || (argc > 1 && !parse_number(argv[1], &bisects)) || !bisects ||
	    bisects > INT32_MAX || (argc > 2 && !parse_number(argv[2], &seed))) {
		fputs("usage: bisect [BISECTS [SEED [FILTER]]]\n", stderr);
		return 2;
	}

	struct options o = { (size_t)bisects, seed, argc > 3 ? argv[3] : "" };

	print_heading();
	for (size_t r = 0; r < ARRAY_LEN(rates); r++)
		for (int k = 4; k <= 8; k += 4)
			missed += print_rows(
				(struct cell){ "main", k, rates[r], usual_costs, main_truths },
				ARRAY_LEN(main_truths), &o);
	for (size_t r = 0; r < ARRAY_LEN(rates); r++)
		missed += print_rows((struct cell){ "slow", 4, rates[r], slow_costs, slow_truths },
		                     ARRAY_LEN(slow_truths), &o);
	missed += print_rows((struct cell){ "hard", 8, rates[0], usual_costs, hard_truths },
	                     ARRAY_LEN(hard_truths), &o);
	for (size_t r = 0; r < ARRAY_LEN(poisons); r++)
		missed += print_rows(
			(struct cell){ "poison", 4, poisons[r], usual_costs, poison_truths },
			ARRAY_LEN(poison_truths), &o);
	missed += print_rows(
		(struct cell){ "poison", 4, poisons[1], usual_costs, hard_poison_truths },
		ARRAY_LEN(hard_poison_truths), &o);
	printf("%zu bisects a row, seed %llu: %d rows miss their target\n", o.bisects,
	       (unsigned long long)seed, missed);
	return missed != 0;
}
