/*
 * How often a bisect of versions is right on simulated servers, and how long it takes, beside a
 * plain bisection.
 *
 *	versions [BISECTS [SEED [TEXT]]]
 *
 * TEXT picks the rows whose names contain it.
 */
#include "versions.h"

#include <stdio.h>
#include <string.h>

#include "figures.h"
#include "stats/boundary_state.h"

#define BUDGET_SECONDS (72 * 3600.0)
#define MAX_FALSE_BLAME 5.0
#define MAX_FALSE_TURNS 1.0
#define MAX_FALSE_PROOFS 3.6 /* the share of the 5% that a first proof has */

enum { DEFAULT_BISECTS = 200, DEFAULT_SEED = 1, VERSIONS = 64 };
enum { PROOFS_A_BISECT = 5, PROOF_TRIALS = 150 };

static const struct search_costs slow = { 100, 390 }, quick = { 20, 180 }, cheap = { 0.05, 0.1 };

struct row {
	const char *name;
	const char *history; /* its stretches, good and bad */
	double rate;
	double least_right;
	const struct search_costs *costs; /* quick unless given */
	int versions, servers, streams;
	double good_rate, poison, node_rate;
	double skipped; /* the share of versions that will not start */
};

static const struct row rows[] = {
	{ "33%, 100 s / 390 s", "gb", 0.33, 95, &slow },
	{ "10%, 100 s / 390 s", "gb", 0.1, 95, &slow },
	{ "33%", "gb", 0.33, 95 },
	{ "10%", "gb", 0.1, 95 },
	{ "33%, fixed", "bg", 0.33, 95 },
	{ "all fail", "gb", 1, 95 },
	{ "33%, background 3%", "gb", 0.33, 90, .good_rate = 0.03 },
	{ "33%, a fifth skipped", "gb", 0.33, 95, .skipped = 0.2 },
	{ "poisoned by 8%", "gb", 0, 90, .poison = 0.08 },
	{ "33%, 8 streams", "gb", 0.33, 95, .streams = 8 },
	{ "all fail, 8 streams", "gb", 1, 95, .streams = 8 },
	{ "33%, 5 servers", "gb", 0.33, 95, .servers = 5 },
	{ "33%, 5 servers, bad node", "gb", 0.33, 90, .servers = 5, .node_rate = 0.33 },
	{ "33%, 2 servers, bad node", "gb", 0.33, 90, .servers = 2, .node_rate = 0.7 },
	{ "23%, 11 versions, 0.05 s / 0.1 s", "gb", 0.23, 95, &cheap, .versions = 11 },
	{ "no change, none fail", "g", 0, 95 },
	{ "no change, 33%", "b", 0.33, 90 },
	{ "no change, all fail", "b", 1, 95 },
	{ "no change, poisoned by 20%", "b", 0, 90, .poison = 0.2 },
	{ "no change, 5 servers, bad node", "g", 0, 90, .servers = 5, .node_rate = 0.33 },
	{ "no change, 33%, 5 servers, bad node", "b", 0.33, 90, .servers = 5, .node_rate = 0.33 },
	{ "good-bad-good, 33%", "gbg", 0.33, 85 },
	{ "bad-good-bad, 33%", "bgb", 0.33, 85 },
	{ "good-bad-good-bad, 33%", "gbgb", 0.33, 60 },
};

/* A search seldom gets as far as a false claim, so these put one to the proof and never give up. */
static const struct row alike_rows[] = {
	{ "alike at 33%", "b", 0.33 },
	{ "alike at 33%, 8 streams", "b", 0.33, .streams = 8 },
	{ "alike at 33%, 5 servers", "b", 0.33, .servers = 5 },
	{ "alike at 10%, 5 servers, bad node", "b", 0.1, .servers = 5, .node_rate = 0.5 },
	{ "alike, poisoned by 20%", "b", .poison = 0.2 },
	{ "alike, poisoned by 8%, 8 streams", "b", .poison = 0.08, .streams = 8 },
};

struct figures {
	double right, false_blame, false_turns, minutes, trials, starts;
};

static int count_changes(const struct row *row)
{
	return (int)strlen(row->history) - 1;
}

/* One change may be anywhere. Several are each within a quarter of a stretch of an even spacing. */
static void place_changes(struct versions_sim *v, int changes, struct rng *rng)
{
	for (int i = 0; i < changes; i++) {
		double place = (i + 0.75 + rng_uniform(rng) / 2) / (changes + 1);

		v->changes[i] = changes == 1 ? 1 + (int)rng_below(rng, (uint64_t)v->count - 1)
		                             : (int)(place * v->count);
	}
}

static void set_up(struct versions_sim *v, const struct row *row, bool *breaks, struct rng rng)
{
	*v = (struct versions_sim){ .count = row->versions ? row->versions : VERSIONS,
		                    .starts_bad = row->history[0] == 'b',
		                    .rate = row->rate,
		                    .poison = row->poison,
		                    .good_rate = row->good_rate,
		                    .node_rate = row->node_rate,
		                    .breaks = breaks };
	place_changes(v, count_changes(row), &rng);
	for (int i = 1; i < v->count - 1; i++)
		breaks[i] = rng_uniform(&rng) < row->skipped;
	v->bad_slot = (int)rng_below(&rng, (uint64_t)row->servers);
	v->servers =
		(struct fleet_sim){ rng, MAX(row->servers, 1), MAX(row->streams, 1),
		                    row->costs ? *row->costs : quick, .budget = BUDGET_SECONDS };
	versions_prepare(v);
}

static bool is_true_turn(const struct versions_sim *v, const int turn[3])
{
	return versions_is_bad(v, turn[0]) != versions_is_bad(v, turn[1]) &&
	       versions_is_bad(v, turn[1]) != versions_is_bad(v, turn[2]);
}

static bool is_right(const struct versions_sim *v, const struct boundary_status *status)
{
	switch (status->phase) {
	case BOUNDARY_FOUND:
		return !v->changes[1] && !versions_blames_falsely(v, status);
	case BOUNDARY_BOTH_WAYS:
		return is_true_turn(v, status->turn) && !versions_blames_falsely(v, status);
	case BOUNDARY_ENDS_ALIKE:
		return !v->changes[0] && (v->starts_bad || v->node_rate > 0);
	case BOUNDARY_NOT_REPRODUCED:
		return !v->changes[0] && !v->starts_bad;
	default:
		return false;
	}
}

/* Whether any of so many trials fails. It stops at the first that does, half way through. */
static bool plain_step_fails(struct versions_sim *v, int version, int trials)
{
	struct fleet_sim *f = &v->servers;
	struct fleet_odds odds = versions_odds(v, (uint32_t)version, 0);

	f->now += f->costs.restart_seconds;
	for (int i = 0; i < trials; i++) {
		bool fails = rng_uniform(&f->rng) < 1 - (1 - odds.rate) * (1 - odds.poison);

		f->now += f->costs.trial_seconds / (fails ? 2 : 1);
		if (fails)
			return true;
	}
	return false;
}

/* It is told the direction, and does not try the ends. */
static bool plain_bisection_is_right(struct versions_sim *v, int trials)
{
	int low = 0, high = v->count - 1;

	while (high - low > 1) {
		int middle = (low + high) / 2;

		if (plain_step_fails(v, middle, trials) == v->starts_bad)
			low = middle;
		else
			high = middle;
	}
	return high == v->changes[0];
}

static void search(struct versions_sim *v, const struct row *row, double share,
                   struct figures *sums)
{
	if (fleet_sim_run(&v->servers) == FLEET_DEADLOCKED) {
		fprintf(stderr, "%s: every server waits\n", row->name);
		exit(1);
	}

	struct boundary_status status = versions_status(v);

	sums->right += is_right(v, &status) ? share : 0;
	sums->false_blame += versions_blames_falsely(v, &status) ? share : 0;
	if (status.phase == BOUNDARY_BOTH_WAYS && !is_true_turn(v, status.turn))
		sums->false_turns += share;
}

/* Of the search, or of a plain bisection with so many trials a step. */
static struct figures measure(const struct row *row, int plain_trials, size_t bisects,
                              uint64_t seed)
{
	double *minutes = xcalloc(3 * bisects, sizeof(*minutes)), share = 100.0 / (double)bisects;
	double *trials = minutes + bisects, *starts = trials + bisects;
	struct versions_sim *v = xmalloc(sizeof(*v));
	struct figures figures = { 0 };
	struct rng seeds = { seed };

	for (size_t i = 0; i < bisects; i++) {
		bool breaks[VERSIONS] = { 0 };

		set_up(v, row, breaks, (struct rng){ rng_next(&seeds) });
		if (plain_trials)
			figures.right += plain_bisection_is_right(v, plain_trials) ? share : 0;
		else
			search(v, row, share, &figures);
		minutes[i] = v->servers.now / 60;
		trials[i] = (double)v->servers.count;
		starts[i] = (double)v->servers.launches;
		versions_release(v);
	}
	figures.minutes = median(minutes, bisects);
	figures.trials = median(trials, bisects);
	figures.starts = median(starts, bisects);
	free(minutes);
	free(v);
	return figures;
}

static bool print_row(const struct row *row, size_t bisects, uint64_t seed)
{
	static const int plain_trials[] = { 3, 30 };
	struct figures f = measure(row, 0, bisects, seed);
	bool has_baseline =
		count_changes(row) == 1 && !row->servers && !row->streams && row->skipped == 0;
	bool met = f.right >= row->least_right && f.false_blame <= MAX_FALSE_BLAME &&
	           f.false_turns < MAX_FALSE_TURNS;

	printf("%-36s %6.1f %6.0f %6.1f %6.1f %6.0f %6.0f %7.*f", row->name, f.right,
	       row->least_right, f.false_blame, f.false_turns, f.trials, f.starts, f.minutes < 10,
	       f.minutes);
	for (size_t i = 0; i < ARRAY_LEN(plain_trials) && has_baseline; i++) {
		struct figures plain = measure(row, plain_trials[i], bisects, seed);

		printf(" %5.0f / %3.*f", plain.right, plain.minutes < 10, plain.minutes);
	}
	puts(met ? "" : " MISSED");
	fflush(stdout);
	return met;
}

static bool order_false_proof(void *arg, const struct fleet_view *view, int slot,
                              struct fleet_order *order)
{
	static const struct claim claim = { { 1, 0 }, { 0.33, 0.01 } };
	struct versions_sim *v = arg;
	struct ledger ledger;
	struct score score;

	*order = (struct fleet_order){ 0 };
	if (v->servers.servers[slot].flying == view->streams || view->slots[slot].is_loading)
		return true;
	ledger_read(&ledger, &v->search, view);
	score_proof(&score, &ledger, &(struct boundary_proof){ 1, 0, 0 }, 0);
	order->config = (uint32_t)claim.versions[score_next_side(&score, &ledger, &claim, slot)];
	order->running = view->streams;
	order->fresh = fleet_streak(view, view->slots[slot].launch) >= 3 + view->streams;
	ledger_release(&ledger);
	return !score.is_proved && view->count < PROOF_TRIALS;
}

static bool print_false_proofs(const struct row *row, size_t proofs, uint64_t seed)
{
	struct versions_sim *v = xmalloc(sizeof(*v));
	struct rng seeds = { seed };
	double proved = 0;

	for (size_t i = 0; i < proofs; i++) {
		bool breaks[VERSIONS] = { 0 };

		set_up(v, row, breaks, (struct rng){ rng_next(&seeds) });
		v->search.count = 2;
		v->servers.order = order_false_proof;
		fleet_sim_run(&v->servers);
		proved += v->servers.count < PROOF_TRIALS ? 100.0 / (double)proofs : 0;
		versions_release(v);
	}
	free(v);
	printf("%-36s %6.1f%s\n", row->name, proved, proved > MAX_FALSE_PROOFS ? " MISSED" : "");
	return proved <= MAX_FALSE_PROOFS;
}

int main(int argc, char **argv)
{
	uint64_t bisects = DEFAULT_BISECTS, seed = DEFAULT_SEED;
	bool met = true;

	if (argc > 4 || (argc > 1 && (!parse_number(argv[1], &bisects) || !bisects)) ||
	    (argc > 2 && !parse_number(argv[2], &seed))) {
		fputs("usage: versions [BISECTS [SEED [TEXT]]]\n", stderr);
		return 2;
	}
	printf("%d versions, %.0f s a trial / %.0f s a start, and %.0f hours, unless stated.\n"
	       "Outcomes are in %%, and costs are medians. At most %.0f%% may blame falsely, and "
	       "under %.0f%% see a false turn.\nPlain bisections read %% right / minutes.\n",
	       VERSIONS, quick.trial_seconds, quick.restart_seconds, BUDGET_SECONDS / 3600,
	       MAX_FALSE_BLAME, MAX_FALSE_TURNS);
	printf("%-36s %6s %6s %6s %6s %6s %6s %7s %11s %11s\n", "", "right", "target", "blame",
	       "turn", "trials", "starts", "minutes", "3 a step", "30 a step");
	for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++)
		if (argc < 4 || strstr(row->name, argv[3]))
			met &= print_row(row, bisects, seed);
	printf("\nFalse claims that are proved within %d trials, in %%; at most %.1f\n",
	       PROOF_TRIALS, MAX_FALSE_PROOFS);
	for (size_t i = 0; i < ARRAY_LEN(alike_rows); i++)
		if (argc < 4 || strstr(alike_rows[i].name, argv[3]))
			met &= print_false_proofs(&alike_rows[i], PROOFS_A_BISECT * bisects, seed);
	return met ? 0 : 1;
}
