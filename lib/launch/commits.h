/*
 * The commits of `bisect --git`, and their builds. Nothing here changes the user's checkout or its
 * .git: each worktree is a clone that borrows its objects.
 */
#ifndef LAUNCH_COMMITS_H
#define LAUNCH_COMMITS_H

#include "base/buf.h"
#include "base/error.h"
#include "base/loop.h"

/*
 * Adds the full ids and the subjects of the commits from one revision to the other, both included,
 * oldest first and by first parents. Either may be the older. *is_good_older says which.
 */
int commits_list(struct loop *loop, const char *repository, const char *good, const char *bad,
                 size_t most, struct strlist *ids, struct strlist *subjects, bool *is_good_older,
                 struct error *err);

struct build_spec {
	const char *repository;
	const char *folder;  /* of all builds; this one's worktree is named after its commit */
	const char *commit;  /* a full id */
	const char *command; /* is run in the worktree; {version} and {build} are filled in */
	const char *log_path;
	double deadline; /* by clock_seconds(), or 0 */
};

enum build_result {
	BUILD_READY,
	BUILD_FAILED,   /* this commit will not build; err has the end of the log */
	BUILD_CUT_OFF,  /* by a stop signal, or at the deadline */
	BUILD_HOPELESS, /* none will: git fails, or the disk is full */
};

bool commit_is_built(const char *folder, const char *commit);

/* Turns the loop. A build that was cut off, even by a kill, starts anew. One at a time. */
enum build_result commit_build(struct loop *loop, const struct build_spec *spec, struct error *err);

#endif
