/* All the trials of a bisect in the order in which they began, and what they add up to. */
#ifndef BISECT_TRIAL_LOG_H
#define BISECT_TRIAL_LOG_H

#include "stats/search.h"
#include "trial/runner.h"

enum logged_state {
	LOGGED_LOST, /* it was cancelled, and has no record */
	LOGGED_RUNNING,
	LOGGED_PASSED,
	LOGGED_FAILED,
	LOGGED_ENDED_EARLY, /* before a counted failure could show */
	LOGGED_SET_ASIDE,   /* it met an outage */
};

/* One trial. Its sequence number is its index plus 1. */
struct logged_trial {
	enum logged_state state;
	char *config;
	const struct task *task; /* NULL if the plan has no such task */
	enum mode mode;
	int64_t number, launch, slot, overlap, output_tokens;
	int64_t ended; /* its place in the order of ending, from 1 */
	double seconds;
	bool thought, may_be_copy;
};

/* The caller fills the first group. */
struct trial_log {
	struct runner *runner;
	const struct plan *plan;

	struct logged_trial *entries;
	size_t count;
	size_t *ended, recorded; /* the indexes of those with a record, in the order of ending */
};

/* Reads the trials that the run directory has already. */
int trial_log_load(struct trial_log *log, struct error *err);
void trial_log_release(struct trial_log *log);

/* The number for the next trial of a configuration. */
int64_t trial_log_next_number(const struct trial_log *log, const char *config);

/* The launch of its first judged trial, or 0. */
int64_t trial_log_first_launch(const struct trial_log *log, const char *config);

/* Gives a trial its place as it begins, and then takes its record. */
void trial_log_begin(struct trial_log *log, struct trial_spec *spec);
void trial_log_record(struct trial_log *log, const struct trial *trial);

/* Gives up the trials that the runner is no longer playing. */
void trial_log_note_losses(struct trial_log *log);

/* The same two for a fleet, whose runners may be in the middle of anything. */
void trial_log_begin_on(struct trial_log *log, struct trial_spec *spec,
                        const struct runner *runner);
void trial_log_lose_slot(struct trial_log *log, int slot);

/* Leaves out the trials from `first` to before `end`, also when the run is resumed. */
void trial_log_set_aside(struct trial_log *log, size_t first, size_t end);

bool logged_trial_counts(const struct logged_trial *entry); /* it ended, and was not set aside */
bool logged_trial_is_judged(const struct logged_trial *entry);
bool logged_trial_had_reply(const struct logged_trial *entry);

/* Did it end while an earlier one, which never ended, was running? Those favour quick failures. */
bool trial_log_is_biased(const struct trial_log *log, size_t index);

/* Each that is NULL or false leaves nothing out. */
struct trial_filter {
	const char *config;
	const struct task *task;
	bool separate; /* no failure that follows another on the same launch */
};

struct trial_counts {
	int64_t trials;     /* also those that ended early */
	struct tally tally; /* of the others */
	int64_t ended_early, replied, thought, copies;
	int64_t modes[MODE_COUNT];
	double seconds;
	/* Of the trials that ran to their end, since a failure may be quick. */
	int64_t completed_tokens;
	double completed_seconds;
};

struct trial_counts trial_log_count(const struct trial_log *log, struct trial_filter filter);

/* Are most of them copies of one trial? */
bool counts_are_copies(const struct trial_counts *s);

/* Could new early endings account for half of the drop in failures? */
bool counts_hide_failures(const struct trial_counts *before, const struct trial_counts *after);

/* Have so many ended early that the others cannot be waited for? */
bool counts_mostly_ended_early(const struct trial_counts *s);

/* Sets err to say so. */
void counts_explain_early_endings(const struct trial_counts *s, mode_set counted,
                                  struct error *err);

/* Fisher's p-value for "the first fails more often". */
double tally_excess_p(struct tally first, struct tally second);

#endif
