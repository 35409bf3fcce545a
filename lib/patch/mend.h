/*
 * Finds the smallest change of some files by which they read as an edited launch does. Small
 * changes of their text are tried, the least intrusive first, and one is kept only if reading the
 * files again shows it to be a step towards that launch, and to change nothing else. So what
 * proposes a change need not know the file's syntax in full. Private to lib/patch.
 */
#ifndef PATCH_MEND_H
#define PATCH_MEND_H

#include "patch/file_patch.h"
#include "patch/outcome.h"

struct mender;

/* A kind of file embeds this first. Only read is required. */
struct setup {
	/* Reads the launch from the drafts. `rest` gets anything else that must stay the same. */
	int (*read)(const struct setup *setup, struct launch_config *launch, struct buf *rest,
	            struct error *err);
	/* Tries to add a part to a file of its own syntax. */
	bool (*add)(struct mender *m, const char *path, const struct part *part);
	/* Is this one of the files that `add` is for? */
	bool (*has_own_syntax)(const struct setup *setup, const char *path);
	bool (*is_off_limits)(const struct setup *setup, const char *path);
	cJSON *drafts; /* see config/drafts.h */
};

/* Adds the paths of the files that the setup reads. */
void mend_sources(struct setup *setup, struct strlist *paths);

/* Changes the drafts. goal is what the edits make of the launch; if NULL, they are applied here. */
int mend(struct setup *setup, const struct strlist *edits, const struct launch_config *goal,
         struct error *err);

/* Adds the drafts that differ from their files. */
int mend_save(const struct setup *setup, struct file_patch *patch, struct error *err);

/* Would an upgrade or a reboot replace this file? */
bool path_is_vendors(const char *path);

/* For what proposes changes. */

struct mender {
	struct setup *setup;
	const struct dialect *dialect;
	struct outcome now, goal;
	struct strlist ignored; /* variables that only the files themselves use */
	struct strlist others;  /* the other commands that may be run */
	struct buf rest;
	bool is_as_typed, is_removing;
	const struct part *adding;
	int tries;
};

/* Lasts until a change is kept. */
const char *mend_text(const struct mender *m, const char *path);

/* Each says whether the change was kept. The first frees the text, and takes NULL. */
bool mend_try(struct mender *m, const char *path, char *text);
bool mend_try_range(struct mender *m, const char *path, const char *start, const char *end,
                    const char *with);

/* The same, with the text as it must be written within each kind of quotes. */
bool mend_try_quoted(struct mender *m, const char *path, const char *start, const char *end,
                     const char *with);

/* In moves.c. */
bool move_variable(struct mender *m, const char *path, const char *name, const char *value);
bool move_value(struct mender *m, const char *path, const struct part *old, const struct part *new);
bool move_option(struct mender *m, const char *path, const struct part *old,
                 const struct part *new);
bool move_key(struct mender *m, const char *path, const struct part *part);
bool move_out(struct mender *m, const char *path, const struct part *part);

/* Adds a part to the shell text between start and end. */
bool move_in(struct mender *m, const char *path, const char *start, const char *end,
             const struct part *part);

#endif
