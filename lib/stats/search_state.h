/* What the files of the search share. */
#ifndef STATS_SEARCH_STATE_H
#define STATS_SEARCH_STATE_H

#include "stats/poison.h"
#include "stats/posterior.h"
#include "stats/proof.h"

#define SERVER_DOWN (~(flag_set)0)

/* Trials that the posterior has not learned from yet. */
struct batch_tally {
	flag_set config;
	struct tally tally;
};

struct open_proof {
	const struct answer *answer;
	struct proof *proof;
};

struct search {
	int flag_count;
	flag_set launch_flags; /* all of them, once the server is known to stay bad */
	bool can_restart;
	enum search_phase phase;
	struct posterior *posterior;
	struct outlook outlook; /* of the answer being proved, or else of the leader */

	struct poison_monitor monitor;
	bool stays_bad;
	bool is_ending; /* but for a doubt about the server's health */
	bool is_fresh;  /* this launch has had no trial */

	bool asked; /* step awaits an outcome */
	struct search_step step;
	flag_set config;        /* of the batch; a retest may come between its trials */
	flag_set running;       /* the server's launch-level flips, or SERVER_DOWN */
	struct tally all, own;  /* of every configuration, and of the user's setup */
	int64_t clearing_until; /* the trials up to which it goes on just to clear a flag */
	int batch_left;         /* trials until the next decision */
	struct batch_tally batch[POSTERIOR_MAX_BATCH];
	size_t batch_count;

	flag_set flipped; /* in some trial */
	flag_set learnt;  /* in a trial of the quick pass */
	flag_set blamed;  /* in part, for a configuration that could not run */
	bool *barred;     /* by configuration */

	struct open_proof *proofs; /* unfinished proofs */
	size_t proof_count;
	size_t abandoned;          /* proofs that took a risk, and will never finish */
	struct open_proof current; /* one of them, while confirming */
	struct fix fixes[SEARCH_MAX_FIXES];
	size_t fix_count;
};

/* search_fixes.c */
void search_add_fix(struct search *s, const struct fix *fix);

/* The flags of an answer whose proof would add to the fixes. */
flag_set search_unproved(const struct search *s, const struct answer *answer);

/* The chance that the search has nothing more to find. */
double search_settled_mass(const struct search *s);

flag_set search_untested(const struct search *s);
void search_start_proving(struct search *s, const struct answer *answer);
void search_stop_proving(struct search *s);

/* Closes the proofs that have nothing left to prove, or can never make a comparison. */
void search_close_proofs(struct search *s);

/* Rules out the answers whose proof needs a configuration that is barred. */
void search_rule_out_barred(struct search *s);

/* search.c, for search_lessons.c */
void search_note_trial(struct search *s, flag_set config, bool failed);
void search_end_batch(struct search *s);
bool search_is_too_rare(const struct search *s);
void search_review(struct search *s);

/*
 * Forgets the repeats, and the proofs that they may have distorted. From now on each configuration
 * has launches of its own, and each launch ends at its first failure.
 */
void search_accept_that_it_stays_bad(struct search *s, flag_set running);

#endif
