/* The gate's operating characteristics. Fails if any row has over 5% of wrong verdicts. */
#include <stdio.h>

#include "base/alloc.h"
#include "gated.h"

#define MAX_WRONG_VERDICTS 5.0
#define NONE GATE_NO_LIMIT

enum { RUNS = 20000, SEED = 1 };

/* At the limit itself either verdict is wrong, and each has its own 5%. */
enum { PASS_IS_WRONG = 1, FAIL_IS_WRONG = 2, BOTH_ARE_WRONG = 3 };

static const struct {
	const char *gate;
	struct gated_world world;
	int wrong;
} rows[] = {
	{ "limit 5%", { 0.05, 0, { 0 }, { 0 }, 1 }, FAIL_IS_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.01 }, 1 }, FAIL_IS_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.02 }, 1 }, FAIL_IS_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.05 }, 1 }, BOTH_ARE_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.10 }, 1 }, PASS_IS_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.15 }, 1 }, PASS_IS_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.33 }, 1 }, PASS_IS_WRONG },
	{ "baseline 0%", { NONE, 0.1, { 0 }, { 0 }, 1 }, FAIL_IS_WRONG },
	{ "baseline 3%", { NONE, 0.1, { 0.03 }, { 0.03 }, 1 }, FAIL_IS_WRONG },
	{ "baseline 3%", { NONE, 0.1, { 0.03 }, { 0.13 }, 1 }, PASS_IS_WRONG },
	{ "baseline 3%", { NONE, 0.1, { 0.03 }, { 0.33 }, 1 }, PASS_IS_WRONG },
	{ "baseline 20%", { NONE, 0.1, { 0.2 }, { 0.2 }, 1 }, FAIL_IS_WRONG },
	{ "baseline 20%", { NONE, 0.1, { 0.2 }, { 0.3 }, 1 }, PASS_IS_WRONG },
	{ "baseline 3%, 30% wrong in both",
	  { NONE, 0.1, { 0.03, 0.3 }, { 0.03, 0.3 }, 1 },
	  FAIL_IS_WRONG },
	{ "baseline 20%, 50% wrong in both",
	  { NONE, 0.1, { 0.2, 0.5 }, { 0.2, 0.5 }, 1 },
	  FAIL_IS_WRONG },
	{ "baseline 50%, 50% wrong in both",
	  { NONE, 0.1, { 0.5, 0.5 }, { 0.5, 0.5 }, 1 },
	  FAIL_IS_WRONG },
	{ "baseline 33%, 50% wrong in both",
	  { NONE, 0.1, { 0.33, 0.5 }, { 0, 0.5 }, 1 },
	  FAIL_IS_WRONG },
	{ "baseline 0%, wrong 5% to 40%",
	  { NONE, 0.1, { 0, 0.05 }, { 0, 0.4 }, 1 },
	  PASS_IS_WRONG },
	{ "limit 5%, 3 scenarios", { 0.05, 0, { 0 }, { 0.05 }, 3 }, BOTH_ARE_WRONG },
	{ "baseline 20%, 50% wrong, 3 scenarios",
	  { NONE, 0.1, { 0.2, 0.5 }, { 0.2, 0.5 }, 3 },
	  FAIL_IS_WRONG },
	{ "limit 5% and baseline 5%", { 0.05, 0.1, { 0.05 }, { 0.05 }, 1 }, BOTH_ARE_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 0.7 }, 1 }, PASS_IS_WRONG },
	{ "limit 5%", { 0.05, 0, { 0 }, { 1 }, 1 }, PASS_IS_WRONG },
	{ "limit 5%, poisoned by 3%", { 0.05, 0, { 0 }, { 0 }, 1, 0.03 } },
	{ "limit 5%, poisoned by 8%", { 0.05, 0, { 0 }, { 0 }, 1, 0.08 }, PASS_IS_WRONG },
	{ "limit 5%, poisoned by 20%", { 0.05, 0, { 0 }, { 0 }, 1, 0.2 }, PASS_IS_WRONG },
	{ "limit 5%, poisoned by 40%", { 0.05, 0, { 0 }, { 0 }, 1, 0.4 }, PASS_IS_WRONG },
	{ "baseline 20%, poisoned by 8%", { NONE, 0.1, { 0.2 }, { 0.2 }, 1, 0.08 } },
	{ "limit 5%, 20% end early", { 0.05, 0, { 0 }, { 0.05 }, 1, 0, 0.2 }, BOTH_ARE_WRONG },
	{ "limit 5%, 20% end early", { 0.05, 0, { 0 }, { 0 }, 1, 0, 0.2 }, FAIL_IS_WRONG },
	{ "limit 5%, 70% end early", { 0.05, 0, { 0 }, { 0 }, 1, 0, 0.7 }, BOTH_ARE_WRONG },
};

int main(void)
{
	struct rng rng = { SEED };
	double worst = 0;

	printf("%d runs a row, a cap of %d and a margin of 10%%; verdicts in percent\n", RUNS,
	       GATED_CAP);
	printf("%-38s %5s %6s %6s %7s %7s %6s %13s\n", "gate", "rate", "pass", "fail", "no rate",
	       "neither", "wrong", "median trials");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct gated_tally t = simulate_gates(&rows[i].world, RUNS, &rng);
		double wrong = MAX(rows[i].wrong & PASS_IS_WRONG ? t.pass : 0,
		                   rows[i].wrong & FAIL_IS_WRONG ? t.fail : 0);

		wrong = MAX(wrong, t.misjudged);
		printf("%-38s %4.0f%% %6.1f %6.1f %7.1f %7.1f %6.1f %13d\n", rows[i].gate,
		       100 * rows[i].world.now.fail, t.pass, t.fail, t.no_rate, t.inconclusive,
		       wrong, t.median_trials);
		worst = MAX(worst, wrong);
	}
	printf("most wrong verdicts in a row: %.1f%%, of %.0f%% allowed\n", worst,
	       MAX_WRONG_VERDICTS);
	return worst > MAX_WRONG_VERDICTS;
}
