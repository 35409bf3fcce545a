/*
 * Drives the search of stats/search.h with real trials and restarts.
 *
 * Each configuration's trials form a tape that the search reads in launch
 * order. What it asks for next depends only on what it has read, so a resumed
 * run replays the stored trials and arrives where it left off.
 */
#ifndef DIAGNOSE_BISECT_H
#define DIAGNOSE_BISECT_H

#include "diagnose/survey.h"
#include "launch/flag.h"

#define CURRENT_LABEL "current"

/* In the manifest: the configurations that cannot run, and the launch on which failures stuck. */
#define UNRUNNABLE "unrunnable"
#define STUCK_LAUNCH "failures_stuck_in_launch"

/* The caller fills the first group; it borrows all of that. */
struct bisect {
	struct lab *lab;
	struct plan *plan;
	struct flag_list *flags; /* resolved; those that are untested take no part */
	const struct survey *survey;
	const struct setup *setup;
	struct launcher *launcher;       /* may be NULL */
	const cJSON *live;               /* the server's own settings, before any flip */
	bool restart_first;              /* the survey measured a server that we did not start */
	struct search_costs fixed_costs; /* instead of measured ones, unless 0 */
	void (*step)(void *arg);         /* after each trial; may be NULL */
	void *arg;

	struct flag *tested[SEARCH_MAX_FLAGS];
	int count;
	flag_set launch_flags;
	struct arm **arms;
	size_t arm_count;

	struct search *search;
	struct arm *wanted; /* NULL once the search is over */
	struct arm *served; /* the one that the server was last used for; NULL if it is down */
	struct tally read;  /* by the search */
	double read_seconds;
	int64_t read_launch;
	int64_t streak, streak_launch; /* failures in a row, whatever their configuration */
	size_t announced;
	bool estimated;
};

/* Reads the trials that the directory has already. */
int bisect_begin(struct bisect *b, struct error *err);
enum stop bisect_run(struct bisect *b, struct error *err);
void bisect_release(struct bisect *b);

/* The state, as one line of progress. */
void bisect_describe(const struct bisect *b, struct buf *line);

/* The result, as qwendiag-bisect(1) describes it. Works without bisect_begin(). To be freed. */
cJSON *bisect_result(const struct bisect *b);

/* For the files of this folder. */
struct arm *bisect_find_arm(const struct bisect *b, flag_set config);
void bisect_names(const struct bisect *b, flag_set config, struct strlist *names);
void bisect_status(const struct bisect *b, struct search_status *status);

#endif
