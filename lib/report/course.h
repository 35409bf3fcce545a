/*
 * The course of each row of a run: what the order of its trials, and the manifest's "rechecks",
 * say about the server. Failures from one poisoning are one observation, and give no rate.
 */
#ifndef REPORT_COURSE_H
#define REPORT_COURSE_H

#include "base/json.h"
#include "stats/streak.h"

enum course_kind {
	COURSE_STEADY,
	COURSE_WENT_BAD,   /* it was healthy, and then kept failing */
	COURSE_FROM_FIRST, /* it fails every trial, or the server was bad already */
	COURSE_INHERITED,  /* the server failed at other things too, so the row is not to blame */
};

enum { NOT_RESTARTED = -1 };

struct course {
	enum course_kind kind;

	/* Unless it is steady: the first trial of the bad stretch, and the failures on each side.
	 */
	int64_t from;
	struct streak before, since;
	int64_t passed_after_restart; /* in a row; or NOT_RESTARTED */

	int64_t open_from;   /* the first of the failures that it ends in; 0 if it ends in none */
	bool is_sound;       /* the server passed something during or after its trials */
	struct streak early; /* over all of its trials, those that ended early */
};

struct summary;
struct row;

/* Works out every row's course from the trials so far. */
void course_review(struct summary *s);

/* What was seen, and what that means; NULL for a steady row. To be freed. */
char *course_describe(const struct row *row);

/* null for a steady row. */
cJSON *course_json(const struct row *row);

#endif
