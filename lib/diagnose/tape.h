/* All the trials of a bisect in the order in which they began, and what they add up to. */
#ifndef DIAGNOSE_TAPE_H
#define DIAGNOSE_TAPE_H

#include "stats/search.h"
#include "trial/lab.h"

enum take_state {
	TAKE_LOST, /* it was cancelled, and has no record */
	TAKE_RUNNING,
	TAKE_PASSED,
	TAKE_FAILED,
	TAKE_ENDED_EARLY, /* before a counted failure could show */
	TAKE_SET_ASIDE,   /* it met an outage */
};

/* One trial. Its sequence number is its index plus 1. */
struct take {
	enum take_state state;
	char *config;
	const struct task *task; /* NULL if the plan has no such task */
	enum mode mode;
	int64_t number, launch, overlap, output_tokens;
	double seconds;
	bool thought, may_be_copy;
};

/* The caller fills the first group. */
struct tape {
	struct lab *lab;
	const struct plan *plan;

	struct take *takes;
	size_t count, recorded;
};

/* Reads the trials that the run directory has already. */
int tape_load(struct tape *t, struct error *err);
void tape_release(struct tape *t);

/* The number for the next trial of a configuration. */
int64_t tape_next_number(const struct tape *t, const char *config);

/* Gives an order its place, and then takes its trial. */
void tape_begin(struct tape *t, struct order *order);
void tape_record(struct tape *t, const struct trial *trial);

/* Gives up the trials that the lab is no longer playing. */
void tape_note_losses(struct tape *t);

/* Leaves out this trial and all later ones, also when the run is resumed. */
void tape_set_aside(struct tape *t, size_t first);

bool take_counts(const struct take *take); /* it ended, and was not set aside */
bool take_is_judged(const struct take *take);
bool take_had_reply(const struct take *take);

/* Did it end while an earlier one, which never ended, was running? Those favour quick failures. */
bool tape_is_biased(const struct tape *t, size_t index);

/* Each that is NULL or false leaves nothing out. */
struct selection {
	const char *config;
	const struct task *task;
	bool separate; /* no failure that follows another on the same launch */
};

struct sums {
	int64_t trials;     /* also those that ended early */
	struct tally tally; /* of the others */
	int64_t ended_early, replied, thought, copies;
	int64_t modes[MODE_COUNT];
	double seconds;
	/* Of the trials that ran to their end, since a failure may be quick. */
	int64_t completed_tokens;
	double completed_seconds;
};

struct sums tape_sum(const struct tape *t, struct selection selection);

/* Are most of them copies of one trial? */
bool sums_are_copies(const struct sums *s);

/* Could new early endings account for half of the drop in failures? */
bool sums_hide_failures(const struct sums *before, const struct sums *after);

/* Have so many ended early that the others cannot be waited for? */
bool sums_are_void(const struct sums *s);

/* Sets err to say so. */
void sums_explain_void(const struct sums *s, mode_set counted, struct error *err);

/* Fisher's p-value for "the first fails more often". */
double tally_excess_p(struct tally first, struct tally second);

#endif
