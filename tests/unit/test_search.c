#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../bench/world.h"
#include "base/alloc.h"

enum { MAX_STEPS = 50000, SEEDS = 10 };

/* Four flags, of which the lower two need a restart. */
static struct world usual_world(double rate, enum cure cure, flag_set guilty)
{
	return (struct world){ .flag_count = 4,
		               .launch_flags = 0x3,
		               .costs = { 20, 180 },
		               .rate = rate,
		               .cure = cure,
		               .guilty = guilty };
}

static bool has_fix_within(const struct search_status *status, flag_set flags, size_t except)
{
	for (size_t i = 0; i < status->fix_count; i++)
		if (i != except && flag_set_has(flags, status->fixes[i].flags))
			return true;
	return false;
}

static void check_step(const struct search_status *old, const struct search_status *now,
                       flag_set flipped)
{
	assert_false(now->cleared & (~flipped | now->untested | blamed_flags(now)));
	assert_int_equal(now->confirming != 0, now->phase == SEARCH_CONFIRMING);
	for (size_t i = 0; i < old->fix_count; i++)
		assert_true(has_fix_within(now, old->fixes[i].flags, SIZE_MAX));
	for (size_t i = 0; i < now->fix_count; i++)
		assert_false(has_fix_within(now, now->fixes[i].flags, i));
	for (int j = 0; j < SEARCH_MAX_FLAGS; j++)
		assert_true(now->suspicion[j] >= 0 && now->suspicion[j] <= 1);
}

/* Runs a search to its end, and checks what must hold at every step. */
static struct search_status finish(struct world *w, struct search *s)
{
	struct search_status old, now;
	struct search_step next, again;
	flag_set flipped = 0;

	search_status(s, &now);
	if (w->trials)
		flipped = ~flipped;
	for (int step = 0; search_next(s, w->costs, &next); step++) {
		int64_t trials = w->trials;

		assert_true(step < MAX_STEPS);
		assert_true(next.config < FLAG_BIT(w->flag_count));
		assert_true(search_next(s, (struct search_costs){ 1, 1000 * (step % 2) }, &again));
		assert_int_equal(again.config, next.config);
		world_step(w, s);
		if (w->trials > trials)
			flipped |= next.config;
		old = now;
		search_status(s, &now);
		check_step(&old, &now, flipped);
	}
	assert_true(now.phase >= SEARCH_FIXED);
	search_free(s);
	return now;
}

static struct search_status bisect(struct world *w)
{
	return finish(w, search_new(w->flag_count, w->launch_flags, true));
}

/* Any one search may err, so this asks for most of them. */
static void assert_solved(struct world world, int seeds)
{
	int solved = 0;

	for (int seed = 0; seed < seeds; seed++) {
		struct world w = world;

		w.rng.state = (uint64_t)seed;

		struct search_status status = bisect(&w);

		solved += status.phase == (w.guilty ? SEARCH_FIXED : SEARCH_NO_FLAG_MATTERS) &&
		          world_is_solved(&w, &status) && !(status.untested & ~w.dead);
	}
	assert_in_range(solved, (seeds * 7 + 9) / 10, seeds);
}

static void a_healthy_server_is_left_alone(void **state)
{
	struct world w = usual_world(0, CURE_ANY, 0);
	struct search_status status = bisect(&w);

	(void)state;
	assert_int_equal(status.phase, SEARCH_NOT_REPRODUCED);
	assert_int_equal(w.trials, SEARCH_CLEAN_TRIALS);
	assert_int_equal(w.restarts, 0);
	assert_int_equal(status.cleared, 0);
}

static void a_stray_failure_does_not_use_up_the_budget(void **state)
{
	(void)state;
	for (int flags = 1; flags <= 8; flags *= 2) {
		for (int stray = 1; stray < SEARCH_CLEAN_TRIALS; stray += 29) {
			struct search *s = search_new(flags, 0xAA, true);
			struct search_status status;
			struct search_step next;
			int trials = 0, own = 0;

			while (search_next(s, (struct search_costs){ 20, 180 }, &next)) {
				own += !next.config;
				if (next.fresh)
					search_restarted(s);
				search_record(s, next.config, ++trials == stray);
				assert_in_range(trials, 1,
				                SEARCH_CLEAN_TRIALS + SEARCH_STRAY_TRIALS + 20);
			}
			search_status(s, &status);
			assert_int_equal(status.phase, SEARCH_NOT_REPRODUCED);
			assert_int_equal(own, SEARCH_STRAY_TRIALS);
			assert_int_equal(status.cleared, 0);
			search_free(s);
		}
	}
}

static void a_certain_failure_is_settled_quickly(void **state)
{
	struct world w = usual_world(1, CURE_ANY, 0x4);
	struct search_status status = bisect(&w);
	const struct fix *fix = &status.fixes[0];

	(void)state;
	assert_true(world_is_solved(&w, &status));
	assert_int_equal(status.cleared, 0xb);
	assert_true(status.suspicion[2] > 0.95);
	assert_in_range(fix->before.trials, 5, 10);
	assert_int_equal(fix->before.failed, fix->before.trials);
	assert_in_range(fix->after.trials, 5, 10);
	assert_int_equal(fix->after.failed, 0);
	assert_in_range(w.trials, 10, 40);
}

static void one_culprit_is_found_at_any_rate(void **state)
{
	static const double rates[] = { 0.05, 0.1, 0.33, 0.7, 1 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(rates); i++)
		assert_solved(usual_world(rates[i], CURE_ANY, FLAG_BIT(i % 4)), SEEDS);
}

/* Unless it stays away for SEARCH_STRAY_TRIALS, which at this rate it does 7% of the time. */
static void a_rare_failure_is_traced_once_seen(void **state)
{
	int solved = 0;

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct world w = usual_world(1, CURE_ANY, 0x2);
		struct search *s = search_new(w.flag_count, w.launch_flags, true);

		w.rng.state = seed;
		world_step(&w, s);
		w.rate = 0.02;

		struct search_status status = finish(&w, s);

		solved += world_is_solved(&w, &status);
		assert_true(world_is_solved(&w, &status) || status.phase == SEARCH_NOT_REPRODUCED);
	}
	assert_in_range(solved, SEEDS - 2, SEEDS);
}

static void any_mix_of_flags_works(void **state)
{
	static const int counts[] = { 1, 2, 3, 7, SEARCH_MAX_FLAGS };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
		struct world w = usual_world(1, CURE_ANY, FLAG_BIT(counts[i] - 1));

		w.flag_count = counts[i];
		w.launch_flags = 0;
		assert_solved(w, 1);
		w.launch_flags = FLAG_BIT(counts[i]) - 1;
		assert_solved(w, 1);
	}
}

static void any_costs_work(void **state)
{
	static const struct search_costs costs[] = {
		{ 0, 0 }, { 0, 5 }, { 5, 0 }, { 1e-300, 1e300 }, { 0.01, 0.2 }, { 100, 390 },
	};
	struct world w = usual_world(0.33, CURE_ANY, 0x1);

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(costs); i++) {
		w.costs = costs[i];
		assert_solved(w, SEEDS);
	}
}

static void every_equal_fix_is_listed(void **state)
{
	struct world w = usual_world(0.5, CURE_ANY, 0x5);

	(void)state;
	assert_solved(w, SEEDS);
	w.guilty = 0xf;
	assert_solved(w, SEEDS);
	w.flag_count = 6;
	w.guilty = 0x3d;
	assert_solved(w, 4);
}

static void flips_that_are_all_needed_are_one_fix(void **state)
{
	(void)state;
	assert_solved(usual_world(1, CURE_JOINT, 0x6), SEEDS);
	assert_solved(usual_world(0.33, CURE_JOINT, 0x3), SEEDS);
	assert_solved(usual_world(0.9, CURE_JOINT, 0xd), SEEDS);
	assert_solved(usual_world(0.9, CURE_JOINT, 0xf), SEEDS);
	assert_solved(usual_world(0.6, CURE_SHARED, 0x9), SEEDS);
}

static void fatal_flips_neither_hide_a_fix_nor_take_the_blame(void **state)
{
	struct world w = usual_world(0.33, CURE_ANY, 0x2);

	(void)state;
	w.harm_rate = 1;
	w.harmful = 0x4;
	assert_solved(w, SEEDS);
	w.harmful = 0x5;
	assert_solved(w, SEEDS);
	w.guilty = 0;
	assert_solved(w, SEEDS);
	w = usual_world(1, CURE_JOINT, 0x6);
	w.harm_rate = 1;
	w.harmful = 0x1;
	assert_solved(w, SEEDS);
	w.cure = CURE_ANY;
	w.guilty = 0x2;
	assert_solved(w, SEEDS);
}

static void innocent_flags_are_rarely_blamed(void **state)
{
	enum { BISECTS = 200 };
	int blamed = 0;

	(void)state;
	for (int seed = 0; seed < BISECTS; seed++) {
		struct world w = usual_world(seed % 2 ? 0.33 : 0.7, CURE_ANY, 0);

		w.flag_count = 3;
		w.rng.state = (uint64_t)seed;
		blamed += bisect(&w).phase != SEARCH_NO_FLAG_MATTERS;
	}
	assert_in_range(blamed, 0, BISECTS / 20);
	assert_solved(usual_world(1, CURE_ANY, 0), 1);
}

static void a_server_that_stays_bad_gets_no_flag_blamed(void **state)
{
	enum { BISECTS = 120 };
	static const double chances[] = { 0.08, 0.2, 0.4 };
	int blamed = 0, noticed = 0;

	(void)state;
	for (int seed = 0; seed < BISECTS; seed++) {
		struct world w = usual_world(0, CURE_ANY, 0);

		w.poison = chances[seed % 3];
		w.rng.state = (uint64_t)seed;

		struct search_status status = bisect(&w);

		blamed += status.fix_count > 0;
		noticed += status.stays_bad;
	}
	assert_in_range(blamed, 0, BISECTS / 20);
	assert_in_range(noticed, BISECTS * 3 / 4, BISECTS);
}

static void the_flag_that_poisons_a_server_is_found(void **state)
{
	(void)state;
	for (int flag = 0; flag < 4; flag++) {
		struct world w = usual_world(0, CURE_ANY, FLAG_BIT(flag));

		w.poison = 0.08;
		assert_solved(w, SEEDS);
	}
}

static void a_flag_that_cannot_run_is_untested(void **state)
{
	static const flag_set dead[] = { 0x1, 0x4, 0x5, 0xd };

	(void)state;
	for (size_t i = 0; i < 2 * ARRAY_LEN(dead); i++) {
		struct world w = usual_world(1, CURE_ANY, i % 2 ? 0x2 : 0);

		w.dead = dead[i / 2];

		struct search_status status = bisect(&w);

		assert_true(world_is_solved(&w, &status));
		assert_int_equal(status.untested, w.dead);
	}
}

static void nothing_to_run_is_stuck(void **state)
{
	struct world w = usual_world(0.5, CURE_ANY, 0x2);

	(void)state;
	w.dead = 0xf;

	struct search_status status = bisect(&w);

	assert_int_equal(status.phase, SEARCH_STUCK);
	assert_int_equal(status.untested, 0xf);
}

static void run_until_fix(struct world *w, struct search *s, struct search_status *status)
{
	do {
		assert_true(world_step(w, s));
		search_status(s, status);
	} while (!status->fix_count);
}

static void a_fix_outlives_its_flag(void **state)
{
	struct world w = usual_world(1, CURE_ANY, 0x6);
	struct search *s = search_new(w.flag_count, w.launch_flags, true);
	struct search_status status;

	(void)state;
	run_until_fix(&w, s, &status);
	w.dead = 0xf;

	flag_set first = status.fixes[0].flags;

	status = finish(&w, s);
	assert_int_equal(status.phase, SEARCH_FIXED);
	assert_int_equal(status.fixes[0].flags, first);
}

/* Refusals at random reach the states that no steady server does. */
static void erratic_servers_end_the_search(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 200; seed++) {
		struct world w = usual_world(0.8, (enum cure)(seed % 3), seed % 16);
		struct search *s = search_new(w.flag_count, w.launch_flags, true);
		struct search_step next;

		w.rng.state = seed;
		for (int step = 0; step < 60 && search_next(s, w.costs, &next); step++) {
			if (next.config && rng_below(&w.rng, 15) == 0)
				search_cannot_run(s, next.config);
			else
				world_step(&w, s);
		}
		finish(&w, s);
	}
}

static void the_posterior_recovers_after_many_trials(void **state)
{
	struct posterior *p = posterior_new(2);

	(void)state;
	for (int i = 0; i < 10000; i++)
		posterior_learn(p, (flag_set)i % 4, (struct tally){ i % 2 ? 0 : 5, 16 });
	assert_int_equal(posterior_leader(p)->flags, 0x1);
	assert_true(posterior_leader(p)->mass > 0.99);
	for (int i = 0; i < 100000 && posterior_leader(p)->flags != 0x2; i++)
		posterior_learn(p, (flag_set)i % 4, (struct tally){ i % 4 >= 2 ? 0 : 16, 16 });
	assert_int_equal(posterior_leader(p)->flags, 0x2);
	posterior_free(p);
}

static void the_typical_time_is_typical(void **state)
{
	enum { BISECTS = 40 };
	static const double rates[] = { 0.15, 0.9 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(rates); i++) {
		int far_below = 0, far_above = 0;

		for (int seed = 0; seed < BISECTS; seed++) {
			struct world w = usual_world(rates[i], CURE_ANY, FLAG_BIT(seed % 4));
			double typical = search_typical_seconds(4, w.launch_flags, w.rate, w.costs);

			w.rng.state = (uint64_t)seed;
			bisect(&w);
			far_below += world_seconds(&w) < typical / 1.4;
			far_above += world_seconds(&w) > typical * 1.4;
		}
		assert_true(far_below < BISECTS / 2 && far_above < BISECTS / 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_healthy_server_is_left_alone),
		cmocka_unit_test(a_stray_failure_does_not_use_up_the_budget),
		cmocka_unit_test(a_certain_failure_is_settled_quickly),
		cmocka_unit_test(one_culprit_is_found_at_any_rate),
		cmocka_unit_test(a_rare_failure_is_traced_once_seen),
		cmocka_unit_test(any_mix_of_flags_works),
		cmocka_unit_test(any_costs_work),
		cmocka_unit_test(every_equal_fix_is_listed),
		cmocka_unit_test(flips_that_are_all_needed_are_one_fix),
		cmocka_unit_test(fatal_flips_neither_hide_a_fix_nor_take_the_blame),
		cmocka_unit_test(innocent_flags_are_rarely_blamed),
		cmocka_unit_test(a_server_that_stays_bad_gets_no_flag_blamed),
		cmocka_unit_test(the_flag_that_poisons_a_server_is_found),
		cmocka_unit_test(a_flag_that_cannot_run_is_untested),
		cmocka_unit_test(nothing_to_run_is_stuck),
		cmocka_unit_test(a_fix_outlives_its_flag),
		cmocka_unit_test(erratic_servers_end_the_search),
		cmocka_unit_test(the_posterior_recovers_after_many_trials),
		cmocka_unit_test(the_typical_time_is_typical),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
