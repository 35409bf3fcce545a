#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"

static int read_fd(int fd, size_t most, struct buf *out)
{
	char block[1 << 16];
	struct stat st;
	bool too_big = fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && (uintmax_t)st.st_size > most;

	while (!too_big) {
		ssize_t got = read(fd, block, sizeof(block));

		if (got == 0)
			return 0;
		if (got < 0 && errno != EINTR)
			return -1;
		if (got > 0)
			buf_add(out, block, (size_t)got);
		too_big = out->len > most;
	}
	errno = EFBIG;
	return -1;
}

int file_read_within(const char *path, size_t most, struct buf *out, struct error *err)
{
	bool standard_input = text_equal(path, "-");
	int fd = standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	int cause = fd < 0 || read_fd(fd, most, out) < 0 ? errno : 0;

	if (fd >= 0 && !standard_input)
		close(fd);
	if (!cause)
		encoding_normalise(out);
	/* Chinese grows by half from UTF-16 to UTF-8. */
	if (!cause && out->len <= most) {
		/* The room to grow would be half as much again. */
		out->cap = out->len + 1;
		out->data = xrealloc(out->data, out->cap);
		out->data[out->len] = '\0';
		return 0;
	}
	buf_release(out);
	if (!cause || cause == EFBIG)
		return error_input(err, "%s: this is over %zu MiB; give a smaller part of it",
		                   path_shown(path), most >> 20);
	if (cause == EISDIR)
		return error_input(err, "'%s' is a folder; name a file in it", path);
	return error_input(err, "cannot read '%s': %s", path, strerror(cause));
}

int file_read_text(const char *path, struct buf *out, struct error *err)
{
	return file_read_within(path, FILE_MAX_BYTES, out, err);
}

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

int file_write(const char *path, const struct buf *bytes, struct error *err)
{
	struct stat st;
	/* Renaming over a device, a pipe or a link would replace it. */
	bool in_place = lstat(path, &st) == 0 && !S_ISREG(st.st_mode);
	char *draft = xasprintf("%s%s", path, in_place ? "" : ".part");
	int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	int cause = fd < 0 || file_write_fd(fd, bytes->data, bytes->len) < 0 ? errno : 0;

	if (fd >= 0 && close(fd) < 0 && !cause)
		cause = errno;
	if (!cause && !in_place && rename(draft, path) < 0)
		cause = errno;
	if (cause && !in_place)
		unlink(draft);
	free(draft);
	return cause ? error_setup(err, "cannot write '%s': %s", path, strerror(cause)) : 0;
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
