/* What a stored bisect over versions or commits has, that one over flags has not. */
#ifndef REPORT_VERSION_VIEW_H
#define REPORT_VERSION_VIEW_H

#include "report/bisect_view.h"

/* The texts are borrowed. Versions are by their whole names. */
struct version_view {
	const struct history_record *history;
	const char *noun; /* "version" or "commit" */
	bool of_images;
	const char *oldest, *newest; /* of those that were not skipped; "" if all were */

	const char *good, *bad; /* NULL unless a boundary is proved */
	struct boundary_side {
		const char *label; /* "last good" */
		const char *version;
		struct tally proof;
	} sides[2]; /* then its sides, the older first */

	const char *failing; /* the one that a report takes its example from; or NULL */
};

/* Makes view->versions, and the view's rates and lines. The result may be stale or damaged. */
void version_view_fill(struct bisect_view *view);
void version_view_json(cJSON *json, const struct bisect_view *view);

/* What its server called itself, or NULL. */
const char *version_reported(const struct history_record *history, const char *version);

/* Of a commit, on one line and cut if it is long; else NULL. To be freed. */
char *version_subject(const struct history_record *history, const char *version);

/* Of a commit, the start of its id. To be freed. */
char *version_name(const struct history_record *history, const char *version);

/* The same, with a commit's subject. To be freed. */
char *version_title(const struct history_record *history, const char *version);

/* Of a history that goes both ways: the ends of a part whose change is still to be found. */
bool version_open_part(const struct bisect_view *view, const char *ends[2]);

/* version_phrase.c */

void version_add_verdict(struct buf *text, const struct bisect_view *view);
char *version_to_do(const struct bisect_view *view);                   /* to be freed */
char *version_side(const struct version_view *v, const char *version); /* to be freed */

/* version_command.c. Each result is to be freed. */

/* For a shell: a text of the launch with its placeholders filled in. version may be NULL. */
char *version_fill(const struct manifest *manifest, const char *text, const char *version,
                   const char *build);

/*
 * Makes a copy of the launcher start the good version. Returns what the user has to do first, where
 * a command line cannot say it; or NULL.
 */
char *version_pin_launcher(struct launch_spec *launcher, const struct bisect_view *view);

/* The options of a search from one version to another. */
void version_add_search(struct buf *line, const struct bisect_view *view, const char *ends[2]);

#endif
