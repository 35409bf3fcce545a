/*
 * A run deals each row's trials to its servers in turn, so that all rows meet the same machines.
 * A share is one server's part of a row, and a round is one trial on each server.
 */
#ifndef RUN_SHARE_H
#define RUN_SHARE_H

#include "run/summary.h"
#include "stats/fleet.h"

/* The slot that plays the trial with this number, in every row. */
int share_slot(const struct summary *s, int64_t number);

/* The number of the last trial in the same round as this one. */
int64_t share_round_end(const struct summary *s, int64_t number);

/*
 * The last trial up to which the servers have played alike. A run that is cut off has more trials
 * from its quicker servers, and one that fails is often quick.
 */
int64_t share_last_even(const struct summary *s, const struct row *row);

/* Over all rows. */
struct tally share_total(const struct summary *s, int slot);

/* A slot that fails more often than the others in the same rows, poisonings apart; or -1. */
int share_odd_slot(const struct summary *s);

#endif
