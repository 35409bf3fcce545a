/*
 * The proof of one answer on fresh trials: a fixed list of comparisons, each
 * of which counts only once those before it have succeeded.
 *
 * A comparison pairs the i-th trials of two configurations, so neither the order
 * in which they run nor a pause can bias it. Only the control's repeats (see
 * stats/poison.h) are ever left out, which can only weaken the evidence.
 */
#ifndef STATS_PROOF_H
#define STATS_PROOF_H

#include "stats/posterior.h"

/* What decides the order of trials. */
struct proof_plan {
	flag_set launch_flags;
	flag_set running;      /* the server's launch-level flips, if it is up */
	double restart_trials; /* the cost of a restart, in trials */
	struct outlook outlook;
};

enum proof_trial { PROOF_PASS, PROOF_FAILURE, PROOF_REPEAT, PROOF_CERTAIN_FAILURE };

struct proof;

/*
 * If any claim in it is false, the chance that one such is ever proved is at
 * most 1/threshold. order lists the flags to compare, first to last.
 */
struct proof *proof_new(bool together, const int *order, int count, double threshold,
                        const struct outlook *outlook);
void proof_free(struct proof *p);

bool proof_done(const struct proof *p);

/* Whether any two trials have been compared. Until then it has taken no risk. */
bool proof_begun(const struct proof *p);

/* The rest need a proof that is not done. This is the fix on trial. */
flag_set proof_subject(const struct proof *p);

/* Passes over that fix, because it has been proved some other way. */
void proof_skip(struct proof *p);

flag_set proof_next(const struct proof *p, const struct proof_plan *plan);

/* The configuration that the fix must beat, and how many of its repeats await a pass. */
flag_set proof_control(const struct proof *p);
int64_t proof_held(const struct proof *p);

/* The repeats that still await a pass will never count. */
void proof_restart(struct proof *p);

/*
 * A trial of any configuration, of which it takes those that it is comparing. A certain failure is
 * one of a configuration that fails on every launch. True if it proves a fix, which is then stored.
 */
bool proof_record(struct proof *p, flag_set config, enum proof_trial trial, struct fix *fix);

#endif
