/* The parts of a stored result that are the same over flags and over versions. */
#ifndef BISECT_RECORDS_H
#define BISECT_RECORDS_H

#include "bisect/trial_log.h"

/* Replaces the manifest's result by one that has only the counts and the caveats. */
struct bisect_record *records_begin(struct manifest *manifest, const struct trial_log *log);

/* Adds nothing for one that has no trials. */
void records_add_configuration(struct bisect_record *result, const struct trial_log *log,
                               const char *label, bool stays_bad);

/* On servers that died, trials that were copies, and outages. */
void records_add_findings(struct bisect_record *result, const struct manifest *manifest,
                          const struct trial_log *log, bool are_copies);

/* In fix.c. The two configurations of a proof, by their labels. */
struct sides {
	const struct trial_log *log;
	const char *without, *with;
	bool stays_bad;
};

/* Why it is no fix in spite of its proof, or NULL. */
const char *sides_doubt(struct sides sides);

/* The tallies are the proof's. The caller adds the flags and the change. */
struct fix_record sides_describe(struct sides sides, struct tally proof_before,
                                 struct tally proof_after);

#endif
