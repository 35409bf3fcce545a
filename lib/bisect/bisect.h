/*
 * Drives the search of stats/search.h with real trials and restarts.
 *
 * The search reads the tape of trials in launch order. What it asks for next
 * depends only on what it has read, so a resumed run replays the stored trials
 * and arrives where it left off.
 */
#ifndef BISECT_BISECT_H
#define BISECT_BISECT_H

#include "bisect/survey.h"
#include "flags/flag.h"

#define CURRENT_LABEL "current"

/* In the manifest: the configurations that cannot run. */
#define UNRUNNABLE "unrunnable"

/* A configuration, ready to be played. */
struct arm {
	flag_set config;
	struct strlist edits;
	struct variant variant;
};

/* The caller fills the first group; it borrows all of that. */
struct bisect {
	struct runner *runner;
	struct plan *plan;
	struct flag_list *flags; /* resolved; those that are untested take no part */
	struct trial_log *trial_log;
	const struct launch_config *launch;
	struct launcher *launcher;       /* may be NULL */
	const cJSON *live;               /* the server's own settings, before any flip */
	bool restart_first;              /* the survey measured a server that we did not start */
	struct search_costs fixed_costs; /* instead of measured ones, unless 0 */
	void (*step)(void *arg);         /* after each trial */
	void *arg;

	struct flag *tested[SEARCH_MAX_FLAGS];
	int count;
	flag_set launch_flags;
	struct arm **arms;
	size_t arm_count;

	struct search *search;
	struct arm *wanted; /* NULL once the search is over */
	bool wants_fresh;   /* on a launch of its own */
	bool is_down;       /* or otherwise unfit for the next trial */
	flag_set served;    /* the launch flags that the server has */

	size_t next_entry; /* the search has had those before it */
	int64_t read_trials, read_launch;
	double read_seconds;
	size_t vouched; /* the server was seen to work after so many takes */

	size_t announced;
	bool estimated, told_stays_bad;
};

void bisect_begin(struct bisect *b);
enum stop bisect_run(struct bisect *b, struct error *err);
void bisect_release(struct bisect *b);

/*
 * If the latest trials got no reply, sees whether the server works at all. If it does not, they
 * are set aside, and the run stops unless it comes back. Works without bisect_begin().
 */
enum stop bisect_check_outage(struct bisect *b, struct error *err);

/* The state, as one line of progress. */
void bisect_describe(const struct bisect *b, struct buf *line);

/* The result, as qwendiag-bisect(1) describes it. Works without bisect_begin(). To be freed. */
cJSON *bisect_result(const struct bisect *b);

/* For the files of this folder. */
struct arm *bisect_arm(struct bisect *b, flag_set config);
struct arm *bisect_find_arm(const struct bisect *b, flag_set config);
flag_set bisect_config(const struct bisect *b, const char *label);
char *bisect_label(const struct bisect *b, flag_set config); /* to be freed */
void bisect_names(const struct bisect *b, flag_set config, struct strlist *names);
void bisect_status(const struct bisect *b, struct search_status *status);
bool bisect_stays_bad(const struct bisect *b);

/* Of a configuration's trials; task may be NULL. */
struct sums bisect_sum(const struct bisect *b, flag_set config, const struct task *task);

/* The same, but on a server that stays bad one spell of failures counts once. */
struct sums bisect_evidence(const struct bisect *b, flag_set config, const struct task *task);

/* Why it is no fix in spite of its proof, or NULL. */
const char *bisect_doubt_proof(const struct bisect *b, const struct fix *fix);

/* Has a trial with these launch flags ever got a reply? */
bool bisect_has_replied(const struct bisect *b, flag_set launch_part);
bool bisect_suspects_outage(const struct bisect *b);
enum stop bisect_restart(struct bisect *b, flag_set config, struct error *err);

/* Starts the search again from the tape's beginning. */
void bisect_replay(struct bisect *b);

cJSON *bisect_fix_json(const struct bisect *b, const struct fix *fix);
cJSON *bisect_names_json(const struct bisect *b, flag_set config);
cJSON *tally_json(struct tally tally);

#endif
