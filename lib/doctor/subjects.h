/* The servers that doctor is asked about, read from its files and options. Nothing is started. */
#ifndef DOCTOR_SUBJECTS_H
#define DOCTOR_SUBJECTS_H

#include "config/launch_file.h"
#include "doctor/settings.h"
#include "session/session.h"

struct subject {
	char *name;         /* in its file; NULL if it is the file's only one */
	char *origin;       /* the file, or "the launch command"; NULL if no text describes it */
	const char *caveat; /* on how that was read, or NULL */
	struct launch_config launch;
	char *version; /* from its log, or NULL */

	/* How a bisect would restart it: by the spec, or else as `instead` says, with one option.
	 */
	struct launch_spec *spec;
	const char *instead, *option;
	char *value;
	bool lacks_url; /* nothing tells where the spec's server will listen */

	struct doctor_findings findings; /* of the launch rules */
	struct doctor_settings settings;
};

/* Starts as { 0 }. */
struct subjects {
	struct subject *items;
	size_t count;
};

/*
 * Adds those of the files that are no logs, of the session's --server and --compose, and of the
 * project, which may be NULL. --service and --model choose among them. Tells the findings what was
 * read, and what could not be.
 */
int subjects_read(struct subjects *list, struct session *s, const struct launch_file *files,
                  size_t file_count, const cJSON *project, struct doctor_findings *findings,
                  struct error *err);

/* Adds one of which nothing is known. The others may move. */
struct subject *subjects_add(struct subjects *list, const char *name);

/* The only one that goes by this name or serves this model; otherwise NULL. */
struct subject *subjects_find(const struct subjects *list, const char *model);

/* What it is called among others. */
const char *subject_title(const struct subject *subject);

void subjects_release(struct subjects *list);

#endif
