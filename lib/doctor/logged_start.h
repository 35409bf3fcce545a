/* What a server said of itself in its log, when it last started. */
#ifndef DOCTOR_LOGGED_START_H
#define DOCTOR_LOGGED_START_H

#include "doctor/finding.h"
#include "server/dialect.h"

/* Starts as { 0 }. */
struct logged_start {
	const char *favoured; /* borrowed; a model whose start no other model's replaces, or NULL */

	const struct dialect *dialect; /* NULL unless its arguments were read */
	struct strlist args;
	char *model, *version; /* may be NULL */
	bool is_cut, has_other_models;
};

/* Is given each line of the log in turn. */
void logged_start_read(struct logged_start *start, const char *line);

/* Names as unchecked what the log said and could not be used. */
void logged_start_note_gaps(const struct logged_start *start, struct doctor_findings *findings);
void logged_start_release(struct logged_start *start);

#endif
