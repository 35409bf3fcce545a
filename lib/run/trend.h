/*
 * The trend of each row of a run: what the order of its trials, and the manifest's rechecks,
 * say about the server. Failures from one poisoning are one observation, and give no rate.
 * Each server is judged on its own trials.
 */
#ifndef RUN_TREND_H
#define RUN_TREND_H

#include "base/json.h"
#include "stats/streak.h"

enum trend_kind {
	TREND_STEADY,
	TREND_WENT_BAD,   /* it was healthy, and then kept failing */
	TREND_FROM_FIRST, /* it fails every trial, or the server was bad already */
	TREND_INHERITED,  /* the server failed at other things too, so the row is not to blame */
};

enum { NOT_RESTARTED = -1 };

struct trend {
	enum trend_kind kind;
	int slot;   /* of the server that it is about; negative if there is only one */
	int others; /* in a row's: how many more servers were not steady */

	/* Unless steady: the first trial of the bad stretch, and the failures on each side. */
	int64_t from;
	struct streak before, since;
	int64_t passed_after_restart; /* in a row; or NOT_RESTARTED */

	int64_t open_from; /* the first of the failures that it ends in; 0 if it ends in none */
	bool is_sound;     /* the server passed something during or after its trials */
	bool is_usual;     /* the other servers fail so often that those failures are no surprise */
	struct streak early; /* over all of its trials, those that ended early */
};

struct summary;
struct row;

/* Works out every row's trend from the trials so far. */
void trend_review(struct summary *s);

/* Was the server seen to be healthy at one time, and to keep failing at another? */
bool trend_shows_poisoning(const struct trend *trend);

/* What was seen, and what that means; NULL for a steady row. To be freed. */
char *trend_describe(const struct row *row);

/* null for a steady row. */
cJSON *trend_json(const struct row *row);

#endif
