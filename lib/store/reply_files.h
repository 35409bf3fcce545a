/* Finding the replies that someone already has: in files, in folders of them, and in runs. */
#ifndef STORE_REPLY_FILES_H
#define STORE_REPLY_FILES_H

#include "agent/log.h"

/* The caller fills the first group. */
struct reply_files {
	/* source names the file, and the line if that holds several replies. */
	void (*visit)(void *arg, const char *source, const struct facts *facts);
	void (*visit_log)(void *arg, const struct agent_log *log);
	void *arg;
	const cJSON *given_request; /* for all replies; may be NULL */
	bool is_bare_text;          /* each file is a model's output, and nothing else */

	bool is_saved;  /* during a visit: a run stored this reply */
	cJSON *request; /* from an earlier file that held nothing else; the caller's to free */
	bool has_replies;
	bool has_bad_input; /* which has had its message */
};

/* path may be "-". is_last says that no path follows. */
void reply_files_read(struct reply_files *files, const char *path, bool is_last);

#endif
