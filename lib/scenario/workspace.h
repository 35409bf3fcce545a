/* Files in memory, and the five tools that let a model work on them. No real file is touched. */
#ifndef SCENARIO_WORKSPACE_H
#define SCENARIO_WORKSPACE_H

#include "base/json.h"

struct workspace_file {
	char *path;
	uint64_t hash; /* of the path, for a quick search among thousands */
	struct buf text;
	bool written; /* by a tool, since the caller last cleared this */
};

struct workspace {
	struct workspace_file *files;
	size_t count;
};

/* files maps paths to texts, and may be NULL. */
void workspace_init(struct workspace *w, const cJSON *files);
void workspace_release(struct workspace *w);

struct workspace_file *workspace_find(const struct workspace *w, const char *path);

/* The tools' functions, as a request declares them. To be freed. */
cJSON *workspace_tools(void);

/* Runs one of those tools. A mistake gives an "error: ..." result, as it would in an agent. */
void workspace_call(struct workspace *w, const char *name, const cJSON *arguments,
                    struct buf *result);

#endif
