/* What the parts of stats/boundary.h share. All of it is worked out anew from the log each time. */
#ifndef STATS_BOUNDARY_STATE_H
#define STATS_BOUNDARY_STATE_H

#include "stats/boundary.h"

/* boundary_ledger.c: the log, summed by version. */

struct tried_version {
	int version;
	struct tally by_slot[FLEET_MAX]; /* without repeats, unless it fails every trial */
	int64_t spells;
	bool has_passed;
};

struct ledger {
	const struct boundary_search *search;
	const struct fleet_view *view;
	enum fleet_weight *weights;
	int first, last;             /* first >= last if fewer than two versions are usable */
	struct tried_version *tried; /* in order: the ends, and the usable ones that were judged */
	int tried_count;
	bool stays_bad;
	bool is_odd[FLEET_MAX]; /* the slot's failures do not follow the version */
};

void ledger_read(struct ledger *l, const struct boundary_search *s, const struct fleet_view *view);
void ledger_release(struct ledger *l);

bool ledger_is_usable(const struct ledger *l, int64_t version);

/* The nearest usable version, from this one on in steps of 1 or -1. It must be between the ends. */
int ledger_usable_from(const struct ledger *l, int version, int step);

/* On a slot, or with a negative one on all that are not odd. */
struct tally ledger_tally(const struct ledger *l, int version, int slot);
bool ledger_has_passed(const struct ledger *l, int version);

/* Is the rate below 5%, with 95% confidence? */
bool is_clean_enough(struct tally tally);
bool ledger_has_clean_ends(const struct ledger *l);

/* boundary_belief.c: the posterior, if the rate changes once at most. */

/* Some of the hypotheses: their chance, and the sums of their rates, each times its chance. */
struct share {
	double chance, bad_rate, good_rate;
};

/* The chance that a version is on the bad side, and its rate if it is and if it is not. */
struct prospect {
	double bad, bad_rate, good_rate;
};

struct belief {
	const struct tried_version *tried;
	int tried_count;
	double flat;          /* the chance that the rate does not change */
	bool is_broken;       /* the likelier direction */
	double chance;        /* of that direction */
	struct share *before; /* given that direction: of a change before each tried version */
	double odd[FLEET_MAX];
};

/* From at least two versions, which must outlive it. sound is a slot that is not odd, or -1. */
void belief_form(struct belief *b, const struct tried_version *tried, int count, int slots,
                 int sound);
void belief_release(struct belief *b);

/* The chance that the change is before this version. */
double belief_before(const struct belief *b, int version);
struct prospect belief_prospect(const struct belief *b, int version);

/* The last version for which belief_before() is under the given chance. It is never the last end.
 */
int belief_quantile(const struct belief *b, double chance);

/* boundary_proof.c */

enum side { SIDE_BAD, SIDE_GOOD, SIDES };

struct claim {
	int versions[SIDES];
	double rates[SIDES]; /* as expected; they only decide the order of trials */
};

struct score {
	double threshold;
	bool is_proved;
	int64_t wins, losses; /* the pairs that failed only on the bad side, and only on the good */
	struct tally tallies[SIDES];
	struct standing {
		int64_t lead;     /* of the bad side's trials over the good's, with those running */
		int64_t running;  /* on the bad side */
		int64_t failures; /* of the bad side, that await their pairs */
		bool is_certain;  /* the bad side is taken to fail every trial */
	} standings[FLEET_MAX];
};

/* Both sides must be usable. unfinished counts the earlier proofs that are not proved. */
void score_proof(struct score *score, const struct ledger *l, const struct boundary_proof *proof,
                 int unfinished);

/* The side that the slot should play. */
enum side score_next_side(const struct score *score, const struct ledger *l,
                          const struct claim *claim, int slot);

/* boundary_docket.c: the stored proofs, and what has become of them. */

enum { MOST_PROOFS = 32 };

struct docket {
	const struct boundary_proof *proofs;
	int count;
	/* A void one is damaged, or has a side that is skipped. */
	enum { PROOF_VOID, PROOF_OPEN, PROOF_PROVED } states[MOST_PROOFS];
};

void docket_read(struct docket *d, const struct ledger *l);

/* The index of the claim's proof, or -1. */
int docket_find(const struct docket *d, const struct claim *claim);

/* The proofs before this one that are not proved. */
int docket_unfinished(const struct docket *d, int index);

/* Two proofs in opposite directions, of which one begins where the other ends. */
bool docket_find_turn(const struct docket *d, int turn[3]);

/* boundary_agenda.c: what is known, and what is to be found out next. */

enum { MOST_CHECKS = 8 };

struct agenda {
	struct ledger ledger;
	struct belief belief;
	struct boundary_status status;
	enum { TASK_NONE, TASK_ENDS, TASK_NARROW, TASK_PROVE, TASK_CHECK } task;

	struct claim claim; /* to prove */
	struct score score;
	bool lacks_proof; /* none has been begun for the claim */

	int checks[MOST_CHECKS]; /* the versions to check */
	int check_count;
};

void agenda_make(struct agenda *a, const struct boundary_search *s, const struct fleet_view *view);
void agenda_release(struct agenda *a);

/* Each of these may set the task. The first is in boundary_docket.c, and the others in
 * boundary_checks.c. */
void agenda_prove(struct agenda *a, const struct docket *d, struct claim claim);
void agenda_check_sides(struct agenda *a, const struct docket *d,
                        const struct boundary_proof *proof);
void agenda_check_between(struct agenda *a, const struct docket *d);

static inline int earlier_side(const struct boundary_proof *proof)
{
	return (int)(proof->bad < proof->good ? proof->bad : proof->good);
}

static inline int later_side(const struct boundary_proof *proof)
{
	return (int)(proof->bad < proof->good ? proof->good : proof->bad);
}

/* The time of a start, in trials. */
static inline double start_in_trials(const struct fleet_view *view)
{
	double ratio = view->costs.restart_seconds / view->costs.trial_seconds;

	/* Neither may have been measured yet. */
	return ratio > 0 ? (ratio < 200 ? ratio : 200) : 0;
}

/* The other slots that have this version, or are loading it. */
static inline int others_on(const struct fleet_view *view, int version, int slot)
{
	int count = 0;

	for (int other = 0; other < view->slot_count; other++)
		count += other != slot && !view->slots[other].is_retired &&
		         view->slots[other].config == (uint32_t)version;
	return count;
}

#endif
