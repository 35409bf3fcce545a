/* What a bisect has found, as run.json stores it and qwendiag-bisect(1) describes it. */
#ifndef STORE_BISECT_RECORD_H
#define STORE_BISECT_RECORD_H

#include "stats/search.h"
#include "store/record.h"

/* The labels of the trials on the server as the user gave it. */
#define SURVEY_LABEL "survey"
#define CURRENT_LABEL "current"

/* What some edits change, in the forms that a user can paste. */
struct change {
	char *description;
	struct strlist diff;

	/* Each is NULL unless it applies. */
	char *command, *compose_override, *systemd_drop_in, *system;
	cJSON *request;
};

/* The trials without a fix, or with it. */
struct fix_trials {
	struct tally tally; /* of the proof */

	/* Of all that ran to their end. The figures are NAN if none did. */
	int64_t completed;
	double right_answers, seconds_per_trial, tokens_per_second;
};

enum fix_effect { EFFECT_UNDECIDED, EFFECT_FIXED, EFFECT_UNAFFECTED, EFFECT_FAILS, EFFECT_WORSE };

extern const char *const fix_effect_names[];

/* What a fix does to one scenario. */
struct fix_scenario {
	char *name;
	enum fix_effect effect;
	struct mode_tally {
		struct tally tally;
		int64_t modes[MODE_COUNT];
	} before, after;
};

struct fix_record {
	struct strlist flags;
	struct fix_trials before, after;
	struct tally *bank; /* if the quick pass proved it: cancelled trials count as passes here */
	struct change change;
	struct strlist warnings, notes;
	struct fix_scenario *scenarios;
	size_t scenario_count;

	/* Making it last. The patch, if there is one, is for `patch -p1` in its folder. */
	char *patch, *patch_folder;
	struct strlist defaults, client_edits; /* see struct lasting_change */
};

/* The trials of one configuration. */
struct configuration_record {
	char *name;
	struct strlist flags;
	struct tally tally;
	int64_t ended_early; /* negative from version 0.1.0, which did not count them */
	int64_t modes[MODE_COUNT];
	struct tally *separate; /* on a server that stays bad: with failures in a row as one */
	struct launch_tally {
		int64_t launch, slot;
		struct tally tally;
	} *launches;
	size_t launch_count;
};

enum bisect_verdict {
	BISECT_INCONCLUSIVE,
	BISECT_FIXED,
	BISECT_NO_FLAG_MATTERS,
	BISECT_NOT_REPRODUCED,
	BISECT_CURED_BY_RESTART,
	BISECT_ENDS_ALIKE, /* the oldest and the newest version both fail */
	BISECT_BOTH_WAYS,  /* the rate rises with one version, and falls with another */
};

/* Where the rate changes. Any versions between its sides were skipped. */
struct boundary_record {
	char *before, *after;
	enum boundary_direction { DIRECTION_BROKE, DIRECTION_FIXED } direction;
	struct strlist between;
};

extern const char *const boundary_direction_names[];

/* What a search over versions has found, besides what one over flags would. */
struct versions_result {
	struct boundary_record *boundary; /* NULL unless it is proved; its good side is the fix */
	struct strlist narrowed; /* without one: the two between which it probably lies, if any */
	struct strlist turn;     /* with BISECT_BOTH_WAYS: three, of which the middle is unlike */
	int64_t odd_slot;        /* whose server fails more often than the others; or -1 */
	struct strlist skipped;
	struct dict skipped_reasons;
	struct dict subjects; /* of the commits that were tried or skipped */
	char *image;          /* the launch's own, if the versions are its tags */
	int64_t count;        /* of all versions in the list */
};

extern const char *const bisect_verdict_names[];

struct bisect_record {
	enum bisect_verdict verdict;
	struct fix_record *fixes;
	size_t fix_count;
	struct strlist findings;

	struct strlist cleared, untested, undecided; /* flags */
	struct dict untested_reasons, not_tried;     /* reasons, by flag */
	struct dict unrunnable;                      /* reasons, by configuration */

	struct strlist failed_alone; /* flags that failed their attempt in the quick pass */
	bool stopped_early;          /* at the first fix; resuming it gives the full answer */
	int64_t streams;             /* trials at once; 0 from releases that did not say */
	int64_t borrowed_trials;     /* of `trials`, those that an earlier run played */

	bool stays_bad, may_be_greedy;
	bool has_caveats; /* version 0.1.0 looked for neither */
	int64_t trials, restarts;
	struct configuration_record *configurations; /* versions are in their own order */
	size_t configuration_count;
	struct versions_result *versions; /* NULL if it was over flags */
};

record_map map_bisect, map_change, map_tally;

#endif
