/* Writing files, and working with folders and paths. input/text_file.h reads files. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

/* What a kill during file_write() may leave behind starts with this. */
#define FILE_DRAFT_PREFIX ".qwendiag-draft-"

/*
 * Replaces a file all at once, so that a reader sees the old bytes or the new, and keeps its owner
 * and permissions. What cannot be replaced, such as a link or a device, is written through.
 */
int file_write(const char *path, const struct buf *bytes, struct error *err);

/* Makes a file that only its owner can read. Fails if anything is there. */
int file_create_private(const char *path, const struct buf *bytes, struct error *err);

/* Writes everything or fails with errno set. */
int file_write_fd(int fd, const char *bytes, size_t len);

bool file_exists(const char *path);
bool file_is_plain(const char *path); /* no link, pipe or device */

/* When this user made it, in Unix time, by a record that nothing can set; 0 if there is none. */
int64_t file_own_birth(const char *path);

bool dir_exists(const char *path);
int dir_create(const char *path, struct error *err); /* and its parents */

/* Adds the sorted names in a folder, less "." and "..". */
void dir_list(const char *path, struct strlist *names);

char *path_absolute(const char *path);
/* The absolute path of `name` in TMPDIR. */
char *path_temporary(const char *name);
/* A new private folder, in `parent` or with NULL in TMPDIR. Returns its absolute path. */
char *dir_make_temporary(const char *parent, struct error *err);
char *path_dir(const char *path);
const char *path_base(const char *path);
const char *path_shown(const char *path); /* in a message, where "-" is "stdin" */
char *path_join(const char *folder, const char *name);

/* Removes a file, or a folder with all that it holds. Follows no link. */
void path_remove(const char *path);

#endif
