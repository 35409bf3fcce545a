#include "run/share.h"

#include <stdlib.h>

/* The exact test takes the square of this, and a slot that is odd shows long before. */
enum { MOST_TESTED = 20000 };

int share_slot(const struct summary *s, int64_t number)
{
	return (int)((number - 1) % s->servers);
}

int64_t share_round_end(const struct summary *s, int64_t number)
{
	return number + s->servers - 1 - share_slot(s, number);
}

int64_t share_last_even(const struct summary *s, const struct row *row)
{
	int64_t ended = 0;

	if (s->servers == 1)
		return (int64_t)row->outcomes.len;
	while (row_outcome(row, ended + 1) != MODE_COUNT)
		ended++;
	return ended >= s->settings->trials ? ended : ended - ended % s->servers;
}

struct tally share_total(const struct summary *s, int slot)
{
	struct tally total = { 0 };

	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		total.trials += row->shares[slot].trials;
		total.failed += row->shares[slot].failed;
	}
	return total;
}

/* What follows a poisoning says nothing about the machine. */
static bool is_telling(const struct summary *s, const struct row *row, int64_t number)
{
	const struct trend *trend = &row->shares[share_slot(s, number)].trend;
	enum mode mode = row_outcome(row, number);

	return mode != MODE_COUNT && !summary_ends_early(s, mode) && !row_may_be_copies(row) &&
	       !(trend_shows_poisoning(trend) && number >= trend->from);
}

int share_odd_slot(const struct summary *s)
{
	struct fleet_trial *trials = NULL;
	size_t count = 0, longest = 0;

	for (size_t i = 0; i < s->count && s->servers > 1; i++)
		longest = MAX(longest, s->rows[i].outcomes.len);
	for (int64_t n = 1; n <= (int64_t)longest && count < MOST_TESTED; n++) {
		for (uint32_t i = 0; i < s->count; i++) {
			bool failed = summary_counts_as_failure(s, row_outcome(&s->rows[i], n));

			if (is_telling(s, &s->rows[i], n))
				*PUSH(trials, count) =
					(struct fleet_trial){ failed ? FLEET_FAILED : FLEET_PASSED,
					                      i, share_slot(s, n) };
		}
	}

	int odd = fleet_odd_slot(&(struct fleet_view){ trials, count, .slot_count = s->servers });

	free(trials);
	return odd;
}
