/* A stored bisect, as every format shows it. */
#ifndef REPORT_BISECT_VIEW_H
#define REPORT_BISECT_VIEW_H

#include "run/summary.h"

/* What became of the flags that are in no fix, or of some versions. */
enum flag_fate {
	FATE_CLEARED,
	FATE_UNDECIDED,
	FATE_UNTESTED,
	FATE_NOT_RUN,
	FATE_NOT_TRIED,
	FATE_OUT_OF_REACH,
	FATE_SKIPPED,
	FATE_COUNT,
};

struct bisect_view {
	const struct summary *summary; /* borrowed */
	const struct flag_list *flags; /* its manifest's */
	struct bisect_record found;    /* recounted, if the search was killed */
	struct strlist scenarios;      /* those that were played */

	struct version_view *versions; /* NULL if it was over flags */

	char *verdict;     /* the headline */
	char *sentence;    /* the same with the fixes named, for where they do not follow */
	enum verdict tone; /* whether that is good news */

	struct flag_line {
		enum flag_fate fate;
		char *text; /* "a, b" or "a: reason"; a reason may go on with a log's tail */
		bool has_untested_part; /* so that another line may explain it */
	} *lines;
	size_t line_count;

	/* Flags in the order in which they were tried, and versions in their own. */
	struct rate_line {
		char *name;
		const struct configuration_record *config; /* NULL if it has no trials */
		char *subject;                             /* of a commit */
		const char *mark;                          /* "first bad", "skipped"; or NULL */
		bool follows_change;
	} *rates;
	size_t rate_count;

	char *check;        /* the gate that would verify a fix, or NULL */
	char *before_check; /* what the user has to do first, or NULL */
	char *next;         /* the command to try next, or NULL */
};

/* program is how the user calls qwendiag. */
struct bisect_view *bisect_view_new(const struct summary *s, const char *program);
void bisect_view_free(struct bisect_view *view);

cJSON *bisect_view_json(const struct bisect_view *view);

/* NULL if it has no trials. */
const struct configuration_record *bisect_configuration(const struct bisect_record *found,
                                                        const char *name);

/* Why the search did not run to its end, or NULL. */
const char *bisect_cut_short(const struct bisect_view *view);

/* To be freed. */
char *fix_title(const struct bisect_view *view, const struct fix_record *fix);
char *fix_speed(const struct fix_record *fix); /* NULL if too few trials ran to their end */

/* Adds a line for each scenario, with its counts before and after, unless there is only one. */
void fix_scenarios(const struct fix_record *fix, struct strlist *lines);

#endif
