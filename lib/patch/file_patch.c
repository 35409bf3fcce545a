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

	int cause = ferror(file) ? errno : 0;

	fclose(file);
	if (cause)
		return error_setup(err, "cannot read '%s': %s", path, strerror(cause));
	if (bytes->len > LARGEST_FILE || strlen(buf_str(bytes)) != bytes->len)
		return error_setup(err, "'%s' is not a small file of UTF-8 text", path);
	return 0;
}

/* A new line ends as the file's first does, but a new last one only if the old one did. */
static void merge(struct patched_file *file, const char *text)
{
	const char *before = buf_str(&file->before);
	size_t mark = text_starts(before, UTF8_BOM) ? strlen(UTF8_BOM) : 0, i = 0, j = 0;
	struct strlist whole = diff_lines(before + mark, true),
		       old = diff_lines(before + mark, false), new = diff_lines(text, false);
	const char *usual = whole.count && text_ends(whole.items[0], "\r\n") ? "\r\n" : "\n";
	bool lacks_last_end = whole.count && !text_ends(before, "\n");
	char *steps = diff_steps(&old, &new);

	buf_add(&file->after, before, mark);
	for (const char *step = steps; *step; i += *step++ != '+') {
		if (*step == '-')
			continue;

		const char *own = *step == ' ' ? whole.items[i] + strlen(old.items[i]) : "";

		buf_adds(&file->after, new.items[j++]);
		if (text_ends(own, "\n"))
			buf_adds(&file->after, own);
		else if (j < new.count || !lacks_last_end)
			buf_adds(&file->after, usual);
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

	if (!real && lstat(path, &(struct stat){ 0 }) == 0)
		rc = error_setup(err, "'%s' is a link that leads nowhere", path);
	if (strchr(buf_str(&file.before), '\r') && !strchr(buf_str(&file.before), '\n'))
		rc = error_setup(err, "the lines of '%s' end in a bare CR; save it with LF", path);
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
	bool does = dir_exists(folder);

	for (size_t i = 0; i < patch->count; i++)
		does &= path_within(folder, patch->files[i].path) != NULL;
	return does;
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

/* The text with each ${NAME:-default} as an assignment, and no ${NAME:?message} like one. */
static struct buf as_settings(const char *text)
{
	struct buf settings = { 0 };

	buf_adds(&settings, text);
	buf_replace(&settings, ":-", "=");
	buf_replace(&settings, ":?", "=$");
	buf_replace(&settings, ":+", "=$");
	return settings;
}

/* The sign before a line could hide the start of a secret, and a hunk could lack its name. */
static void note_secrets(const struct buf *text)
{
	struct buf settings = as_settings(buf_str(text));

	secret_add_found(buf_str(&settings));
	buf_release(&settings);
}

static bool is_free_of_secrets(const char *text)
{
	struct buf plain = as_settings(text), hidden = { 0 };

	buf_adds(&hidden, text);
	secret_redact(&hidden);

	bool is_free = text_equal(text, buf_str(&hidden));

	buf_release(&hidden);
	buf_adds(&hidden, buf_str(&plain));
	secret_redact_settings(&hidden);
	is_free &= text_equal(buf_str(&plain), buf_str(&hidden));
	buf_release(&plain);
	buf_release(&hidden);
	return is_free;
}

/* Says whether the lines that it shows are free of secrets. */
static bool add_diff(struct buf *out, const struct patched_file *file, const char *name)
{
	struct strlist old = diff_lines(buf_str(&file->before), true),
		       new = diff_lines(buf_str(&file->after), true);
	struct buf hunks = { 0 };
	bool is_clean = false;
	/* `patch` takes a name to end at a space, unless a tab follows it. */
	const char *tab = strchr(name, ' ') ? "\t" : "";

	note_secrets(&file->before);
	note_secrets(&file->after);
	for (size_t context = CONTEXT_LINES + 1; !is_clean && context-- > 0;) {
		buf_truncate(&hunks, 0);
		diff_add_hunks(&hunks, &old, &new, context);
		is_clean = is_free_of_secrets(buf_str(&hunks));
	}
	if (!is_clean)
		secret_redact_settings(&hunks);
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

/* A file that is not there is empty. */
static bool holds(const char *path, const struct buf *bytes)
{
	struct buf now = { 0 };
	bool does = (!file_exists(path) || read_bytes(path, &now, &(struct error){ 0 }) == 0) &&
	            text_equal(buf_str(&now), buf_str(bytes));

	buf_release(&now);
	return does;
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

static int put_back(struct patched_file *file, struct error *err)
{
	if (file->is_new && unlink(file->path) < 0 && file_exists(file->path))
		return error_setup(err, "cannot remove '%s'", file->path);
	if (!file->backup)
		return 0;
	if (!holds(file->path, &file->before) && file_write(file->path, &file->before, err) < 0)
		return error_append(err, "; its old text is in '%s'", file->backup);
	unlink(file->backup);
	xreplace(&file->backup, NULL);
	return 0;
}

int file_patch_apply(struct file_patch *patch, struct error *err)
{
	for (const struct patched_file *f = patch->files; f < patch->files + patch->count; f++)
		if (file_exists(f->path) == f->is_new || !holds(f->path, &f->before))
			return error_input(err, "'%s' has changed since it was read", f->path);
	for (size_t i = 0; i < patch->count; i++) {
		if (write_file(&patch->files[i], err) == 0)
			continue;
		for (size_t k = 0; k <= i; k++) {
			struct error also = { 0 };

			if (put_back(&patch->files[k], &also) < 0)
				error_append(err, "; %s", also.message);
		}
		return -1;
	}
	return 0;
}

int file_patch_recall(struct file_patch *patch, const char *path, const char *backup,
                      struct error *err)
{
	struct patched_file *file = PUSH(patch->files, patch->count);

	*file = (struct patched_file){ xstrdup(path), .is_new = !backup,
		                       .backup = xstrdup(backup) };
	return backup && read_bytes(backup, &file->before, err) < 0
	               ? -1
	               : read_bytes(path, &file->after, err);
}

int file_patch_undo(struct file_patch *patch, struct error *err)
{
	int rc = 0;

	for (struct patched_file *f = patch->files; f < patch->files + patch->count; f++) {
		/* A restart takes minutes, in which the user may have edited it. */
		if (holds(f->path, &f->after) || holds(f->path, &f->before))
			rc |= put_back(f, err);
		else if (f->is_new || f->backup)
			rc = error_input(err,
			                 "'%s' was edited meanwhile, so it stays as it is%s%s%s",
			                 f->path, f->backup ? "; its old text is in '" : "",
			                 text_or(f->backup, ""), f->backup ? "'" : "");
	}
	return rc;
}

char *file_patch_undo_command(const struct file_patch *patch)
{
	struct buf line = { 0 };

	for (const struct patched_file *f = patch->files; f < patch->files + patch->count; f++) {
		if (!f->is_new && !f->backup)
			continue;
		buf_separate(&line, " && ");
		buf_adds(&line, f->is_new ? "rm" : "cp");
		if (!f->is_new)
			quote_argument(&line, f->backup);
		quote_argument(&line, f->path);
	}
	return buf_detach(&line);
}
