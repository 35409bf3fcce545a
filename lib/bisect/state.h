/*
 * What the files of this folder share.
 *
 * The quick pass of stats/quick.h reads the log of trials in the order in which they ended, and
 * then the search of stats/search.h reads the rest in launch order. What each asks for next depends
 * only on what it has read, so a resumed run replays the stored trials and arrives where it left
 * off.
 */
#ifndef BISECT_STATE_H
#define BISECT_STATE_H

#include "bisect/bisect.h"
#include "bisect/survey.h"
#include "stats/quick.h"
#include "stats/race.h"

/* Some flipped flags, and the configuration that they make. */
struct combination {
	flag_set flags;
	struct configuration config;
	char *words;       /* "turn CUDA graphs off" */
	bool is_announced; /* as a fix */
};

struct quick_pass {
	struct quick *machine; /* NULL in a bisect without one; it outlasts the pass */
	size_t next_ended, next_sitting;
	int64_t launch;
	bool wants_the_rest; /* of the trials that were running when it read the last */
};

struct bisect {
	struct step *step;
	/* These three are the step's. After a race, the runner may be another slot's. */
	struct runner *runner;
	struct plan *plan;
	struct manifest *manifest;
	const struct bisect_params *params;
	struct trial_log log;
	bool restart_first; /* qwendiag did not start the server that it would begin on */

	/* The manifest's flags that take part; a flag_set has a bit for each. */
	struct flag *tested[SEARCH_MAX_FLAGS];
	int count;
	flag_set launch_flags;
	struct combination **combinations;
	size_t combination_count;

	struct quick_pass pass;
	struct race_pass *race;     /* in its place, on several servers; or NULL */
	struct dispatch *surveyors; /* while several servers survey */
	struct search *search;      /* NULL during the survey and the quick pass */
	struct combination *wanted; /* NULL once the search is over */
	bool wants_fresh;           /* on a launch of its own */
	int64_t most_running;       /* of its trials at once */
	bool is_cancelling;         /* the trials that are running are not wanted */
	bool stopped_early;         /* by --first */
	flag_set served;            /* the launch flags that the server has */

	size_t next_entry; /* the search has had those before it */
	int64_t read_trials, read_launch;
	double read_seconds;
	size_t seen_working_at; /* the log's length when a probe last found the server working */

	bool has_announced, estimated, told_stays_bad, told_none_alone, told_one_stream;
};

/* flag_choice.c: fills the manifest's flags, or checks those of a resumed run. */
int bisect_choose_flags(struct step *step, const struct bisect_params *params, struct error *err);

/* survey.c: on the server as it is. */
enum stop survey_run(struct bisect *b, struct error *err);

/* search_loop.c */
enum stop bisect_search(struct bisect *b, struct error *err);
void bisect_replay(struct bisect *b); /* starts the search again from the log's beginning */
enum stop bisect_restart(struct bisect *b, flag_set flags, struct error *err);
bool bisect_needs_restart(const struct bisect *b); /* before a trial of what is wanted */

void bisect_note_unrunnable(const struct bisect *b, flag_set part, const char *why);
void bisect_check_arrival(struct bisect *b, const struct runner *runner, flag_set flags);

/* Only from the trials and launches that have been read, so that a replay sees the same. */
struct search_costs bisect_costs(const struct bisect *b);

/* The part of a combination that was known not to run, before this index of the log; or 0. */
flag_set bisect_unrunnable_part(const struct bisect *b, flag_set flags, size_t index);

/* rounds.c */
bool bisect_next_round(struct bisect *b);         /* true if it has added flags, for a new search */
size_t bisect_first_flag(const struct bisect *b); /* of the manifest's, that is in this round */
void bisect_forget_search(struct bisect *b);

/* quick_pass.c */
int quick_pass_begin(struct bisect *b, struct error *err); /* or resumes it, if there is one */
void quick_pass_add_sitting(struct bisect *b, enum sitting_server server);
void quick_pass_rewind(struct bisect *b);
bool quick_pass_feed(struct bisect *b, struct quick_step *step); /* false once it is over */
void quick_pass_status(const struct bisect *b, struct quick_status *status);
/* What this fix has beaten, to be freed; NULL if it was not the pass that proved it. */
struct tally *quick_pass_bank(const struct bisect *b, flag_set fix);
bool bisect_owns_launch(const struct bisect *b); /* qwendiag started the server that is running */

/* race_pass.c */
struct race_record **race_pass_record(struct manifest *run); /* this round's; NULL until over */
void race_pass_begin(struct bisect *b, const struct quick_plan *plan);
void race_pass_free(struct race_pass *race);
enum stop race_pass_run(struct bisect *b,
                        struct error *err); /* and leaves one server, if any race */
void race_pass_status(const struct bisect *b, struct race_status *status);
void race_pass_teach(struct bisect *b); /* the search, which then reads on from its end */
void race_pass_describe(const struct bisect *b, struct buf *line);
void race_pass_judge_servers(const struct bisect *b, struct strlist *findings); /* of all rounds */
void race_pass_add_findings(const struct bisect *b, struct strlist *findings);

/*
 * control.c: copies the trials of params->control into an empty log, if they are alike. Returns 1
 * if it did and their launch is still running, or else 0 or -1.
 */
int bisect_borrow_control(struct bisect *b, struct error *err);

/* progress.c */
void bisect_announce(struct bisect *b);               /* whatever is new */
void bisect_describe(void *bisect, struct buf *line); /* as one line of progress */

/* outage.c */
bool bisect_suspects_outage(const struct bisect *b);

/*
 * If the latest trials got no reply, sees whether the server works at all. If it does not, they
 * are set aside, and the run stops unless it comes back.
 */
enum stop bisect_check_outage(struct bisect *b, struct error *err);

/* configs.c */
struct combination *bisect_combination(struct bisect *b, flag_set flags); /* made at first use */
struct combination *bisect_find_combination(const struct bisect *b, flag_set flags);
flag_set bisect_flags_of(const struct bisect *b, const char *label);
char *bisect_label(const struct bisect *b, flag_set flags); /* to be freed */
void bisect_names(const struct bisect *b, flag_set flags, struct strlist *names);
void bisect_status(const struct bisect *b, struct search_status *status);
bool bisect_stays_bad(const struct bisect *b);

/* Of a combination's trials; task may be NULL. */
struct trial_counts bisect_count(const struct bisect *b, flag_set flags, const struct task *task);

/* The same, but on a server that stays bad, failures in a row count once. */
struct trial_counts bisect_evidence(const struct bisect *b, flag_set flags,
                                    const struct task *task);

/* Why it is no fix in spite of its proof, or NULL. */
const char *bisect_doubt_proof(const struct bisect *b, const struct fix *fix);

/* Has a trial with these launch flags ever got a reply? */
bool bisect_has_replied(const struct bisect *b, flag_set launch_part);

/* result.c and fix.c: puts what has been found so far into the manifest. */
void bisect_update_result(const struct bisect *b);
void bisect_save_result(const struct bisect *b);  /* and stores that */
void bisect_add_remedies(const struct bisect *b); /* and saves their patches */
struct fix_record bisect_describe_fix(const struct bisect *b, const struct fix *fix);

#endif
