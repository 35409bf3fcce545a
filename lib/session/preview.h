/* The result of a dry run: what would be sent, and what would be changed. */
#ifndef SESSION_PREVIEW_H
#define SESSION_PREVIEW_H

#include "session/step.h"

/* Starts as { 0 }. Borrows from the session. */
struct preview {
	const struct server_record *server; /* NULL if there is none */
	int64_t trials;                     /* of each task */
	struct preview_task {
		const struct task *task;
		cJSON *request; /* its first; NULL if it is skipped */
	} *tasks;
	size_t task_count;

	bool of_flags; /* the changes are a bisect's flags, and not a sweep's configurations */
	struct preview_change {
		const char *name;
		const char *untested, *doubt; /* a flag's; may be NULL */
		bool needs_restart;
		struct change change; /* empty if it is untested */
	} *changes;
	size_t change_count;
};

/* The first request of each task, and the change that each configuration of a sweep makes. */
void preview_requests(struct preview *preview, struct step *step);

/* The change that each of the manifest's flags makes. They must be resolved. */
void preview_flags(struct preview *preview, struct step *step);

void preview_release(struct preview *preview);

#endif
