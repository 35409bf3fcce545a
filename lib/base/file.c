#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

int file_write_fd(int fd, const char *bytes, size_t len)
{
	while (len) {
		ssize_t done = write(fd, bytes, len);

		if (done < 0 && errno == EINTR)
			continue;
		if (done < 0)
			return -1;
		bytes += done;
		len -= (size_t)done;
	}
	return 0;
}

/* Closes fd, which may be a failed open()'s. This and the next three return an errno. */
static int fill(int fd, const struct buf *bytes)
{
	int cause = fd < 0 || file_write_fd(fd, bytes->data, bytes->len) < 0 ? errno : 0;

	return fd >= 0 && close(fd) < 0 && !cause ? errno : cause;
}

/* Opening /dev/stdout anew would cut off what a redirection has already put in its file. */
static int overwrite(const char *path, const struct buf *bytes)
{
	struct stat target, stream;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && stat(path, &target) == 0; fd++) {
		if (fstat(fd, &stream) == 0 && stream.st_dev == target.st_dev &&
		    stream.st_ino == target.st_ino) {
			fflush(NULL);
			return fill(dup(fd), bytes);
		}
	}
	return fill(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), bytes);
}

static int take_permissions(int fd, const struct stat *old)
{
	if (fchown(fd, old->st_uid, old->st_gid) < 0 || fchmod(fd, old->st_mode & 0777) < 0)
		return EPERM;
	return 0;
}

/* Writes a new file beside the path, and renames it. old is NULL if nothing is there. */
static int replace(const char *path, const struct stat *old, const struct buf *bytes)
{
	char *folder = path_dir(path), *draft = NULL;
	int fd, attempt = 0;

	do {
		xtake(&draft, xasprintf("%s/" FILE_DRAFT_PREFIX "%ld-%d", folder, (long)getpid(),
		                        attempt++));
		fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
	} while (fd < 0 && errno == EEXIST);

	int cause = fd >= 0 && old ? take_permissions(fd, old) : 0;

	if (cause)
		close(fd);
	else
		cause = fill(fd, bytes);
	if (!cause && rename(draft, path) < 0)
		cause = errno;
	if (cause && fd >= 0)
		unlink(draft);
	free(draft);
	free(folder);
	return cause;
}

static int report_write(const char *path, int cause, struct error *err)
{
	return cause ? error_setup(err, "cannot write '%s': %s", path, strerror(cause)) : 0;
}

int file_write(const char *path, const struct buf *bytes, struct error *err)
{
	struct stat old;

	if (lstat(path, &old) < 0)
		return report_write(path, replace(path, NULL, bytes), err);

	/* Renaming would replace a device, a pipe or a link, and would break a hard link. */
	int cause = S_ISREG(old.st_mode) && old.st_nlink == 1 ? replace(path, &old, bytes) : EPERM;

	/* Renaming fails for another user's file, a mounted one, or one in a read-only folder. */
	if (cause == EPERM || cause == EACCES || cause == EBUSY)
		cause = overwrite(path, bytes);
	return report_write(path, cause, err);
}

int file_create_private(const char *path, const struct buf *bytes, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), cause = fill(fd, bytes);

	if (cause && fd >= 0)
		unlink(path);
	return report_write(path, cause, err);
}

bool file_is_plain(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 && S_ISREG(st.st_mode);
}

/* macOS has a birth time too, but unpacking an archive sets it. */
int64_t file_own_birth(const char *path)
{
#ifdef STATX_BTIME
	struct statx st;

	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_UID, &st) == 0 &&
	    st.stx_mask & STATX_BTIME && st.stx_uid == geteuid())
		return st.stx_btime.tv_sec;
#else
	(void)path;
#endif
	return 0;
}

bool file_exists(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && !S_ISDIR(st.st_mode);
}

bool dir_exists(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

int dir_create(const char *path, struct error *err)
{
	int rc = mkdir(path, 0777);

	if (rc < 0 && errno == ENOENT && strchr(path, '/')) {
		char *parent = path_dir(path);

		rc = dir_create(parent, err);
		free(parent);
		if (rc < 0)
			return -1;
		rc = mkdir(path, 0777);
	}

	int cause = errno;

	if (rc == 0 || dir_exists(path))
		return 0;
	return error_setup(err, "cannot create the folder '%s': %s", path, strerror(cause));
}

void dir_list(const char *path, struct strlist *names)
{
	DIR *dir = opendir(path);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (!text_is_one_of(entry->d_name, ". .."))
			strlist_add(names, entry->d_name);
	closedir(dir);
	strlist_sort(names);
}

char *path_absolute(const char *path)
{
	char *cwd = path[0] == '/' ? NULL : getcwd(NULL, 0);

	while (text_starts(path, "./"))
		path += 2;

	char *absolute = cwd ? xasprintf("%s/%s", cwd, path) : xstrdup(path);

	free(cwd);
	return absolute;
}

char *path_temporary(const char *name)
{
	const char *given = getenv("TMPDIR");
	char *folder = path_absolute(given && *given ? given : "/tmp");

	xtake(&folder, path_join(folder, name));
	return folder;
}

char *dir_make_temporary(const char *parent, struct error *err)
{
	const char *name = "qwendiag-XXXXXX";
	char *path = parent ? path_join(parent, name) : path_temporary(name);

	if (!mkdtemp(path)) {
		error_input(err, "cannot create '%s': %s%s", path, strerror(errno),
		            parent ? "" : "; set TMPDIR");
		xtake(&path, NULL);
	}
	return path;
}

char *path_dir(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, slash == path ? 1 : (size_t)(slash - path)) : xstrdup(".");
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_shown(const char *path)
{
	return text_equal(path, "-") ? "stdin" : path;
}

char *path_join(const char *folder, const char *name)
{
	return xasprintf("%s%s%s", folder, text_ends(folder, "/") ? "" : "/", name);
}

void path_remove(const char *path)
{
	struct strlist names = { 0 };

	if (unlink(path) == 0)
		return;
	dir_list(path, &names);
	for (size_t i = 0; i < names.count; i++) {
		char *child = path_join(path, names.items[i]);

		path_remove(child);
		free(child);
	}
	strlist_release(&names);
	rmdir(path);
}
