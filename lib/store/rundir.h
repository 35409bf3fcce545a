/*
 * A run directory, as qwendiag-run-directory(5) describes it. Whatever ends
 * the program, it holds every trial that was appended. Secrets never reach it.
 */
#ifndef STORE_RUNDIR_H
#define STORE_RUNDIR_H

#include <stdio.h>

#include "store/manifest.h"
#include "store/trial.h"

#define FOREIGN_RUN "this run was made elsewhere, copied or edited"

/* Starts as { 0 }. */
struct rundir {
	char *path;               /* absolute */
	struct manifest manifest; /* run.json */
	cJSON *other_keys; /* of run.json, which a later release or a user added; they are kept */
	FILE *log;         /* trials.jsonl, locked; NULL if only reading */
	/*
	 * This user did not make it here, or it has been edited. Its URL, headers, commands and
	 * paths are then a stranger's choice. Resuming it does not change that.
	 */
	bool is_foreign;
	/* It was killed while its first server loaded. Opening it fails, but gives its manifest. */
	bool killed_while_loading;
};

/*
 * Makes a new one: at path, which must be absent or empty, or else under qwendiag-runs/. The
 * manifest keeps what has been put into it so far.
 */
int rundir_create(struct rundir *dir, const char *path, const char *command, struct error *err);
int rundir_open(struct rundir *dir, const char *path, struct error *err);

/* Allows appending to an opened one, and drops a last line that was only half written. */
int rundir_lock(struct rundir *dir, struct error *err);

/* Removes a new one again, if no trial was ever appended. A server's logs stay. */
bool rundir_remove_if_unused(struct rundir *dir);
void rundir_release(struct rundir *dir);

struct server_access rundir_access(const struct rundir *dir);

int rundir_save_manifest(const struct rundir *dir, struct error *err);
int rundir_append(const struct rundir *dir, const struct trial *trial, struct error *err);

/*
 * Calls visit for each stored trial, in the order in which they ended. A saved folder that would
 * lead out of the directory is left out.
 */
int rundir_each_trial(const struct rundir *dir, void (*visit)(void *arg, const struct trial *trial),
                      void *arg, struct error *err);

/* Files within a run directory. Storing makes the folders, redacts, and releases the bytes. */
int store_bytes(const char *folder, const char *name, struct buf *bytes, struct error *err);
int store_json(const char *folder, const char *name, const cJSON *json, struct error *err);

/* Reading follows no link, since that could name any file of whoever opens the run. */
int stored_text(const char *folder, const char *name, struct buf *text, struct error *err);
cJSON *stored_json(const char *folder, const char *name, struct error *err);

#endif
