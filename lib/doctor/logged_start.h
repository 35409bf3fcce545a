/* What a server said of itself in its log, when it last started. */
#ifndef DOCTOR_LOGGED_START_H
#define DOCTOR_LOGGED_START_H

#include "config/launch_config.h"
#include "doctor/finding.h"
#include "doctor/phrases.h"

/* Starts as { 0 }. */
struct logged_start {
	const char *favoured; /* borrowed; a model whose start no other model's replaces, or NULL */

	/* Its own list of all its arguments. */
	const struct dialect *dialect; /* NULL unless they were read */
	struct strlist args;
	char *model; /* may be NULL */
	bool is_cut, has_other_models;

	/* What it mentions along the way, by log.settings in its file. */
	const struct dialect *teller;
	struct logged_setting *settings;
	size_t setting_count;
	bool is_passed_over; /* the lines are those of another model's start */

	struct phrases listing_opener, listed_word; /* of a list that has a line for each word */
	struct strlist listed;
	bool is_listing;
};

/* Is given each line of the log in turn, and then NULL. */
void logged_start_read(struct logged_start *start, const struct log_line *line);

/* The release of this server that the log names, or NULL. Borrowed. */
const char *logged_start_version(const struct logged_start *start, const struct dialect *dialect);

/*
 * Makes a launch of the arguments, or else a partial one of the settings that were mentioned. Like
 * a service, it has none of qwendiag's variables. False if the log tells neither.
 */
bool logged_start_launch(const struct logged_start *start, struct launch_config *launch);

/* Names as unchecked what the log said and could not be used. */
void logged_start_note_gaps(const struct logged_start *start, struct doctor_findings *findings);
void logged_start_release(struct logged_start *start);

#endif
