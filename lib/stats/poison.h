/*
 * Tells failures that come one by one from those of a server that stays bad until it is restarted,
 * as one with a poisoned cache does.
 *
 * A failure that follows another is a repeat. It becomes separate evidence when a later trial of
 * the same launch passes, since the server cannot have been bad for good. See docs/statistics.md.
 */
#ifndef STATS_POISON_H
#define STATS_POISON_H

#include "stats/search.h"

/* So many failures in a row are worth a retest, wherever they come. */
enum { POISON_STREAK = 6 };

struct poison_history {
	struct tally separate;
	int64_t open_repeats;    /* in the present streak */
	int64_t closed_repeats;  /* in streaks that only a restart ended */
	int64_t failed_launches; /* on which it began a streak */
	int64_t last_failed_launch;
};

struct poison_monitor {
	struct poison_history *configs;
	flag_set config_count;
	int64_t launch;     /* counts the restarts, from 1 */
	int64_t streak;     /* failures since this launch's last pass */
	flag_set opener;    /* the configuration that began the streak */
	int64_t repeats;    /* open and closed, of all configurations */
	bool has_recovered; /* ever, without a restart */
};

void poison_init(struct poison_monitor *m, int flag_count);
void poison_release(struct poison_monitor *m);

void poison_restart(struct poison_monitor *m);
void poison_record(struct poison_monitor *m, flag_set config, bool failed);

/* Are the repeats too many for chance, at the rates that the separate trials show? */
bool poison_is_evident(const struct poison_monitor *m);

/* Has it never passed, though it was tried on more than one healthy launch? */
bool poison_always_fails(const struct poison_monitor *m, flag_set config);

/* Is a pass still to be hoped for, after so many repeats of this configuration? */
bool poison_may_recover(const struct poison_monitor *m, flag_set config, int64_t repeats);

/* Of the configurations that share the opener's launch, the likeliest to end the streak. */
flag_set poison_best_retest(const struct poison_monitor *m, flag_set launch_flags);

/* The flags that have been flipped in a separate trial. */
flag_set poison_flipped_separately(const struct poison_monitor *m);

#endif
