/* A stored bisect, as every format shows it. */
#ifndef REPORT_BISECT_VIEW_H
#define REPORT_BISECT_VIEW_H

#include "run/summary.h"

/* What became of the flags that are in no fix. */
enum flag_fate {
	FATE_CLEARED,
	FATE_UNDECIDED,
	FATE_UNTESTED,
	FATE_NOT_RUN,
	FATE_NOT_TRIED,
	FATE_OUT_OF_REACH,
	FATE_COUNT,
};

struct bisect_view {
	const struct summary *summary; /* borrowed */
	const struct flag_list *flags; /* its manifest's */
	struct bisect_record found;    /* recounted, if the search was killed */
	struct strlist scenarios;      /* those that were played */

	char *verdict;     /* the headline */
	char *sentence;    /* the same with the fixes named, for where they do not follow */
	enum verdict tone; /* whether that is good news */

	struct flag_line {
		enum flag_fate fate;
		char *text; /* "a, b" or "a: reason"; a reason may go on with a log's tail */
		bool has_untested_part; /* so that another line may explain it */
	} *lines;
	size_t line_count;
	char *check; /* the gate that would verify a fix, or NULL */
	char *next;  /* the command to try next, or NULL */
};

/* program is how the user calls qwendiag. */
struct bisect_view *bisect_view_new(const struct summary *s, const char *program);
void bisect_view_free(struct bisect_view *view);

cJSON *bisect_view_json(const struct bisect_view *view);

/* To be freed. */
char *fix_speed(const struct fix_record *fix); /* NULL if too few trials ran to their end */

/* Adds a line for each scenario, with its counts before and after, unless there is only one. */
void fix_scenarios(const struct fix_record *fix, struct strlist *lines);

#endif
