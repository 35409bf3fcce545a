/* Tells trials that end alike by chance from a server that has stayed bad. */
#ifndef STATS_STREAK_H
#define STATS_STREAK_H

#include <stdbool.h>
#include <stdint.h>

enum {
	STREAK_SHORT = 3, /* fewer in a row suggest nothing */
	STREAK_LONG = 6,  /* after so many, one stops waiting for a pass */
};

/* Trials in launch order, where a hit is whatever is being watched for. Starts as { 0 }. */
struct streak {
	int64_t trials, hits;
	int64_t length; /* the hits in a row at the end */
};

void streak_add(struct streak *s, bool hit);

/* The chance that so many given places are all hits, if the order of the trials is random. */
double streak_chance(struct streak s);

/* For one look, at the end: it is too long for chance, or is long and the only one. */
bool streak_is_suspect(struct streak s);

/* For a look after every trial: independent trials raise this once in 100,000 looks at most. */
bool streak_is_lasting(struct streak s);

/* Where the hits are trials that ended early: the others are too few, or too old, to vouch. */
bool streak_is_untestable(struct streak early);

/* The same, and so clearly that more trials would be wasted. */
bool streak_is_hopeless(struct streak early);

#endif
