/* The driver of `fix`: from the symptom to a proved change, and on to the user's own file. */
#ifndef FIX_FIX_H
#define FIX_FIX_H

#include "bisect/bisect.h"
#include "session/remedy.h"

#define FIX_NOTES "fix.json"
#define FIX_SEARCH "search"
#define FIX_TURN_SEARCH "search-one-turn"
#define FIX_BUG_REPORT "bug-report.md"

struct fix_params {
	bool apply, keep_looking;
};

/* What fix.json holds: all that a resumed fix needs beside its run directories. */
struct fix_notes {
	struct strlist flags, defines; /* as the user gave them */
	bool no_quick_pass;
	struct strlist files, hashes; /* each launch file, as it was when the fix began */
	double seconds;

	bool is_examined;
	struct strlist findings;      /* doctor's alarms */
	struct strlist early, likely; /* see struct bisect_params */
	struct strlist warnings;

	/* The failure, in the user's own setup. */
	enum mode mode;
	struct tally seen;
	char *name, *scenario; /* its file is NULL until it is known */
	int64_t context;
	bool is_clients;      /* the scenario is a request that a client sent */
	char *failure;        /* the folder of a saved one */
	bool is_beyond_model; /* it seems so, but no other scenario failed enough */
	bool replays_turn;    /* the search is on that one request */
	char *layer, *evidence;

	bool is_found; /* then the search is not resumed, unless to look on */
	int64_t chosen;
	struct lasting_change change;

	bool applied, verified;
	char *undo;
	struct strlist changed_files, backups, new_hashes; /* a new file's backup is "" */
	struct tally checked;
};

/* Starts as { 0 }. Borrows from the session. */
struct fix_result {
	const struct preview *preview; /* all that a dry run gives; otherwise NULL */
	struct step *step;             /* the first, whose directory is the fix's */
	struct fix_notes notes;

	enum bisect_verdict verdict;
	enum stop stop;
	struct rundir search;         /* its path is NULL if there was none */
	const struct fix_record *fix; /* the chosen one of the search's, or NULL */
	struct strlist edits;         /* its flags' */
	struct remedy remedy;
	char *patch;        /* where its diff was saved, or NULL */
	bool can_apply;     /* there is a file to write, or a process to leave running with it */
	bool is_unwritable; /* by this user */
	struct error not_applied; /* its kind is 0 unless fix_apply() has failed */

	const struct step_params *given;
	bool has_notes;
	double started_at;
};

/* Changes none of the user's files. */
int fix_find(struct session *s, const struct step_params *step_params,
             const struct bisect_params *bisect, const struct fix_params *params,
             struct fix_result *result, struct error *err);

/* Writes the change and restarts the server; or else leaves both as they were, and says why. */
void fix_apply(struct fix_result *f);

/* Plays fresh trials in the user's own setup: with the change applied, or else only for these. */
void fix_verify(struct fix_result *f);

void fix_result_release(struct fix_result *f);

#endif
