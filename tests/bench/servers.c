/*
 * How long the first fix takes on several simulated 27B servers, and how often an innocent flag is
 * blamed when the machines differ.
 *
 *	servers [RACES [SEED]]
 */
#include <stdio.h>

#include "figures.h"
#include "fleet.h"
#include "stats/race.h"

#define BUDGET_SECONDS (12 * 3600.0)
#define MAX_FALSE_BLAME 4.0

enum { DEFAULT_RACES = 1000, DEFAULT_SEED = 1, TIMED_SERVERS = 5 };

struct row {
	const char *name;
	int flags; /* the lower half need a restart */
	int64_t streams;
	double rate, poison;
	double bad_rate; /* of the failures that one machine adds, whatever its flags */
	bool silently, takes_batch;
};

static const struct row timed_rows[] = {
	{ "4 flags, 1 stream", 4, 1, .rate = 0.33 },
	{ "8 flags, 1 stream", 8, 1, .rate = 0.33 },
	{ "4 flags, 8 streams", 4, 8, .rate = 0.33 },
	{ "8 flags, 8 streams", 8, 8, .rate = 0.33 },
	{ "4 flags, 1 stream, 10% fail", 4, 1, .rate = 0.1 },
	{ "4 flags, 1 stream, all fail", 4, 1, .rate = 1 },
};

static const struct row innocent_rows[] = {
	{ "33% fail", 4, 1, .rate = 0.33 },
	{ "10% fail", 4, 1, .rate = 0.1 },
	{ "33% fail, 8 streams", 4, 8, .rate = 0.33 },
	{ "only a bad node fails, 33%", 4, 1, .bad_rate = 0.33 },
	{ "only a bad node fails, always", 4, 1, .bad_rate = 1 },
	{ "only a bad node fails, 8 streams", 4, 8, .bad_rate = 0.33 },
	{ "10% fail, and 50% more on a bad node", 4, 1, .rate = 0.1, .bad_rate = 0.5 },
	{ "poisoned by 3%", 4, 1, .poison = 0.03 },
	{ "poisoned by 20%", 4, 1, .poison = 0.2 },
	{ "poisoned by 8%, silently", 4, 1, .poison = 0.08, .silently = true },
	{ "poisoned by 8%, with its batch of 8", 4, 8, .poison = 0.08, .takes_batch = true },
};

struct truth {
	const struct row *row;
	struct race_plan plan;
	flag_set guilty;
	int bad_slot;
};

static struct fleet_odds odds(void *arg, uint32_t config, int slot)
{
	const struct truth *t = arg;
	double left = config & t->guilty ? 0 : 1,
	       added = slot == t->bad_slot ? t->row->bad_rate : 0;

	return (struct fleet_odds){ 1 - (1 - left * t->row->rate) * (1 - added),
		                    left * t->row->poison };
}

static bool order(void *arg, const struct fleet_view *view, int slot, struct fleet_order *next)
{
	return race_order(&((const struct truth *)arg)->plan, view, slot, next);
}

/* Request flags first, which are the higher ones. */
static struct truth new_truth(const struct row *row, bool has_culprit, int servers, struct rng *rng)
{
	struct truth t = {
		row, { { 0 }, row->flags, FLAG_BIT(row->flags / 2) - 1, .stops_at_first = true }
	};

	for (int i = 0; i < row->flags; i++)
		t.plan.order[i] = row->flags - 1 - i;
	t.guilty = has_culprit ? FLAG_BIT(rng_below(rng, (uint64_t)row->flags / 2)) : 0;
	t.bad_slot = (int)rng_below(rng, (uint64_t)servers);
	return t;
}

/* Returns the minutes, and sets the flag that was proved. */
static double pass_on_one(const struct truth *t, struct rng rng, flag_set *fix)
{
	struct slots m = { { rng, t->plan.flag_count, t->plan.launch_flags, .rate = t->row->rate,
		             .cure = CURE_ANY },
		           t->row->streams,
		           REPLY_TOKENS };
	struct quick_status status;

	m.world.guilty = t->guilty;

	struct quick *q = slots_new_pass(&m);

	while (m.now < BUDGET_SECONDS && slots_step_pass(&m, q))
		continue;
	quick_status(q, &status);
	*fix = status.is_proved ? status.fix.flags : 0;
	quick_free(q);
	free(m.log);
	return m.now / 60;
}

static double race(struct truth *t, int servers, struct rng rng, flag_set *fix)
{
	struct fleet_sim f = {
		rng,
		servers,
		t->row->streams,
		{ PREFILL_SECONDS + REPLY_TOKENS / TOKENS_PER_SECOND, RESTART_SECONDS },
		t->plan.launch_flags,
		.starts_up = true,
		t->row->silently,
		t->row->takes_batch,
		BUDGET_SECONDS,
		t,
		odds,
		order,
	};
	struct race_status status;

	if (fleet_sim_run(&f) == FLEET_DEADLOCKED) {
		fprintf(stderr, "%s: every server waits\n", t->row->name);
		exit(1);
	}

	struct fleet_view view = fleet_sim_view(&f);

	race_status(&t->plan, &view, &status);
	*fix = status.fixes->flags;
	free(f.trials);
	return f.now / 60;
}

struct figures {
	double minutes, right, false_blame;
};

static struct figures measure(const struct row *row, bool has_culprit, int servers, size_t races,
                              uint64_t seed)
{
	double *minutes = xcalloc(races, sizeof(*minutes)), share = 100.0 / (double)races;
	struct figures figures = { 0 };
	struct rng seeds = { seed };

	for (size_t i = 0; i < races; i++) {
		struct rng rng = { rng_next(&seeds) };
		struct truth t = new_truth(row, has_culprit, servers, &rng);
		flag_set fix;

		minutes[i] =
			servers > 1 ? race(&t, servers, rng, &fix) : pass_on_one(&t, rng, &fix);
		figures.right += fix == t.guilty ? share : 0;
		figures.false_blame += fix & ~t.guilty ? share : 0;
	}
	figures.minutes = median(minutes, races);
	free(minutes);
	return figures;
}

static bool print_times(size_t races, uint64_t seed)
{
	static const int fleets[] = { 1, 2, 3, TIMED_SERVERS, 8 };
	bool met = true;

	printf("Median minutes to prove a launch flag (%% right), by number of servers\n%-38s", "");
	for (size_t k = 0; k < ARRAY_LEN(fleets); k++)
		printf(" %11d", fleets[k]);
	for (const struct row *row = timed_rows; row < timed_rows + ARRAY_LEN(timed_rows); row++) {
		double alone = 0;

		printf("\n%-38s", row->name);
		for (size_t k = 0; k < ARRAY_LEN(fleets); k++) {
			struct figures f = measure(row, true, fleets[k], races, seed);

			alone = k ? alone : f.minutes;
			if (row == timed_rows && fleets[k] == TIMED_SERVERS)
				met = f.minutes <= alone / 2;
			printf(" %5.1f (%3.0f)", f.minutes, f.right);
		}
	}
	printf("\n%d servers take at most half of one's time, in the first row: %s\n\n",
	       TIMED_SERVERS, met ? "met" : "MISSED");
	return met;
}

static bool print_blame(size_t races, uint64_t seed)
{
	static const int fleets[] = { 2, TIMED_SERVERS };
	bool met = true;

	printf("False blame with no culprit, in %%; at most %.0f\n%-38s %11d %11d", MAX_FALSE_BLAME,
	       "", fleets[0], fleets[1]);
	for (size_t i = 0; i < ARRAY_LEN(innocent_rows); i++) {
		printf("\n%-38s", innocent_rows[i].name);
		for (size_t k = 0; k < ARRAY_LEN(fleets); k++) {
			double blame = measure(&innocent_rows[i], false, fleets[k], races, seed)
			                       .false_blame;

			printf(" %11.1f%s", blame, blame > MAX_FALSE_BLAME ? " MISSED" : "");
			met &= blame <= MAX_FALSE_BLAME;
		}
	}
	putchar('\n');
	return met;
}

int main(int argc, char **argv)
{
	uint64_t races = DEFAULT_RACES, seed = DEFAULT_SEED;

	if (argc > 3 || (argc > 1 && (!parse_number(argv[1], &races) || !races)) ||
	    (argc > 2 && !parse_number(argv[2], &seed))) {
		fputs("usage: servers [RACES [SEED]]\n", stderr);
		return 2;
	}

	bool is_quick = print_times(races, seed);

	return print_blame(races, seed) && is_quick ? 0 : 1;
}
