#include "diagnose/arm.h"

#include <math.h>
#include <stdlib.h>

#include "stats/cluster.h"

#define UNLIKELY 0.01

enum { SHORTEST_STREAK = 3, LONGEST_STREAK = 30 };

struct arm *arm_new(flag_set config, const char *label, const struct strlist *edits)
{
	struct arm *arm = xcalloc(1, sizeof(*arm));

	arm->config = config;
	strlist_extend(&arm->edits, edits);
	variant_init(&arm->variant, label, edits);
	return arm;
}

void arm_free(struct arm *arm)
{
	if (!arm)
		return;
	strlist_release(&arm->edits);
	variant_release(&arm->variant);
	free(arm->slots);
	free(arm);
}

static struct slot *slot_at(struct arm *arm, size_t index)
{
	while (arm->count <= index)
		(void)PUSH(arm->slots, arm->count);
	return &arm->slots[index];
}

int64_t arm_claim(struct arm *arm)
{
	size_t index = arm->used;

	while (slot_at(arm, index)->state != SLOT_EMPTY)
		index++;
	arm->slots[index].state = SLOT_RUNNING;
	return (int64_t)index + 1;
}

void arm_unclaim(struct arm *arm)
{
	for (size_t i = arm->used; i < arm->count; i++)
		if (arm->slots[i].state == SLOT_RUNNING)
			arm->slots[i].state = SLOT_EMPTY;
}

void arm_record(struct arm *arm, const struct trial *trial, bool failed)
{
	struct slot *slot = slot_at(arm, (size_t)trial->number - 1);
	enum mode mode = trial->finding.mode;

	if (slot->state == SLOT_DONE)
		return;
	*slot = (struct slot){ SLOT_DONE, failed, trial->launch, trial->seconds };
	arm->tally.trials++;
	arm->tally.failed += failed;
	arm->modes[mode]++;
	arm->thought += trial->thought;
	if (mode == MODE_OK || mode == MODE_WRONG_ANSWER) {
		arm->passed_tokens += trial->total_output_tokens;
		arm->passed_seconds += trial->seconds;
	}
}

bool arm_turned_bad(const struct arm *arm, int64_t launch)
{
	struct buf outcomes = { 0 };

	/* Past a trial that is still running, those that have ended are mostly the quick failures.
	 */
	for (size_t i = 0; i < arm->count && arm->slots[i].state == SLOT_DONE; i++)
		if (arm->slots[i].launch == launch)
			buf_addc(&outcomes, (char)arm->slots[i].failed);

	bool turned = cluster_start(buf_str(&outcomes), outcomes.len) > 0;

	buf_release(&outcomes);
	return turned;
}

struct tally arm_tally_between(const struct arm *arm, int64_t first_launch, int64_t last_launch)
{
	struct tally tally = { 0 };

	for (size_t i = 0; i < arm->count; i++) {
		const struct slot *slot = &arm->slots[i];

		if (slot->state != SLOT_DONE || slot->launch < first_launch ||
		    slot->launch > last_launch)
			continue;
		tally.trials++;
		tally.failed += slot->failed;
	}
	return tally;
}

bool arm_belies_streak(const struct arm *arm, int64_t launch, int64_t streak)
{
	struct tally tally = arm_tally_between(arm, launch, launch);
	double rate = ((double)tally.failed + 0.5) / ((double)tally.trials + 1);

	return streak >= SHORTEST_STREAK && streak <= LONGEST_STREAK &&
	       tally.trials > tally.failed && pow(rate, (double)streak) < UNLIKELY;
}
