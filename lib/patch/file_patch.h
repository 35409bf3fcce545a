/* A change of the server's launch, as the smallest change to the user's own files. */
#ifndef PATCH_FILE_PATCH_H
#define PATCH_FILE_PATCH_H

#include "launch/launcher.h"
#include "store/manifest.h"

/* Starts as { 0 }. */
struct file_patch {
	struct patched_file {
		char *path;               /* absolute */
		struct buf before, after; /* as on disk */
		bool is_new;
		char *backup; /* once it has been written */
	} *files;
	size_t count;
};

/* Adds the absolute paths of the files that a patch might change. */
void file_patch_sources(struct launcher *l, const struct launch_spec *spec, struct strlist *paths);

/* Writes nothing. The error says why there is no such patch. To be released even then. */
int file_patch_make(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                    const struct strlist *edits, struct error *err);
void file_patch_release(struct file_patch *patch);

/* For file_patch_make(): the new text, with LF line ends. Unchanged lines keep their bytes. */
int file_patch_add(struct file_patch *patch, const char *path, const char *text, struct error *err);

/* The folder in which `patch -p1` takes the diff. To be freed. */
char *file_patch_folder(const struct file_patch *patch);

/*
 * A unified diff, to be freed. Its context stops short of any secret. One in a changed line is
 * redacted, and then *applies is false.
 */
char *file_patch_diff(const struct file_patch *patch, bool *applies);

/* Writes all of the files or none, each after a backup beside it. Fails if one has changed. */
int file_patch_apply(struct file_patch *patch, struct error *err);

/* For an undo by a later process: a file as it is now, and its backup or else NULL. */
int file_patch_recall(struct file_patch *patch, const char *path, const char *backup,
                      struct error *err);

/* Takes that back, with the backups. A file that was edited since stays, and it fails. */
int file_patch_undo(struct file_patch *patch, struct error *err);
char *file_patch_undo_command(const struct file_patch *patch); /* to be freed */

#endif
