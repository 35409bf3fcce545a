/* The quick pass on several servers: its rules, and its bound when the machines differ. */
#include "fixture.h"

#include "../bench/fleet.h"
#include "stats/race.h"

enum { LAUNCH = 0x1, REQUEST = 0x2, MOST_TRIALS = 200 };

static const struct race_plan plan = { { 1, 0 }, 2, LAUNCH };

static struct fleet_trial trials[MOST_TRIALS];
static struct fleet_slot slots[2];
static struct fleet_view view;

static void begin(void)
{
	memset(slots, 0, sizeof(slots));
	view = (struct fleet_view){ trials, 0, slots, 2, 1, { 100, 400 } };
}

/* '.' passes, 'F' fails, 'r' is running, and 'x' was lost. */
static void play(int slot, int64_t launch, flag_set config, const char *outcomes)
{
	slots[slot] = (struct fleet_slot){ .config = config, .launch = launch };
	for (; *outcomes; outcomes++, view.count++)
		trials[view.count] =
			(struct fleet_trial){ *outcomes == '.'   ? FLEET_PASSED
			                      : *outcomes == 'F' ? FLEET_FAILED
			                      : *outcomes == 'r' ? FLEET_RUNNING
			                                         : FLEET_LOST,
			                      config, slot, launch, (int64_t)view.count + 1 };
}

static struct race_status status_now(void)
{
	struct race_status status;

	race_status(&plan, &view, &status);
	return status;
}

TEST(a_flag_must_run_clean_where_the_failures_were)
{
	begin();
	play(0, 1, 0, "...");
	play(1, 2, 0, "F.F.F.F.F.");
	play(0, 3, LAUNCH, "........................................");
	assert_false(status_now().fix_count);
	play(1, 4, LAUNCH, ".......");
	assert_false(status_now().fix_count);
	play(1, 4, LAUNCH, ".");
	assert_true(status_now().fix_count);
}

TEST(a_later_round_asks_for_a_longer_clean_run)
{
	/* 9 trials less half of 5 failures, times (2 * 5 / 0.04)^(1/5) - 1, make 13.1. */
	const struct race_plan later = { { 1, 0 }, 2, LAUNCH, .risks = 1 };
	struct race_status status;

	begin();
	play(1, 2, 0, "F.F.F.F.F.");
	play(1, 4, LAUNCH, ".............");
	race_status(&later, &view, &status);
	assert_false(status.fix_count);
	play(1, 4, LAUNCH, ".");
	race_status(&later, &view, &status);
	assert_true(status.fix_count);
}

TEST(a_failure_on_any_server_ends_the_attempt)
{
	begin();
	play(1, 2, 0, "F.F.F.F.F.");
	play(0, 3, LAUNCH, "F");
	play(1, 4, LAUNCH, "....................");
	assert_false(status_now().fix_count);
	assert_int_equal(status_now().failed, LAUNCH);
}

TEST(a_pass_elsewhere_does_not_show_that_a_server_has_recovered)
{
	begin();
	for (int i = 0; i < 6; i++) {
		play(0, 1, 0, ".");
		play(1, 2, 0, "F");
	}
	assert_int_equal(status_now().bank.failed, 1);
	assert_int_equal(fleet_streak(&view, 2), 6);

	struct fleet_order order;

	play(0, 1, REQUEST, "F");
	assert_true(race_order(&plan, &view, 1, &order));
	assert_true(order.fresh && !order.config);
}

TEST(passes_wait_for_an_earlier_trial_that_is_still_running)
{
	begin();
	play(1, 2, 0, "F.F.F.F.F.");
	play(1, 4, LAUNCH, "r....................");
	assert_false(status_now().fix_count);
}

TEST(a_lost_trial_counts_against_every_slot)
{
	for (int lost = 0; lost < 2; lost++) {
		begin();
		play(0, 1, 0, lost ? "xx.F." : ".F.");
		play(1, 2, 0, "F.F.F.F.");
		play(0, 3, LAUNCH, "....................");
		play(1, 4, LAUNCH, ".......");
		assert_int_equal(status_now().fix_count, !lost);
	}
}

TEST(a_slot_is_odd_only_beside_others_with_the_same_setup)
{
	begin();
	play(0, 1, LAUNCH, "....................");
	play(1, 2, 0, "FF.FF.FF.FF.FF.FF.");
	assert_int_equal(fleet_odd_slot(&view), -1);
	play(0, 3, 0, "....................");
	assert_int_equal(fleet_odd_slot(&view), 1);

	struct tally own, others;

	play(1, 4, REQUEST, "FFF");
	fleet_compare(&view, 1, &own, &others);
	assert_memory_equal(&own, (&(struct tally){ 12, 18 }), sizeof(own));
	assert_memory_equal(&others, (&(struct tally){ 0, 20 }), sizeof(others));
}

TEST(a_survey_of_several_versions_is_not_one_configuration)
{
	for (int is_survey = 0; is_survey < 2; is_survey++) {
		flag_set config = is_survey ? FLEET_OTHER : 0;

		begin();
		play(0, 1, config, "....................");
		play(1, 2, config, "....................");
		play(1, 3, config, "FFFFFFFFFFFFFFFFFFFF");
		assert_int_equal(fleet_stays_bad(&view), !is_survey);
		assert_int_equal(fleet_odd_slot(&view), is_survey ? -1 : 1);
	}
}

struct machines {
	double rates[FLEET_MAX], poison;
	flag_set guilty;
};

static struct fleet_odds odds(void *arg, uint32_t config, int slot)
{
	const struct machines *m = arg;

	return config & m->guilty ? (struct fleet_odds){ 0 }
	                          : (struct fleet_odds){ m->rates[slot], m->poison };
}

static bool order(void *arg, const struct fleet_view *now, int slot, struct fleet_order *next)
{
	(void)arg;
	return race_order(&plan, now, slot, next);
}

/* On a random fleet, whose machines all differ. */
static flag_set winner(uint64_t seed, flag_set guilty)
{
	struct rng rng = { seed };
	struct machines m = { .poison = !guilty && seed % 4 == 0 ? 0.1 : 0, guilty };
	struct fleet_sim f = { .slot_count = 2 + (int)rng_below(&rng, 4),
		               .streams = 1 + (int64_t)rng_below(&rng, 3),
		               .costs = { 100, 400 },
		               .launch_mask = LAUNCH,
		               .budget = INFINITY,
		               .arg = &m,
		               .odds = odds,
		               .order = order };
	struct race_status status;

	for (int slot = 0; slot < f.slot_count; slot++)
		m.rates[slot] = !slot || rng_below(&rng, 2) ? 0.3 + 0.7 * rng_uniform(&rng) : 0;
	f.rng = rng;
	assert_int_equal(fleet_sim_run(&f), FLEET_FINISHED);

	struct fleet_view end = fleet_sim_view(&f);

	race_status(&plan, &end, &status);
	free(f.trials);
	return status.fixes[0].flags | status.fixes[1].flags;
}

TEST(races_end_and_seldom_blame_the_innocent)
{
	enum { RACES = 100 };
	int blamed = 0, right = 0;

	for (uint64_t seed = 1; seed <= RACES; seed++) {
		blamed += winner(seed, 0) != 0;
		right += winner(seed, LAUNCH) == LAUNCH;
	}
	assert_in_range(blamed, 0, RACES * 6 / 100);
	assert_in_range(right, RACES * 90 / 100, RACES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flag_must_run_clean_where_the_failures_were),
		cmocka_unit_test(a_later_round_asks_for_a_longer_clean_run),
		cmocka_unit_test(a_failure_on_any_server_ends_the_attempt),
		cmocka_unit_test(a_pass_elsewhere_does_not_show_that_a_server_has_recovered),
		cmocka_unit_test(passes_wait_for_an_earlier_trial_that_is_still_running),
		cmocka_unit_test(a_lost_trial_counts_against_every_slot),
		cmocka_unit_test(a_slot_is_odd_only_beside_others_with_the_same_setup),
		cmocka_unit_test(a_survey_of_several_versions_is_not_one_configuration),
		cmocka_unit_test(races_end_and_seldom_blame_the_innocent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
