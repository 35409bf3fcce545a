#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "../bench/gated.h"
#include "base/alloc.h"

static const struct gate_rule five_percent = { 0.05, 0, GATED_CAP, 1 };
static const struct gate_rule against_baseline = { GATE_NO_LIMIT, 0.1, GATED_CAP, 1 };

static void assert_near(double actual, double expected, double tolerance)
{
	if (!(fabs(actual - expected) <= tolerance))
		fail_msg("%.6g is not %.5g", actual, expected);
}

static enum outcome outcome_at(const char *picture, int64_t index)
{
	switch (picture[(size_t)index % strlen(picture)]) {
	case 'x':
		return OUTCOME_FAILED;
	case 'w':
		return OUTCOME_WRONG_ANSWER;
	case '-':
		return OUTCOME_NO_ANSWER;
	case '?':
		return OUTCOME_ENDED_EARLY;
	default:
		return OUTCOME_RIGHT;
	}
}

/* The pictures repeat: x is a failure, w a wrong answer, - a fault that is not counted, and ? a
 * trial that ended early. */
static struct gate play(struct gate_rule rule, const char *now, const char *old)
{
	struct gate g = { rule };

	while (gate_wants_more(&g))
		gate_add(&g, outcome_at(now, g.early.trials), outcome_at(old, g.trials));
	return g;
}

static void assert_ends(struct gate g, enum gate_verdict verdict, int64_t trials)
{
	assert_int_equal(g.verdict, verdict);
	assert_int_equal(g.trials, trials);
}

static void anytime_bounds_have_known_values(void **state)
{
	static const struct {
		int failed, trials;
		double low, high;
	} cases[] = {
		{ 0, 3, 0, 0.7155 },  { 0, 30, 0, 0.1133 },
		{ 1, 30, 0, 0.2077 }, { 10, 30, 0.1301, 0.5920 },
		{ 0, 72, 0, 0.0488 }, { 3, 200, 0.0011, 0.0516 },
		{ 0, 0, 0, 1 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct interval bounds = anytime_bounds(cases[i].failed, cases[i].trials);

		assert_near(bounds.low, cases[i].low, 5e-5);
		assert_near(bounds.high, cases[i].high, 5e-5);
	}
}

static void margin_evidence_has_known_values(void **state)
{
	static const struct {
		struct discord pairs;
		int trials;
		double w;
	} cases[] = {
		{ { 5, 0 }, 20, 110.08 },  { { 6, 0 }, 20, 212.17 },  { { 10, 1 }, 40, 361.49 },
		{ { 20, 6 }, 80, 3449.6 }, { { 2, 3 }, 100, 42.287 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_near(margin_evidence(cases[i].pairs, cases[i].trials, 0.1), cases[i].w,
		            5e-5 * cases[i].w);
}

static void a_pass_takes_the_known_number_of_trials(void **state)
{
	static const struct {
		double limit;
		int with_failures[3];
	} cases[] = {
		{ 0.20, { 17, 32, 41 } },    { 0.10, { 35, 66, 84 } },
		{ 0.05, { 71, 133, 171 } },  { 0.02, { 178, 337, 431 } },
		{ 0.01, { 358, 676, 864 } },
	};
	enum { CAP = 1000, FAILURE_GAP = 15 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct gate_rule rule = { cases[i].limit, 0, CAP, 1 };

		assert_int_equal(gate_fewest_trials(rule), cases[i].with_failures[0]);
		for (int failures = 0; failures < 3; failures++) {
			struct gate g = { rule };

			while (g.verdict == GATE_OPEN && g.trials < CAP) {
				bool fails =
					g.failed < failures && (g.trials + 1) % FAILURE_GAP == 0;

				gate_add(&g, fails ? OUTCOME_FAILED : OUTCOME_RIGHT, OUTCOME_RIGHT);
			}
			assert_ends(g, GATE_PASS, cases[i].with_failures[failures]);
		}
	}
	assert_int_equal(gate_fewest_trials(against_baseline), 36);
}

static void a_verdict_is_final(void **state)
{
	struct gate g = play(five_percent, ".", ".");

	(void)state;
	gate_add(&g, OUTCOME_FAILED, OUTCOME_RIGHT);
	assert_ends(g, GATE_PASS, 71);
	assert_int_equal(g.failed, 0);
}

static void more_scenarios_take_more_proof_to_fail_but_not_to_pass(void **state)
{
	struct gate_rule rule = five_percent;

	(void)state;
	assert_ends(play(rule, "x", "."), GATE_OVER_LIMIT, 2);
	rule.tests = 10;
	assert_ends(play(rule, "x", "."), GATE_OVER_LIMIT, 3);
	assert_ends(play(rule, ".", "."), GATE_PASS, 71);
}

static void a_limit_of_zero_is_a_smoke_test(void **state)
{
	struct gate_rule rule = { 0, 0, 10, 1 };

	(void)state;
	assert_ends(play(rule, ".w", "."), GATE_PASS, 10);
	assert_ends(play(rule, ".........x", "."), GATE_OVER_LIMIT, 10);
}

static void a_baseline_tells_worse_from_the_same_and_better(void **state)
{
	(void)state;
	assert_ends(play(against_baseline, "x", "."), GATE_WORSE, 6);
	assert_ends(play(against_baseline, "x.w", "x.w"), GATE_PASS, 36);
	assert_false(play(against_baseline, "x.w", "x.w").better);
	assert_true(play(against_baseline, ".", "x..").better);
}

static void only_answers_that_both_runs_gave_are_compared(void **state)
{
	(void)state;
	assert_ends(play(against_baseline, "w", "."), GATE_MORE_WRONG, 8);
	assert_int_equal(play(against_baseline, "w", "x").verdict, GATE_PASS);
	assert_int_equal(play(against_baseline, "w", "-").verdict, GATE_PASS);
}

static void the_trials_still_needed_are_foreseen(void **state)
{
	struct gate_rule rule = five_percent;

	(void)state;
	rule.cap = 40;

	struct gate clean = play(rule, ".", "."),
		    at_limit = play(rule, "...................x", ".");
	struct gate above = play(rule, ".........x", ".");

	assert_int_equal(gate_trials_needed(&clean), 31);
	assert_int_equal(gate_trials_needed(&at_limit), 0);
	rule.cap = 1000;
	assert_near((double)(above.trials + gate_trials_needed(&above)),
	            (double)play(rule, ".........x", ".").trials, 20);
}

static void failures_in_a_row_prove_a_rate_only_after_a_pass(void **state)
{
	struct gate recovered = play(five_percent, "xxxx.", ".");
	struct gate poisoned = play(five_percent, "....xxxxxxxxxx", ".");

	(void)state;
	assert_ends(recovered, GATE_OVER_LIMIT, 2);
	assert_int_equal(recovered.early.trials, 5);
	assert_false(gate_doubts_rate(&recovered));
	assert_true(gate_has_failed(&poisoned) && gate_doubts_rate(&poisoned));
	assert_int_equal(poisoned.early.trials, 4 + STREAK_LONG);
}

static void a_pass_beside_a_failure_is_no_recovery(void **state)
{
	struct gate_rule rule = five_percent;

	(void)state;
	rule.concurrency = 4;

	struct gate g = play(rule, "xx.xxxxxxxxx", ".");

	assert_true(gate_doubts_rate(&g));
}

static void a_server_that_stays_bad_fails_even_against_a_bad_baseline(void **state)
{
	struct gate g = { against_baseline };

	(void)state;
	for (int i = 0; gate_wants_more(&g); i++) {
		enum outcome both = i < 30 ? OUTCOME_RIGHT : OUTCOME_FAILED;

		gate_add(&g, both, both);
	}
	assert_ends(g, GATE_STAYED_BAD, 30 + STREAK_LONG);
}

static void trials_that_end_early_are_no_evidence(void **state)
{
	struct gate_rule smoke_test = { 0, 0, 10, 1 };

	(void)state;
	assert_ends(play(five_percent, "..?", "."), GATE_PASS, 71);
	assert_ends(play(five_percent, "?", "."), GATE_OPEN, 0);
	assert_ends(play(five_percent, ".??", "."), GATE_OPEN, 100);
	assert_ends(play(smoke_test, "....?", "."), GATE_PASS, 8);
	assert_ends(play(smoke_test, "??.", "."), GATE_OPEN, 3);
}

static void independent_trials_seldom_end_in_a_suspect_streak(void **state)
{
	enum { RUNS = 5000, TRIALS = 40 };
	static const double rates[] = { 0.1, 0.3, 0.5, 0.7 };
	struct rng rng = { 3 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(rates); i++) {
		int alarms = 0;

		for (int run = 0; run < RUNS; run++) {
			struct streak streak = { 0 };

			while (streak.trials < TRIALS)
				streak_add(&streak, rng_uniform(&rng) < rates[i]);
			alarms += streak_is_suspect(streak);
		}
		assert_true(alarms < RUNS / 50);
	}
}

static void simulated_gates_have_the_known_rates(void **state)
{
	enum { RUNS = 2000, TOLERANCE = 4 };
	static const struct {
		struct gated_world world;
		double pass, fail;
	} cases[] = {
		{ { 0.05, 0, { 0 }, { 0.01 }, 1 }, 95.9, 0 },
		{ { 0.05, 0, { 0 }, { 0.10 }, 1 }, 0.1, 81.3 },
		{ { 0.05, 0, { 0 }, { 0.33 }, 1 }, 0, 100 },
		{ { GATE_NO_LIMIT, 0.1, { 0.03 }, { 0.03 }, 1 }, 98.7, 1.3 },
		{ { GATE_NO_LIMIT, 0.1, { 0.03 }, { 0.13 }, 1 }, 3.8, 95.4 },
	};
	struct rng rng = { 1 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct gated_tally t = simulate_gates(&cases[i].world, RUNS, &rng);

		assert_near(t.pass, cases[i].pass, TOLERANCE);
		assert_near(t.fail, cases[i].fail, TOLERANCE);
	}
}

static void at_the_limit_each_verdict_is_rare(void **state)
{
	struct gated_world world = { 0.05, 0, { 0 }, { 0.05 }, 1 };
	struct rng rng = { 2 };
	struct gated_tally t = simulate_gates(&world, 5000, &rng);

	(void)state;
	assert_true(t.pass < 5 && t.fail < 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(anytime_bounds_have_known_values),
		cmocka_unit_test(margin_evidence_has_known_values),
		cmocka_unit_test(a_pass_takes_the_known_number_of_trials),
		cmocka_unit_test(a_verdict_is_final),
		cmocka_unit_test(more_scenarios_take_more_proof_to_fail_but_not_to_pass),
		cmocka_unit_test(a_limit_of_zero_is_a_smoke_test),
		cmocka_unit_test(a_baseline_tells_worse_from_the_same_and_better),
		cmocka_unit_test(only_answers_that_both_runs_gave_are_compared),
		cmocka_unit_test(the_trials_still_needed_are_foreseen),
		cmocka_unit_test(failures_in_a_row_prove_a_rate_only_after_a_pass),
		cmocka_unit_test(a_pass_beside_a_failure_is_no_recovery),
		cmocka_unit_test(a_server_that_stays_bad_fails_even_against_a_bad_baseline),
		cmocka_unit_test(trials_that_end_early_are_no_evidence),
		cmocka_unit_test(independent_trials_seldom_end_in_a_suspect_streak),
		cmocka_unit_test(simulated_gates_have_the_known_rates),
		cmocka_unit_test(at_the_limit_each_verdict_is_rare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
