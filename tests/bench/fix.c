/*
 * How long the first fix takes on a simulated 27B server, with the quick pass and by the search
 * alone, and how often either blames an innocent flag.
 *
 *	fix [BISECTS [SEED [FILTER]]]
 *
 * FILTER keeps the rows whose name contains it. The targets allow for the sampling error of the
 * usual number of bisects, not of fewer.
 */
#include <stdio.h>
#include <string.h>

#include "figures.h"
#include "slots.h"
#include "stats/poison.h"

#define BUDGET_SECONDS (4 * 3600.0)
#define MAX_FALSE_BLAME 5.0
#define MAX_PASS_BLAME 4.0

enum { DEFAULT_BISECTS = 1000, DEFAULT_SEED = 1, FLAGS = 4, LAUNCH_FLAGS = 0x3 };
enum { PASSES_PER_BISECT = 10, FEWEST_TO_VERIFY = 10 };

enum truth { REQUEST, LAUNCH, BOTH, NO_FLAG };

struct row {
	const char *name;
	int64_t streams;
	double targets[2]; /* median minutes for a request flag and a launch flag; 0 sets none */
	enum truth truth;  /* REQUEST stands for that and then LAUNCH */
	double rate, poison;
	bool one_turn; /* the failures are in one turn of four, and the pass replays only that */
	bool has_control, is_found, is_bad, silently, takes_batch;
};

static const struct row timed_rows[] = {
	{ "8 slots", 8, { 14, 27 }, .rate = 0.33 },
	{ "2 slots", 2, { 32, 48 }, .rate = 0.33 },
	{ "2 slots, one turn of four", 2, { 9, 22 }, .rate = 0.33, .one_turn = true },
	{ "1 slot", 1, { 56, 77 }, .rate = 0.33 },
	{ "8 slots, earlier run", 8, .rate = 0.33, .has_control = true },
	{ "2 slots, earlier run", 2, .rate = 0.33, .has_control = true },
	{ "8 slots, found running", 8, .rate = 0.33, .is_found = true },
	{ "2 slots, found running", 2, .rate = 0.33, .is_found = true },
	{ "8 slots, 10% fail", 8, .rate = 0.1 },
	{ "2 slots, 10% fail", 2, .rate = 0.1 },
	{ "2 slots, all fail", 2, .rate = 1 },
	{ "8 slots, two flags together", 8, .truth = BOTH, .rate = 0.33 },
	{ "2 slots, two flags together", 2, .truth = BOTH, .rate = 0.33 },
	{ "8 slots, no culprit", 8, .truth = NO_FLAG, .rate = 0.33 },
	{ "2 slots, no culprit", 2, .truth = NO_FLAG, .rate = 0.33 },
};

static const struct row innocent_rows[] = {
	{ "33% fail", .rate = 0.33 },
	{ "10% fail", .rate = 0.1 },
	{ "all fail", .rate = 1 },
	{ "poisoned by 3%", .poison = 0.03 },
	{ "poisoned by 8%", .poison = 0.08 },
	{ "poisoned by 20%", .poison = 0.2 },
	{ "poisoned by 40%", .poison = 0.4 },
	{ "poisoned by 3%, silently", .poison = 0.03, .silently = true },
	{ "poisoned by 8%, silently", .poison = 0.08, .silently = true },
	{ "poisoned by 20%, silently", .poison = 0.2, .silently = true },
	{ "poisoned by 40%, silently", .poison = 0.4, .silently = true },
	{ "poisoned by 3%, with its batch", .poison = 0.03, .takes_batch = true },
	{ "poisoned by 8%, with its batch", .poison = 0.08, .takes_batch = true },
	{ "poisoned by 20%, with its batch", .poison = 0.2, .takes_batch = true },
	{ "poisoned by 8%, and 25% fail", .poison = 0.08, .rate = 0.25 },
	{ "poisoned by 8%, found bad", .poison = 0.08, .is_found = true, .is_bad = true },
};

struct options {
	size_t bisects;
	uint64_t seed;
	const char *filter;
};

/* Of one bisect, in minutes. */
struct outcome {
	double first_fix, pass, verifying;
	flag_set blamed; /* innocent flags */
	bool is_right;   /* the full answer, in time */
	int64_t restarts;
};

static struct slots new_server(const struct row *row, enum truth truth, uint64_t seed)
{
	struct slots m = {
		.world = { { seed },
		           FLAGS,
		           LAUNCH_FLAGS,
		           .rate = row->rate,
		           .poison = row->poison,
		           .cure = truth == BOTH ? CURE_JOINT : CURE_ANY,
		           .poisons_silently = row->silently,
		           .poisoned = row->is_bad },
		.streams = row->streams,
		.tokens = REPLY_TOKENS,
		.takes_batch = row->takes_batch,
		.is_found = row->is_found,
		.budget = row->poison > 0 ? 3 * BUDGET_SECONDS : BUDGET_SECONDS,
	};

	if (truth == REQUEST || truth == BOTH)
		m.world.guilty |= FLAG_BIT(2 + rng_below(&m.world.rng, 2));
	if (truth == LAUNCH || truth == BOTH)
		m.world.guilty |= FLAG_BIT(rng_below(&m.world.rng, 2));
	return m;
}

/* One start of the server, and whole trials. */
static double minutes_to_verify(struct slots m, flag_set fix, struct tally before)
{
	double ratio = pow(20, 1 / (double)before.failed) - 1;
	double needed = ceil(ratio * ((double)before.trials - (double)before.failed / 2));

	m = (struct slots){ m.world, m.streams, REPLY_TOKENS };
	slots_restart(&m, fix);
	for (int64_t left = MAX((int64_t)needed, FEWEST_TO_VERIFY); left || m.flying;) {
		for (; left && m.flying < m.streams; left--)
			slots_launch(&m, fix);
		slots_finish(&m);
	}
	free(m.log);
	return m.now / 60;
}

static void run_pass(struct slots *m, struct quick *q, bool has_control)
{
	struct quick_step step;

	while (has_control && quick_next(q, &step) && !step.config && !step.fresh) {
		slots_step_pass(m, q);
		m->now = 0;
	}
	while (m->now < m->budget && slots_step_pass(m, q))
		continue;
}

/* The first release waited for six failures before it restarted a server that it had found. */
static void survey(struct slots *m, struct search *s)
{
	for (int failed = 0; failed < POISON_STREAK || m->flying;) {
		while (failed < POISON_STREAK && m->flying < m->streams)
			slots_launch(m, 0);
		failed += slots_finish(m).fails;
	}
	for (size_t i = 0; i < m->count; i++)
		search_recall(s, m->log[i].state == FAILED);
}

/* To the full answer, or else only to the first fix. */
static void run_search(struct slots *m, struct search *s, bool to_the_end, struct outcome *o)
{
	size_t next = m->count;
	int64_t launch = next ? m->log[next - 1].launch : 0;
	struct search_status status;

	do {
		if (search_has_fix(s))
			o->first_fix = fmin(o->first_fix, m->now / 60);
	} while ((to_the_end || !search_has_fix(s)) && m->now < m->budget &&
	         slots_step_search(m, s, &next, &launch));
	search_status(s, &status);
	o->blamed = blamed_flags(&status) & ~m->world.guilty;
	o->is_right = status.phase == (m->world.guilty ? SEARCH_FIXED : SEARCH_NO_FLAG_MATTERS) &&
	              world_is_solved(&m->world, &status) && !status.stays_bad &&
	              flag_set_size(status.cleared | m->world.guilty) == FLAGS;
}

enum method { SEARCH_ALONE, PASS_ALONE, TO_FIRST_FIX, PASS_AND_SEARCH };

static struct outcome bisect(const struct row *row, enum truth truth, enum method method,
                             uint64_t seed)
{
	struct slots m = new_server(row, truth, seed);
	struct outcome o = { INFINITY, .verifying = INFINITY };
	struct quick *q = slots_new_pass(&m);
	struct search *s = NULL;
	struct quick_status quick;

	if (method != SEARCH_ALONE) {
		m.tokens /= row->one_turn ? 4 : 1;
		run_pass(&m, q, row->has_control);
	}
	quick_status(q, &quick);
	o.pass = m.now / 60;
	o.restarts = m.world.restarts;
	m.streams = quick.streams;
	if (quick.is_proved) {
		o.blamed = quick.fix.flags & ~m.world.guilty;
		o.verifying = minutes_to_verify(m, quick.fix.flags, quick.bank);
	}
	if (method == TO_FIRST_FIX && quick.is_proved) {
		o.first_fix = o.pass;
	} else if (method != PASS_ALONE) {
		s = search_new(FLAGS, LAUNCH_FLAGS, true);
		if (method != SEARCH_ALONE)
			quick_teach(q, s);
		else if (row->is_found)
			survey(&m, s);
		run_search(&m, s, method == PASS_AND_SEARCH, &o);
	}
	search_free(s);
	quick_free(q);
	free(m.log);
	return o;
}

struct summary {
	double first_fix, pass, verifying; /* medians */
	double blame, right;               /* percentages */
	double restarts;                   /* the mean, in the pass */
};

static struct summary simulate(const struct row *row, enum truth truth, enum method method,
                               size_t n, uint64_t seed)
{
	double *first_fix = xcalloc(3 * n, sizeof(*first_fix));
	double *pass = first_fix + n, *verifying = pass + n;
	struct rng seeds = { seed };
	struct summary sum = { 0 };

	for (size_t i = 0; i < n; i++) {
		struct outcome o = bisect(row, truth, method, rng_next(&seeds));

		first_fix[i] = o.first_fix;
		pass[i] = o.pass;
		verifying[i] = o.verifying;
		sum.blame += o.blamed ? 100 / (double)n : 0;
		sum.right += o.is_right ? 100 / (double)n : 0;
		sum.restarts += (double)o.restarts / (double)n;
	}
	sum.first_fix = median(first_fix, n);
	sum.pass = median(pass, n);
	sum.verifying = median(verifying, n);
	free(first_fix);
	return sum;
}

static void print_minutes(double minutes)
{
	if (isinf(minutes))
		printf(" %8s", "-");
	else
		printf(" %8.1f", minutes);
}

/* False if it misses a target. */
static bool print_timed(const struct row *row, enum truth truth, const struct options *o)
{
	static const char *const truths[] = { "request", "launch", "both", "none" };
	struct summary old = { INFINITY };
	struct summary new = simulate(row, truth, PASS_AND_SEARCH, o->bisects, o->seed);
	double target = truth <= LAUNCH ? row->targets[truth] : 0;
	double blame = new.blame, right = new.right;

	if (truth != NO_FLAG)
		old = simulate(row, truth, SEARCH_ALONE, o->bisects, o->seed);
	if (target > 0)
		new = simulate(row, truth, TO_FIRST_FIX, PASSES_PER_BISECT * o->bisects, o->seed);

	bool met = blame <= MAX_FALSE_BLAME && (target == 0 || new.first_fix <= target);

	printf("%-32s %-8s", row->name, truths[truth]);
	print_minutes(old.first_fix);
	print_minutes(new.first_fix);
	print_minutes(new.pass);
	print_minutes(new.verifying);
	printf(" %7.1f %7.1f  %s: blame <= %.0f", right, blame, met ? "met" : "NOT MET",
	       MAX_FALSE_BLAME);
	if (target > 0)
		printf(", minutes <= %.0f", target);
	putchar('\n');
	fflush(stdout);
	return met;
}

/* The pass is cheap to simulate, so its share of the risk is measured more closely. */
static bool print_innocent(struct row row, const struct options *o)
{
	static const int64_t streams[] = { 1, 2, 8 };
	bool met = true;

	printf("%-32s", row.name);
	for (size_t i = 0; i < ARRAY_LEN(streams); i++) {
		size_t passes = PASSES_PER_BISECT * o->bisects;
		double error = 200 * sqrt(0.04 * 0.96 / (double)passes);

		row.streams = streams[i];

		struct summary pass = simulate(&row, NO_FLAG, PASS_ALONE, passes, o->seed);
		struct summary all = simulate(&row, NO_FLAG, PASS_AND_SEARCH, o->bisects, o->seed);

		met &= pass.blame <= MAX_PASS_BLAME + error && all.blame <= MAX_FALSE_BLAME;
		printf(" | %5.1f %5.1f %8.1f", pass.blame, all.blame, pass.restarts);
	}
	printf(" | %s\n", met ? "met" : "NOT MET");
	fflush(stdout);
	return met;
}

int main(int argc, char **argv)
{
	uint64_t bisects = DEFAULT_BISECTS, seed = DEFAULT_SEED;
	int missed = 0;

	if (argc > 4 || (argc > 1 && !parse_number(argv[1], &bisects)) || !bisects ||
	    bisects > INT32_MAX || (argc > 2 && !parse_number(argv[2], &seed))) {
		fputs("usage: fix [BISECTS [SEED [FILTER]]]\n", stderr);
		return 2;
	}

	struct options o = { (size_t)bisects, seed, argc > 3 ? argv[3] : "" };

	printf("%-41s %s\n", "median minutes",
	       "   to the first fix  to pass's      to    full   false");
	printf("%-32s %-8s %s\n", "server", "culprit",
	       "  search  w. pass      end   verify right % blame %");
	for (const struct row *row = timed_rows; row < timed_rows + ARRAY_LEN(timed_rows); row++) {
		if (!strstr(row->name, o.filter))
			continue;
		missed += !print_timed(row, row->truth, &o);
		if (row->truth == REQUEST)
			missed += !print_timed(row, LAUNCH, &o);
	}
	printf("\n%-32s | %-20s | %-20s | %-20s |\n%-32s", "false blame %, no culprit", "1 slot",
	       "2 slots", "8 slots", "");
	for (int i = 0; i < 3; i++)
		printf(" |  pass   all restarts");
	printf(" | pass <= %.0f, all <= %.0f\n", MAX_PASS_BLAME, MAX_FALSE_BLAME);
	for (size_t i = 0; i < ARRAY_LEN(innocent_rows); i++)
		if (strstr(innocent_rows[i].name, o.filter))
			missed += !print_innocent(innocent_rows[i], &o);
	printf("%zu bisects a row, seed %llu: %d rows miss their target\n", o.bisects,
	       (unsigned long long)seed, missed);
	return missed != 0;
}
