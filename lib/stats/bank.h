/*
 * The quick pass's control: trials of the user's own setup, up to the fifth failure in launch
 * order. One bank serves every flag. See docs/statistics.md.
 *
 * The failures must be separate ones, and on a server that stays bad those in a row are one. So a
 * failure is open until a trial that began after it has also ended after it, and passed.
 */
#ifndef STATS_BANK_H
#define STATS_BANK_H

#include "stats/search.h"

enum {
	BANK_FAILURES = 5,
	BANK_HOPELESS_LAUNCHES = 3, /* without a single pass, which do for the five */
	/* The bound allows as few as 3 after an unlucky bank, where a few more cost little. */
	BANK_SHORTEST_CLEAN_RUN = 8,
};

enum outcome_seen { SEEN_PASS, SEEN_FAILURE, SEEN_NOTHING /* it ended, but cannot be judged */ };

/* Starts as { streams }. */
struct bank {
	int64_t streams;

	unsigned char *trials; /* in launch order */
	size_t count;
	int64_t offset; /* a trial's number, less its place here */

	int64_t streak; /* failures that have ended since this launch's last pass */
	bool has_passed;
	bool has_recovered;     /* on this launch */
	bool is_stuck;          /* this launch has been given up, and has nothing more to tell */
	int64_t stuck_launches; /* this one included */
};

void bank_release(struct bank *bank);

/* Forgets the trials so far. Their numbers go on. */
void bank_empty(struct bank *bank);

/* As each trial ends. A number that is left out was cancelled, and counts as a pass. */
void bank_record(struct bank *bank, int64_t number, enum outcome_seen outcome);

/* Some trials may have been cancelled whose numbers will be used again. */
void bank_interrupt(struct bank *bank);

/* Has this launch failed so often in a row that a pass is not worth waiting for? */
bool bank_looks_stuck(const struct bank *bank);

/* The open failures count as one, for good. Giving up also ignores the launch's later ones. */
void bank_give_up_launch(struct bank *bank);
void bank_restart(struct bank *bank);

/*
 * Up to the fifth failure. Open ones all count for a flag that is tried on the same launch: if the
 * server has gone bad, only a flag that cures even that can pass.
 */
struct tally bank_tally(const struct bank *bank, bool same_launch);

/* All the trials that ended and were judged, with each spell of failures as one. */
struct tally bank_seen(const struct bank *bank);

/* The clean trials that prove one of so many flags; 0 while the bank has too few failures. */
int64_t bank_clean_run(const struct bank *bank, bool same_launch, int flag_count);

/* The same for a bank whose fifth failure is in this place. */
int64_t bank_clean_run_after(double trials, int flag_count);

/* The clean trials that it takes for each trial of the bank. */
double bank_ratio(double flag_count);

#endif
