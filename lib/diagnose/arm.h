/* The trials of one configuration in a bisect, in launch order, and what they add up to. */
#ifndef DIAGNOSE_ARM_H
#define DIAGNOSE_ARM_H

#include "stats/search.h"
#include "trial/play.h"

struct slot {
	enum { SLOT_EMPTY, SLOT_RUNNING, SLOT_DONE } state;
	bool failed;
	int64_t launch;
	double seconds;
};

struct arm {
	flag_set config;
	struct strlist edits;
	struct variant variant;

	struct slot *slots; /* trial n is slots[n - 1] */
	size_t count;
	size_t used; /* the search has had those before this one */

	struct tally tally;
	int64_t modes[MODE_COUNT];
	int64_t thought;
	/* Of the trials that ran to their end, since a failure may be quick. */
	int64_t passed_tokens;
	double passed_seconds;
};

struct arm *arm_new(flag_set config, const char *label, const struct strlist *edits);
void arm_free(struct arm *arm);

/* Marks the first empty slot as running, and returns its trial's number. */
int64_t arm_claim(struct arm *arm);

/* Empties the slots of trials that were cancelled. */
void arm_unclaim(struct arm *arm);

void arm_record(struct arm *arm, const struct trial *trial, bool failed);

/* Did its trials on one launch of the server go from healthy to failing, and stay so? */
bool arm_turned_bad(const struct arm *arm, int64_t launch);

struct tally arm_tally_between(const struct arm *arm, int64_t first_launch, int64_t last_launch);

/* Was it too healthy in this launch for so many failures in a row to be chance? */
bool arm_belies_streak(const struct arm *arm, int64_t launch, int64_t streak);

#endif
