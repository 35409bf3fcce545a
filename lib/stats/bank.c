#include "stats/bank.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/poison.h"

/* The search that follows has the other 1%. */
#define RISK 0.04

/*
 * A server that is poisoned at the rate p is hopeless thrice and then passes m trials with the
 * chance p^3 (1 - p)^m, which is at most 1.35 / (m + 1.5)^3. Where that is largest, five failures
 * leave this much of their risk unspent; tests/unit/test_quick.c sums the two.
 */
#define HOPELESS_RISK 0.005

enum { WIDEST_GAP = 4096 }; /* of cancelled trials, before a stored number is disbelieved */

enum place { CANCELLED, PASSED, IGNORED, OPEN, SEPARATE, SPELL };

void bank_release(struct bank *bank)
{
	free(bank->trials);
}

void bank_empty(struct bank *bank)
{
	bank_release(bank);
	*bank = (struct bank){ bank->streams, .offset = bank->offset + (int64_t)bank->count };
}

static size_t place_of(struct bank *bank, int64_t number)
{
	int64_t place = number - 1 - bank->offset, count = (int64_t)bank->count;

	if (place < 0 || place > count + WIDEST_GAP || (place < count && bank->trials[place]))
		place = count;
	while (bank->count <= (size_t)place)
		*PUSH(bank->trials, bank->count) = CANCELLED;
	return (size_t)place;
}

void bank_record(struct bank *bank, int64_t number, enum outcome_seen outcome)
{
	size_t place = place_of(bank, number);

	if (outcome != SEEN_PASS) {
		bank->trials[place] = outcome == SEEN_FAILURE && !bank->is_stuck ? OPEN : IGNORED;
		bank->streak += outcome == SEEN_FAILURE;
		return;
	}
	bank->trials[place] = PASSED;
	bank->has_passed = true;
	bank->streak = 0;
	for (size_t i = 0; i < place; i++) {
		if (bank->trials[i] != OPEN)
			continue;
		bank->trials[i] = SEPARATE;
		bank->has_recovered = true;
	}
}

void bank_interrupt(struct bank *bank)
{
	for (int64_t i = 0; bank->count && i < bank->streams; i++, bank->offset--)
		*PUSH(bank->trials, bank->count) = CANCELLED;
}

bool bank_looks_stuck(const struct bank *bank)
{
	/* Failures end sooner than passes, so each further stream adds to a streak. */
	int64_t alone = bank->stuck_launches && !bank->has_passed ? 1 : POISON_STREAK;

	return !bank->is_stuck && bank->streak >= alone + bank->streams - 1;
}

static void close_spell(struct bank *bank)
{
	/* A failure may have begun it that is counted already, since a running trial passed. */
	bool is_first = bank->streams == 1 || !bank->has_recovered;

	for (size_t i = 0; i < bank->count; i++) {
		if (bank->trials[i] != OPEN)
			continue;
		bank->trials[i] = is_first ? SPELL : IGNORED;
		is_first = false;
	}
}

void bank_give_up_launch(struct bank *bank)
{
	close_spell(bank);
	bank->is_stuck = true;
	bank->stuck_launches++;
}

void bank_restart(struct bank *bank)
{
	close_spell(bank);
	bank->is_stuck = bank->has_recovered = false;
	bank->streak = 0;
}

struct tally bank_tally(const struct bank *bank, bool same_launch)
{
	struct tally tally = { 0 };
	/* With one stream, the first open failure follows a pass or a start, and so is new. */
	bool counts_open = same_launch || bank->streams == 1;

	for (size_t i = 0; i < bank->count && tally.failed < BANK_FAILURES; i++) {
		enum place place = bank->trials[i];

		if (place == IGNORED || (place == OPEN && !counts_open))
			continue;
		if (place == OPEN)
			counts_open = same_launch;
		/* Whatever began a spell took with it the trials that were running. */
		tally.trials += place == SPELL ? bank->streams : 1;
		tally.failed += place >= OPEN;
	}
	return tally;
}

struct tally bank_seen(const struct bank *bank)
{
	struct tally tally = { 0 };

	for (size_t i = 0; i < bank->count; i++) {
		tally.trials += bank->trials[i] != CANCELLED && bank->trials[i] != IGNORED;
		tally.failed += bank->trials[i] >= OPEN;
	}
	return tally;
}

double bank_ratio(double flag_count)
{
	return pow(flag_count / RISK, 1.0 / BANK_FAILURES) - 1;
}

int64_t bank_clean_run_after(double trials, int flag_count)
{
	return (int64_t)fmax(ceil(bank_ratio(flag_count) * (trials - BANK_FAILURES / 2.0)),
	                     BANK_SHORTEST_CLEAN_RUN);
}

int64_t bank_clean_run(const struct bank *bank, bool same_launch, int flag_count)
{
	struct tally tally = bank_tally(bank, same_launch);

	if (tally.failed == BANK_FAILURES)
		return bank_clean_run_after((double)tally.trials, flag_count);
	if (bank->has_passed || bank->stuck_launches < BANK_HOPELESS_LAUNCHES)
		return 0;
	return bank->streams * (int64_t)ceil(cbrt(1.35 * flag_count / HOPELESS_RISK) - 1.5);
}
