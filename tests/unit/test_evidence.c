#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/rng.h"
#include "stats/cluster.h"
#include "stats/evidence.h"

/* The expected values have five significant digits. */
static void assert_close(double actual, double expected)
{
	if (!(fabs(actual - expected) <= 5e-5 * expected))
		fail_msg("%.6g is not %.5g", actual, expected);
}

static void evidence_has_known_values(void **state)
{
	static const struct {
		int failed, trials;
		double below, above;
	} cases[] = {
		{ 0, 3, 1.1252, 0.48085 },    { 0, 30, 3.3998, 0.07853 },
		{ 1, 30, 0.58308, 0.16127 },  { 10, 30, 0.00069585, 13792 },
		{ 0, 72, 21.753, 0.0099375 }, { 3, 200, 15.959, 0.00015421 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		int f = cases[i].failed, n = cases[i].trials;

		assert_close(evidence(f, n, 0.05), cases[i].below);
		assert_close(evidence(n - f, n, 0.95), cases[i].above);
	}
	assert_close(evidence(0, 5, 0.5), 16.358);
	assert_close(evidence(0, 6, 0.5), 30.351);
	assert_close(evidence(1, 11, 0.5), 22.322);
	assert_close(evidence(6, 26, 0.5), 21.734);
	assert_close(evidence(3, 5, 0.5), 0.20988);
}

static void evidence_survives_any_count(void **state)
{
	(void)state;
	assert_close(evidence(0, 0, 0.05), 1);
	assert_true(evidence(1000, 10000000, 0.05) > 1e300);
	assert_true(evidence(5000000, 10000000, 0.05) < 1e-300);
}

static void fisher_has_known_values(void **state)
{
	(void)state;
	assert_close(fisher_p(10, 30, 0, 30), 0.00039851);
	assert_close(fisher_p(10, 30, 1, 30), 0.0027895);
	assert_close(fisher_p(3, 30, 0, 30), 0.11864);
	assert_close(fisher_p(1, 3, 0, 3), 0.5);
	assert_close(fisher_p(0, 30, 10, 30), 1);
	assert_close(fisher_p(30, 30, 30, 30), 1);
	assert_close(fisher_p(0, 0, 0, 0), 1);
}

/* In the picture, x is a failure. */
static size_t start_of(const char *picture)
{
	char failed[128] = { 0 };
	size_t count = strlen(picture);

	for (size_t i = 0; i < count; i++)
		failed[i] = picture[i] == 'x';
	return cluster_start(failed, count);
}

static void a_lasting_change_is_found(void **state)
{
	(void)state;
	assert_int_equal(start_of("........xxxxxxxx"), 8);
	assert_int_equal(start_of("...x................xxxxx.xxxxxx.xxx"), 20);
	assert_int_equal(start_of("........................................xxxxx"), 40);
}

static void other_patterns_are_no_change(void **state)
{
	(void)state;
	assert_int_equal(start_of(""), 0);
	assert_int_equal(start_of("x"), 0);
	assert_int_equal(start_of("...xxx"), 0);
	assert_int_equal(start_of("................"), 0);
	assert_int_equal(start_of("xxxxxxxxxxxxxxxx"), 0);
	assert_int_equal(start_of("xxxxxxxxxxxx............"), 0);
	assert_int_equal(start_of("....................xxxxxxxxxxxxxxxxxxxxxxxx............"), 0);
	assert_int_equal(start_of("x.x.x.x.x.x.x.x.x.x.x.x.x.xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"),
	                 0);
}

static void a_long_run_is_split_in_the_right_place(void **state)
{
	enum { COUNT = 100000, CHANGE = 70000 };
	static char failed[COUNT];
	struct rng rng = { 1 };

	(void)state;
	for (size_t i = 0; i < COUNT; i++)
		failed[i] = rng_uniform(&rng) < (i < CHANGE ? 0.02 : 0.8);
	assert_in_range(cluster_start(failed, COUNT), CHANGE - 10, CHANGE + 10);
}

static void independent_trials_rarely_raise_an_alarm(void **state)
{
	enum { RUNS = 1000, LONGEST = 300 };
	static const double rates[] = { 0.02, 0.1, 0.3, 0.5, 0.7, 0.95 };
	static const size_t counts[] = { 10, 16, 30, 100, LONGEST };
	struct rng rng = { 2 };
	char failed[LONGEST];

	(void)state;
	for (size_t cell = 0; cell < ARRAY_LEN(rates) * ARRAY_LEN(counts); cell++) {
		size_t count = counts[cell / ARRAY_LEN(rates)], alarms = 0;

		for (int run = 0; run < RUNS; run++) {
			for (size_t i = 0; i < count; i++)
				failed[i] = rng_uniform(&rng) < rates[cell % ARRAY_LEN(rates)];
			alarms += cluster_start(failed, count) != 0;
		}
		assert_true(alarms < RUNS / 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(evidence_has_known_values),
		cmocka_unit_test(evidence_survives_any_count),
		cmocka_unit_test(fisher_has_known_values),
		cmocka_unit_test(a_lasting_change_is_found),
		cmocka_unit_test(other_patterns_are_no_change),
		cmocka_unit_test(a_long_run_is_split_in_the_right_place),
		cmocka_unit_test(independent_trials_rarely_raise_an_alarm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
