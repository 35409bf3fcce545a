/* The bytes of a patch: keeping a file's own form, showing the change, and writing it. */
#include "patch/file_patch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diff.h"
#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"

#define BACKUP_SUFFIX ".before-qwendiag"

enum { CONTEXT_LINES = 3, LARGEST_FILE = 4 << 20 };

static int read_bytes(const char *path, struct buf *bytes, struct error *err)
{
	FILE *file = fopen(path, "rb");
	char piece[BUFSIZ];

	if (!file)
		return error_setup(err, "cannot read '%s': %s", path, strerror(errno));
	for (size_t len;
	     bytes->len <= LARGEST_FILE && (len = fread(piece, 1, sizeof(piece), file));)
		buf_add(bytes, piece, len);
	fclose(file);
	if (bytes->len > LARGEST_FILE || strlen(buf_str(bytes)) != bytes->len)
		return error_setup(err, "'%s' is not a small file of UTF-8 text", path);
	return 0;
}

static struct strlist lines_of(const char *text, bool with_ends)
{
	struct strlist lines = { 0 };

	while (*text) {
		size_t len = strcspn(text, "\n"), whole = len + (text[len] != '\0');

		len -= len && text[len - 1] == '\r';
		strlist_take(&lines, xstrndup(text, with_ends ? whole : len));
		text += whole;
	}
	return lines;
}

/* A new line ends as the file's first does, and the last has an end only if it had one. */
static void merge(struct patched_file *file, const char *text)
{
	const char *before = buf_str(&file->before);
	size_t mark = text_starts(before, UTF8_BOM) ? strlen(UTF8_BOM) : 0, i = 0, j = 0;
	struct strlist whole = lines_of(before + mark, true), old = lines_of(before + mark, false),
		       new = lines_of(text, false);
	const char *usual = whole.count && text_ends(whole.items[0], "\r\n") ? "\r\n" : "\n";
	bool lacks_last_end = whole.count && !text_ends(before, "\n");
	char *steps = diff_steps(&old, &new);

	buf_add(&file->after, before, mark);
	for (const char *step = steps; *step; i += *step++ != '+') {
		if (*step == '-')
			continue;

		const char *own = *step == ' ' ? whole.items[i] + strlen(old.items[i]) : "";

		buf_adds(&file->after, new.items[j++]);
		if (j < new.count || !lacks_last_end)
			buf_adds(&file->after, text_ends(own, "\n") ? own : usual);
	}
	free(steps);
	strlist_release(&whole);
	strlist_release(&old);
	strlist_release(&new);
}

static void release_file(struct patched_file *file)
{
	free(file->path);
	free(file->backup);
	buf_release(&file->before);
	buf_release(&file->after);
}

int file_patch_add(struct file_patch *patch, const char *path, const char *text, struct error *err)
{
	/* `patch` will not write through a link. */
	char *real = realpath(path, NULL);
	struct patched_file file = { real ? real : path_absolute(path), .is_new = !real };
	int rc = file.is_new ? 0 : read_bytes(file.path, &file.before, err);

	merge(&file, text);
	if (rc == 0 && !text_equal(buf_str(&file.before), buf_str(&file.after)))
		*PUSH(patch->files, patch->count) = file;
	else
		release_file(&file);
	return rc;
}

void file_patch_release(struct file_patch *patch)
{
	for (size_t i = 0; i < patch->count; i++)
		release_file(&patch->files[i]);
	free(patch->files);
	*patch = (struct file_patch){ 0 };
}

static const char *path_within(const char *folder, const char *path)
{
	size_t len = strlen(folder) - text_ends(folder, "/");

	return !strncmp(path, folder, len) && path[len] == '/' ? path + len + 1 : NULL;
}

static bool holds_all(const char *folder, const struct file_patch *patch)
{
	bool holds = dir_exists(folder);

	for (size_t i = 0; i < patch->count; i++)
		holds &= path_within(folder, patch->files[i].path) != NULL;
	return holds;
}

char *file_patch_folder(const struct file_patch *patch)
{
	char *folder = getcwd(NULL, 0);

	if (!folder || (patch->count && (text_equal(folder, "/") || !holds_all(folder, patch))))
		xtake(&folder, patch->count ? path_dir(patch->files->path) : xstrdup("/"));
	while (!holds_all(folder, patch) && strlen(folder) > 1)
		xtake(&folder, path_dir(folder));
	return folder;
}

/* Says whether the lines that it shows are free of secrets. */
static bool add_diff(struct buf *out, const struct patched_file *file, const char *name)
{
	struct strlist old = lines_of(buf_str(&file->before), true),
		       new = lines_of(buf_str(&file->after), true);
	struct buf hunks = { 0 };
	bool is_clean = false;
	/* `patch` takes a name to end at a space, unless a tab follows it. */
	const char *tab = strchr(name, ' ') ? "\t" : "";

	for (size_t context = CONTEXT_LINES + 1; !is_clean && context-- > 0;) {
		buf_truncate(&hunks, 0);
		diff_add_hunks(&hunks, &old, &new, context);

		char *plain = xstrdup(buf_str(&hunks));

		secret_redact_settings(&hunks);
		is_clean = text_equal(plain, buf_str(&hunks));
		free(plain);
	}
	buf_addf(out, "--- %s%s%s\n+++ b/%s%s\n%s", file->is_new ? "/dev/null" : "a/",
	         file->is_new ? "" : name, tab, name, tab, buf_str(&hunks));
	buf_release(&hunks);
	strlist_release(&old);
	strlist_release(&new);
	return is_clean;
}

char *file_patch_diff(const struct file_patch *patch, bool *applies)
{
	char *folder = file_patch_folder(patch);
	struct buf out = { 0 };

	*applies = true;
	for (const struct patched_file *f = patch->files; f < patch->files + patch->count; f++)
		*applies &= add_diff(&out, f, path_within(folder, f->path));
	free(folder);
	return buf_detach(&out);
}

static int check_unchanged(const struct patched_file *file, struct error *err)
{
	struct buf now = { 0 };
	int rc = file_exists(file->path) ? read_bytes(file->path, &now, err) : 0;

	if (rc == 0 && !text_equal(buf_str(&now), buf_str(&file->before)))
		rc = error_input(err, "'%s' has changed since it was read", file->path);
	buf_release(&now);
	return rc;
}

static int back_up(struct patched_file *file, struct error *err)
{
	char *backup = xasprintf("%s" BACKUP_SUFFIX, file->path);
	struct stat st;

	for (int number = 2; lstat(backup, &st) == 0; number++)
		xtake(&backup, xasprintf("%s" BACKUP_SUFFIX "-%d", file->path, number));
	if (file_create_private(backup, &file->before, err) < 0) {
		free(backup);
		return -1;
	}
	if (stat(file->path, &st) == 0)
		chmod(backup, st.st_mode & 0777);
	file->backup = backup;
	return 0;
}

static int write_file(struct patched_file *file, struct error *err)
{
	char *folder = path_dir(file->path);
	int rc = file->is_new ? dir_create(folder, err) : back_up(file, err);

	free(folder);
	return rc < 0 ? -1 : file_write(file->path, &file->after, err);
}

int file_patch_apply(struct file_patch *patch, struct error *err)
{
	for (size_t i = 0; i < patch->count; i++)
		if (check_unchanged(&patch->files[i], err) < 0)
			return -1;
	for (size_t i = 0; i < patch->count; i++) {
		if (write_file(&patch->files[i], err) == 0)
			continue;
		file_patch_undo(&(struct file_patch){ patch->files, i + 1 }, &(struct error){ 0 });
		return -1;
	}
	return 0;
}

int file_patch_undo(struct file_patch *patch, struct error *err)
{
	int rc = 0;

	for (struct patched_file *f = patch->files; f < patch->files + patch->count; f++) {
		if (f->is_new) {
			unlink(f->path);
		} else if (f->backup && check_unchanged(f, err) < 0 &&
		           file_write(f->path, &f->before, err) < 0) {
			rc = error_append(err, "; its old text is in '%s'", f->backup);
		} else if (f->backup) {
			unlink(f->backup);
			xreplace(&f->backup, NULL);
		}
	}
	return rc;
}

char *file_patch_undo_command(const struct file_patch *patch)
{
	struct buf line = { 0 };

	for (const struct patched_file *f = patch->files; f < patch->files + patch->count; f++) {
		buf_separate(&line, " && ");
		buf_adds(&line, f->is_new ? "rm" : "cp");
		if (!f->is_new)
			quote_argument(&line, f->backup);
		quote_argument(&line, f->path);
	}
	return buf_detach(&line);
}
