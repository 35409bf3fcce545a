/* The quick pass: its rules one by one, and its bound on false blame. */
#include "fixture.h"

#include "../bench/slots.h"

enum { LAUNCH_A = 0x1, LAUNCH_B = 0x2, REQUEST_A = 0x8, REQUEST_B = 0x4 };

static int64_t numbers[16];

static struct quick *new_pass(int64_t streams, bool is_own)
{
	struct quick *q = quick_new(&(struct quick_plan){ { 3, 2, 1, 0 }, 4, 0x3, streams, true });

	memset(numbers, 0, sizeof(numbers));
	quick_restarted(q, is_own);
	return q;
}

static struct quick_step wanted(const struct quick *q)
{
	struct quick_step step;

	assert_true(quick_next(q, &step));
	return step;
}

static struct quick_status status_of(const struct quick *q)
{
	struct quick_status status;

	quick_status(q, &status);
	return status;
}

/* '.' passes, 'F' fails, '-' cannot be judged, and '|' is a restart. */
static void play(struct quick *q, flag_set config, const char *trials)
{
	for (; *trials; trials++) {
		if (*trials == '|') {
			quick_restarted(q, true);
			continue;
		}
		assert_int_equal(wanted(q).config, config);
		assert_false(wanted(q).fresh);
		quick_record(q, config, ++numbers[config],
		             *trials == '.'   ? SEEN_PASS
		             : *trials == 'F' ? SEEN_FAILURE
		                              : SEEN_NOTHING);
	}
}

TEST(a_clean_run_of_the_right_length_proves_a_flag)
{
	struct quick *q = new_pass(1, true);

	play(q, 0, "..F..F-..F..F..F");
	play(q, REQUEST_A, "..F");
	play(q, REQUEST_B, "..........-........");
	assert_false(status_of(q).is_proved);
	play(q, REQUEST_B, ".");
	assert_false(quick_next(q, &(struct quick_step){ 0 }));
	assert_true(status_of(q).is_proved);
	assert_int_equal(status_of(q).fix.flags, REQUEST_B);
	assert_int_equal(status_of(q).fix.after.trials, 19);
	assert_int_equal(status_of(q).failed, REQUEST_A);
	assert_int_equal(bank_clean_run_after(15, 8), 24);
	quick_free(q);
}

TEST(cancelled_trials_count_as_passes_and_no_more_begin_than_are_needed)
{
	struct quick *q = new_pass(8, true);

	for (int64_t number = 12; number > 4; number -= 2)
		assert_true(quick_record(q, 0, number, SEEN_FAILURE));
	assert_false(quick_record(q, 0, 15, SEEN_FAILURE));
	assert_int_equal(status_of(q).needed, 19);
	assert_int_equal(wanted(q).running, 8);
	play(q, REQUEST_A, "................");
	assert_int_equal(wanted(q).running, 3);
	assert_false(quick_record(q, REQUEST_A, 18, SEEN_FAILURE));
	assert_int_equal(wanted(q).config, REQUEST_B);
	quick_free(q);
}

TEST(a_launch_flag_waits_until_failures_in_a_row_are_seen_to_end)
{
	struct quick *q = new_pass(1, true);

	play(q, 0, "F.F.F.FF");
	play(q, REQUEST_A, "F");
	play(q, REQUEST_B, "F");
	play(q, 0, "F.");
	assert_int_equal(wanted(q).config, LAUNCH_B);
	assert_int_equal(status_of(q).bank.trials, 8);
	quick_free(q);
}

TEST(a_spell_of_failures_is_one_failure)
{
	struct quick *q = new_pass(1, true);

	play(q, 0, "..FFFFFF");
	assert_true(wanted(q).fresh);
	play(q, 0, "|..FFFFFF|..FFFFFF|..FFFFFF|..F");
	assert_int_equal(status_of(q).bank.trials, 15);
	assert_true(wanted(q).fresh);
	play(q, REQUEST_A, "|F");
	assert_true(wanted(q).fresh);
	quick_free(q);
}

TEST(a_certain_failure_costs_a_request_flag_no_restart_and_a_launch_flag_two)
{
	struct quick *q = new_pass(1, true);

	play(q, 0, "FFFFF");
	play(q, REQUEST_A, "F");
	play(q, REQUEST_B, "F");
	play(q, 0, "F|F|F");
	assert_int_equal(wanted(q).config, LAUNCH_B);
	quick_free(q);
}

TEST(a_server_that_was_found_is_no_control_for_a_launch_flag)
{
	struct quick *q = new_pass(1, false);

	play(q, 0, "F.F.F.F.F");
	play(q, REQUEST_A, "F");
	play(q, REQUEST_B, "F");
	assert_true(wanted(q).fresh);
	play(q, 0, "|..F..F..F..F..F");
	assert_int_equal(wanted(q).config, LAUNCH_B);
	assert_int_equal(status_of(q).bank.trials, 15);
	assert_int_equal(status_of(q).as_found.trials, 9);
	quick_free(q);
}

TEST(an_interrupted_attempt_is_not_repeated)
{
	struct quick *q = new_pass(1, true);

	play(q, 0, "F.F.F.F.F");
	quick_interrupted(q);
	play(q, REQUEST_A, "...");
	quick_interrupted(q);
	quick_cannot_run(q, REQUEST_B);
	assert_int_equal(wanted(q).config, LAUNCH_B);
	assert_int_equal(status_of(q).failed, 0);
	quick_free(q);
}

TEST(a_failure_that_batching_hides_is_sought_at_one_stream)
{
	struct slots m = { { .flag_count = 4, .launch_flags = 0x3 }, 8, REPLY_TOKENS };
	struct quick *q = slots_new_pass(&m);
	struct search *s = search_new(4, 0x3, true);
	struct search_status status;

	while (slots_step_pass(&m, q))
		continue;
	assert_int_equal(m.world.trials, 2 * SEARCH_CLEAN_TRIALS);
	assert_int_equal(status_of(q).streams, 1);
	quick_teach(q, s);
	search_status(s, &status);
	assert_int_equal(status.phase, SEARCH_NOT_REPRODUCED);
	search_free(s);
	quick_free(q);
	free(m.log);
}

/* Sums over the place of the fifth failure. If it stays bad, three at the start end the bank. */
static double exact_risk(int flags, double p, bool stays_bad)
{
	struct bank hopeless = { 1, .stuck_launches = BANK_HOPELESS_LAUNCHES };
	double risk = pow(p, 3) * pow(1 - p, (double)bank_clean_run(&hopeless, false, flags));

	risk *= stays_bad;
	for (int n = BANK_FAILURES; n < 40 / p; n++) {
		double ways =
			(n - 1.0) * (n - 2) * (n - 3) * (n - 4) / 24 - (stays_bad ? n - 4 : 0);

		risk += ways * pow(p, 5) *
		        pow(1 - p, n - 5 + (double)bank_clean_run_after(n, flags));
	}
	return flags * risk;
}

TEST(the_risk_is_at_most_4_percent_at_every_rate)
{
	for (int flags = 1; flags <= SEARCH_MAX_FLAGS; flags++) {
		for (int percent = 1; percent < 100; percent++) {
			assert_true(exact_risk(flags, percent / 100.0, false) <= 0.04);
			assert_true(exact_risk(flags, percent / 100.0, true) <= 0.04);
		}
	}
}

TEST(innocent_flags_are_rarely_blamed_on_a_simulated_server)
{
	enum { PASSES = 1000 };
	static const struct slots servers[] = {
		{ { .rate = 0.33 }, 8 },
		{ { .poison = 0.03 }, 2 },
		{ { .poison = 0.08 }, 8, .takes_batch = true },
		{ { .poison = 0.08, .poisons_silently = true }, 1 },
		{ { .poison = 0.08, .poisoned = true }, 1, .is_found = true },
		{ { .poison = 0.2 }, 1 },
		{ { .poison = 0.4 }, 1 },
	};

	EACH(server, servers)
	{
		struct rng seeds = { 1 };
		int blamed = 0;

		for (int i = 0; i < PASSES; i++) {
			struct slots m = *server;

			m.world.rng.state = rng_next(&seeds);
			m.world.flag_count = 4;
			m.world.launch_flags = 0x3;
			m.tokens = REPLY_TOKENS;

			struct quick *q = slots_new_pass(&m);

			while (slots_step_pass(&m, q))
				continue;
			blamed += status_of(q).is_proved;
			quick_free(q);
			free(m.log);
		}
		assert_in_range(blamed, 0, PASSES * 4 / 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_clean_run_of_the_right_length_proves_a_flag),
		cmocka_unit_test(
			cancelled_trials_count_as_passes_and_no_more_begin_than_are_needed),
		cmocka_unit_test(a_launch_flag_waits_until_failures_in_a_row_are_seen_to_end),
		cmocka_unit_test(a_spell_of_failures_is_one_failure),
		cmocka_unit_test(
			a_certain_failure_costs_a_request_flag_no_restart_and_a_launch_flag_two),
		cmocka_unit_test(a_server_that_was_found_is_no_control_for_a_launch_flag),
		cmocka_unit_test(an_interrupted_attempt_is_not_repeated),
		cmocka_unit_test(a_failure_that_batching_hides_is_sought_at_one_stream),
		cmocka_unit_test(the_risk_is_at_most_4_percent_at_every_rate),
		cmocka_unit_test(innocent_flags_are_rarely_blamed_on_a_simulated_server),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
