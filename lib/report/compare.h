/* Which differences between runs, settings or context sizes are real. */
#ifndef REPORT_COMPARE_H
#define REPORT_COMPARE_H

#include "run/summary.h"

/* Rows that played the same scenario, side by side. */
struct scenario_comparison {
	char *scenario;
	struct compared_row {
		char *label; /* what sets it apart: its run, its settings, its size */
		const struct summary *summary;
		const struct row *row;

		/* Its trials that are separate observations; and why not all are, or NULL. */
		int64_t modes[MODE_COUNT];
		char *caveat;
	} *rows;
	size_t count;
	bool scenario_differs; /* the name is the same, but the file was changed between runs */

	/* Only the real ones, strongest first. */
	struct difference {
		size_t higher, lower; /* indices of rows */
		enum mode mode;       /* MODE_COUNT: failures of every kind */
		double p;
	} *differences;
	size_t difference_count;
};

struct comparison {
	struct scenario_comparison *scenarios; /* each has at least two rows */
	size_t count;
};

/*
 * labels names the summaries, and may be NULL for one. Fisher's test, two-sided,
 * with Holm's correction over all that is tested: the chance that any
 * difference listed is chance is at most 5%. Borrows the summaries.
 */
struct comparison compare(const struct summary *const *summaries, char *const *labels,
                          size_t count);
void comparison_release(struct comparison *c);

bool comparison_has(const struct comparison *c, const struct row *row);

/* "loop: 28/30 with A, but 0/30 with B". To be freed. */
char *difference_describe(const struct scenario_comparison *c, const struct difference *d);

cJSON *comparison_json(const struct comparison *c);

#endif
