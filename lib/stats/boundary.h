/*
 * The search for the place in an ordered list of versions where the failure rate changes. It is a
 * noisy binary search, and as pure as the others: see stats/fleet.h. A configuration is a version's
 * index, oldest first.
 *
 *	whenever a trial ends, a load ends, or a version is skipped:
 *		if (boundary_review(&search, view))
 *			store search.proofs;
 *		for each slot:
 *			if (!boundary_order(&search, view, slot, &order))
 *				it is over;
 *
 * A Bayesian search proposes a boundary; only fresh trials of its two sides can prove it, and only
 * trials of the same slot are compared. The chance that it ever proves a difference between two
 * versions that fail alike is at most 5%. See docs/statistics.md.
 */
#ifndef STATS_BOUNDARY_H
#define STATS_BOUNDARY_H

#include "stats/fleet.h"

enum { BOUNDARY_MAX_VERSIONS = 10000 };

/* A claim that one version fails more often than another, and the trials that may prove it. */
struct boundary_proof {
	int64_t bad, good;
	int64_t from; /* the trials before this index of the log had begun, and are no part of it */
};

/* The caller fills it. Only boundary_review() changes it, by adding proofs, which it stores. */
struct boundary_search {
	int count;              /* 2 to BOUNDARY_MAX_VERSIONS */
	const bool *is_skipped; /* by version: it will not build or start, or cannot be judged */
	bool stops_at_first;    /* and does not look for a second change */
	struct boundary_proof *proofs; /* grown with PUSH */
	size_t proof_count;
};

enum boundary_phase {
	BOUNDARY_AT_ENDS, /* seeing whether they differ */
	BOUNDARY_NARROWING,
	BOUNDARY_PROVING,
	BOUNDARY_CHECKING, /* for a second change, on either side of a proved one */
	/* The rest are final. */
	BOUNDARY_FOUND,
	BOUNDARY_BOTH_WAYS,      /* the rate rises in one place and falls in another */
	BOUNDARY_ENDS_ALIKE,     /* both fail, and so did all that were tried between them */
	BOUNDARY_NOT_REPRODUCED, /* neither fails, nor did any that was tried between them */
	BOUNDARY_STUCK,          /* nothing that can still be run would decide it */
};

/* Valid at any time, so that a search that is cut off still has its result. */
struct boundary_status {
	enum boundary_phase phase;
	int first, last; /* the ends, of the versions that are not skipped */

	/* The change lies between these two with a chance of 95%, if there is just one. */
	int low, high;
	bool is_broken; /* the later one is the bad one */

	/* If it is proved, low and high are its sides, and all between them are skipped. */
	bool is_proved;
	struct tally bad, good; /* in the trials of the proof, also while that goes on */

	/* With BOUNDARY_BOTH_WAYS: three versions in order, whose middle one is unlike the others.
	 */
	int turn[3];
	bool stays_bad;
};

/* Begins a proof if one is due, and says whether it did. */
bool boundary_review(struct boundary_search *s, const struct fleet_view *view);

/* False once the search is over. */
bool boundary_order(const struct boundary_search *s, const struct fleet_view *view, int slot,
                    struct fleet_order *order);

void boundary_status(const struct boundary_search *s, const struct fleet_view *view,
                     struct boundary_status *status);

#endif
