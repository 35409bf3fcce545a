#include "stats/poison.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"

/* Every streak is a new chance of a false alarm, but only the first can have had no recovery. */
#define UNLIKELY_AT_FIRST 0.01
#define UNLIKELY 0.0005

/* The repeats after which a configuration that has passed before is given up. */
enum { MOST_REPEATS = 24 };

void poison_init(struct poison_monitor *m, int flag_count)
{
	*m = (struct poison_monitor){ .config_count = FLAG_BIT(flag_count), .launch = 1 };
	m->configs = xcalloc(m->config_count, sizeof(*m->configs));
}

void poison_release(struct poison_monitor *m)
{
	free(m->configs);
}

static bool has_passed(const struct poison_history *h)
{
	return h->separate.trials > h->separate.failed;
}

static void end_streak(struct poison_monitor *m, bool by_a_pass)
{
	for (flag_set x = 0; m->streak > 1 && x < m->config_count; x++) {
		struct poison_history *h = &m->configs[x];

		if (by_a_pass) {
			h->separate.trials += h->open_repeats;
			h->separate.failed += h->open_repeats;
			m->repeats -= h->open_repeats;
		} else {
			h->closed_repeats += h->open_repeats;
		}
		h->open_repeats = 0;
	}
	m->has_recovered |= m->streak && by_a_pass;
	m->streak = 0;
}

void poison_restart(struct poison_monitor *m)
{
	end_streak(m, false);
	m->launch++;
}

void poison_record(struct poison_monitor *m, flag_set config, bool failed)
{
	struct poison_history *h = &m->configs[config];

	if (!failed) {
		end_streak(m, true);
		h->separate.trials++;
	} else if (m->streak++) {
		h->open_repeats++;
		m->repeats++;
	} else {
		m->opener = config;
		h->separate.trials++;
		h->separate.failed++;
		h->failed_launches += h->last_failed_launch != m->launch;
		h->last_failed_launch = m->launch;
	}
}

/* The log of the chance that its next so many trials all fail, from Jeffreys' prior. */
static double log_chance(struct tally seen, int64_t failures)
{
	double failed = (double)seen.failed + 0.5, trials = (double)seen.trials + 1;

	return lgamma(failed + (double)failures) - lgamma(failed) -
	       lgamma(trials + (double)failures) + lgamma(trials);
}

bool poison_is_evident(const struct poison_monitor *m)
{
	double sum = 0;

	if (m->repeats < POISON_STREAK - 1)
		return false;
	/* A configuration that has never passed may simply fail every trial. */
	for (const struct poison_history *h = m->configs; h < m->configs + m->config_count; h++)
		if (has_passed(h) && h->open_repeats + h->closed_repeats)
			sum += log_chance(h->separate, h->open_repeats + h->closed_repeats);
	return sum < log(m->has_recovered ? UNLIKELY : UNLIKELY_AT_FIRST);
}

bool poison_always_fails(const struct poison_monitor *m, flag_set config)
{
	return !has_passed(&m->configs[config]) && m->configs[config].failed_launches > 1;
}

bool poison_may_recover(const struct poison_monitor *m, flag_set config, int64_t repeats)
{
	return !poison_always_fails(m, config) &&
	       repeats < (has_passed(&m->configs[config]) ? MOST_REPEATS : POISON_STREAK - 1);
}

flag_set poison_best_retest(const struct poison_monitor *m, flag_set launch_flags)
{
	flag_set best = m->opener;
	double lowest = 1;

	for (flag_set x = 0; x < m->config_count; x++) {
		const struct poison_history *h = &m->configs[x];
		double rate = tally_rate(h->separate);

		if (!((x ^ m->opener) & launch_flags) && has_passed(h) && rate < lowest) {
			lowest = rate;
			best = x;
		}
	}
	return best;
}

flag_set poison_flipped_separately(const struct poison_monitor *m)
{
	flag_set flags = 0;

	for (flag_set x = 0; x < m->config_count; x++)
		flags |= m->configs[x].separate.trials ? x : 0;
	return flags;
}
