/*
 * A run's trials, added up. It is made from the manifest and the trial records
 * alone, so a live run and a stored one report alike. It grows by two bytes a trial.
 */
#ifndef RUN_SUMMARY_H
#define RUN_SUMMARY_H

#include "run/trend.h"
#include "stats/gate.h"
#include "store/rundir.h"

struct range {
	int64_t low, high;
};

/* A broken server could send a new finish reason every time, so later ones count as "other". */
enum { MOST_FINISH_REASONS = 16 };

struct finish_reasons {
	struct finish_reason {
		char name[sizeof((struct trial){ 0 }.finish_reason)];
		int64_t count;
	} items[MOST_FINISH_REASONS + 1];
	size_t count;
};

/* The trials of one row that ended in one mode. */
struct group {
	int64_t count;
	struct finish_reasons finish_reasons;
	struct range turn, step, prompt_tokens, output_tokens;
	struct trial example; /* the first in launch order */
};

/* Prompts of under 4k tokens, under 8k, and so on; the last has all that are longer. */
enum { DEPTH_RANGES = 8, SHALLOWEST_BIN = 4000 };

struct totals {
	int64_t trials, failed;
	int64_t ended_early; /* these are not among the trials, but are in the modes and costs */
	int64_t nudges, delivered[MODE_COUNT], failed_after_rescue;
	int64_t recovered_calls, recovered_replies;
	int64_t trials_at[DEPTH_RANGES], failed_at[DEPTH_RANGES];
	int64_t modes[MODE_COUNT];
	struct finish_reasons finish_reasons;
	int64_t prompt_tokens, output_tokens;
	double seconds; /* of all trials, end to end */
};

/* One server's part of a row; see run/share.h. */
struct share {
	int64_t trials, failed; /* as in the totals */
	int64_t last;           /* the highest number that has ended, or 0 */
	struct trend trend;

	/* Of the trials that the row's gate has taken. */
	struct streak failing;
	int64_t last_pass;
};

/* One task in one configuration. */
struct row {
	const struct task_record *task;
	const struct sweep_record *sweep; /* NULL unless it is a sweep */
	const char *name;                 /* the task's */
	char *config;                     /* "" in a plain run */
	char *title;                      /* the two together */
	struct totals totals;
	struct group *groups[MODE_COUNT]; /* NULL for a mode not seen */
	struct buf outcomes;              /* see row_outcome() */
	struct buf launches;              /* the low byte of each trial's */
	struct trend trend;               /* the worst share's, as of the last trend_review() */
	struct share *shares;             /* by slot */
	bool stays_bad;                   /* in a bisect: its failures went on until a restart */

	struct gate gate;  /* if the summary is gated */
	int64_t proved_at; /* the trial at which it could first have passed, or 0 */
	char *baseline;    /* see baseline_evidence(); or NULL */
};

struct summary {
	const struct rundir *dir;        /* borrowed */
	const struct settings *settings; /* its manifest's */
	mode_set early; /* the modes that end a trial before a failure could show */
	bool gated;
	int servers; /* that its trials were dealt to; 1 unless it is a run with --servers */
	/* A sweep's by configuration and then by task; a bisect's in the order first tried. */
	struct row *rows;
	size_t count;
	struct totals totals;
	int64_t surplus_tokens; /* of trials that were running when the gate decided */
};

enum verdict { VERDICT_PASS, VERDICT_FAIL, VERDICT_INCONCLUSIVE, VERDICT_ERROR };

/* Reads the trials that the directory holds so far. */
int summary_load(struct summary *s, const struct rundir *dir, struct error *err);

/* The same for a report: of a gated run, it counts only the trials that the gate did. */
int summary_load_final(struct summary *s, const struct rundir *dir, struct error *err);

void summary_add(struct summary *s, const struct trial *trial);
void summary_release(struct summary *s);

/* NULL if the trial is of no task in the manifest, or if a final summary leaves it out. */
const struct row *summary_row_of(const struct summary *s, const struct trial *trial);

/* The mode of a trial by its number; MODE_COUNT if it has not ended. */
enum mode row_outcome(const struct row *row, int64_t number);

/* Why it has, or will have, no trials; or NULL. */
const char *row_skipped(const struct row *row);

/* Greedy sampling or one pinned seed left nothing to vary between its trials: they count as one. */
bool row_may_be_copies(const struct row *row);

/* So many of its trials ended early that the rest say too little about it. */
bool row_is_untestable(const struct row *row);

/* Are its trials separate observations of one rate, so that bounds hold? */
bool row_has_rate(const struct row *row);

/* Those of a gate allow for its stopping. They are 0 and 1 if it has no rate. */
struct interval row_bounds(const struct summary *s, const struct row *row);

/* The failing mode seen most often; MODE_OK if there is none. */
enum mode summary_commonest(const struct summary *s, const struct totals *totals);

/* The time that the run took; of one that was killed, that of its trials. */
double summary_seconds(const struct summary *s);

/* Is each trial one request of someone's own, that `watch` saw? */
bool summary_is_of_traffic(const struct summary *s);

bool summary_counts_as_failure(const struct summary *s, enum mode mode);
bool summary_ends_early(const struct summary *s, enum mode mode);

/* The number of the last trial that the row may want, as far as is known now. */
int64_t row_last_trial(const struct summary *s, const struct row *row);

/* At most, if it is gated. */
int64_t row_trials_left(const struct summary *s, const struct row *row);
int64_t summary_trials_left(const struct summary *s);

enum verdict row_verdict(const struct summary *s, const struct row *row);
enum verdict summary_verdict(const struct summary *s);
const char *verdict_name(enum verdict verdict);

/* In gating.c: the gate of a gated run. */

/* Gives each row its rule and its baseline. */
void gating_begin(struct summary *s);

/* Feeds the row's gate the trials that have ended, up to the first that has not. */
void gating_advance(const struct summary *s, struct row *row);

/* One sentence on what was proved, or on what it would take. To be freed. */
char *gating_explain(const struct summary *s, const struct row *row);
cJSON *gating_json(const struct summary *s, const struct row *row);

#endif
