#include "patch/draft.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "input/text_file.h"

enum { LARGEST_FILE = 4 << 20 };

/* By its spelling alone, as Compose does. So no path leads out of a mirror. */
static char *clean_path(const char *folder, const char *name)
{
	char *joined = *name == '/' ? xstrdup(name) : path_join(folder, name);
	struct buf path = { 0 };

	if (*joined != '/')
		xtake(&joined, path_absolute(joined));
	for (const char *p = joined; *(p += strspn(p, "/")); p += strcspn(p, "/")) {
		char *part = xstrndup(p, strcspn(p, "/"));

		if (!text_is_one_of(part, ". ..") || strchr(part, ' '))
			buf_addf(&path, "/%s", part);
		else if (part[1] && path.len)
			buf_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
		free(part);
	}
	free(joined);
	return buf_detach(&path);
}

struct draft_file *draft_open(struct draft *draft, const char *folder, const char *name)
{
	char *path = clean_path(folder, name);
	struct draft_file **slot = &draft->files;

	while (*slot && !text_equal((*slot)->path, path))
		slot = &(*slot)->next;
	if (!*slot) {
		char *real = realpath(path, NULL);
		struct buf text = { 0 };

		/* A pipe would give its text only once. */
		if (real && file_is_plain(real))
			file_read_within(real, LARGEST_FILE, &text, &(struct error){ 0 });
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->path = xstrdup(path);
		(*slot)->original = buf_detach(&text);
		(*slot)->kept = xstrdup((*slot)->original);
		yaml_text_set(&(*slot)->now, (*slot)->original);
		free(real);
	}
	free(path);
	return *slot;
}

void draft_settle(struct draft *draft, bool keeps)
{
	for (struct draft_file *f = draft->files; f; f = f->next) {
		if (keeps)
			xreplace(&f->kept, buf_str(&f->now.text));
		else if (!text_equal(f->kept, buf_str(&f->now.text)))
			yaml_text_set(&f->now, f->kept);
	}
}

char *draft_pending(const struct draft *draft)
{
	struct buf all = { 0 };

	for (const struct draft_file *f = draft->files; f; f = f->next)
		if (!text_equal(f->kept, buf_str(&f->now.text)))
			buf_addf(&all, "%s\n%s\n", f->path, buf_str(&f->now.text));
	return buf_detach(&all);
}

static int copy_in(const char *root, const struct draft_file *file, struct strlist *folders,
                   struct error *err)
{
	char *copy = xasprintf("%s%s", root, file->path), *folder = path_dir(copy);
	int rc = dir_create(folder, err) < 0 ? -1 : file_create_private(copy, &file->now.text, err);

	for (const char *slash = file->path; slash; slash = strchr(slash + 1, '/')) {
		xtake(&folder, xstrndup(file->path, (size_t)(slash - file->path) + 1));
		if (!strlist_has(folders, folder))
			strlist_add(folders, folder);
	}
	free(folder);
	free(copy);
	return rc;
}

static int link_the_rest(const char *root, const char *folder, struct error *err)
{
	struct strlist names = { 0 };
	int rc = 0;

	dir_list(folder, &names);
	for (size_t i = 0; i < names.count && rc == 0; i++) {
		char *link = xasprintf("%s%s%s", root, folder, names.items[i]);

		if (symlink(link + strlen(root), link) < 0 && errno != EEXIST)
			rc = error_setup(err, "cannot make '%s': %s", link, strerror(errno));
		free(link);
	}
	strlist_release(&names);
	return rc;
}

static void remove_mirror(struct draft *draft)
{
	if (draft->root)
		path_remove(draft->root);
	xreplace(&draft->root, NULL);
}

int draft_mirror(struct draft *draft, struct error *err)
{
	struct strlist folders = { 0 };

	remove_mirror(draft);
	draft->root = dir_make_temporary(NULL, err);

	int rc = draft->root ? 0 : -1;

	/* All copies come before any link, so that nothing is written through one. */
	for (const struct draft_file *f = draft->files; f && rc == 0; f = f->next)
		if (*f->original || f->now.text.len)
			rc = copy_in(draft->root, f, &folders, err);
	for (size_t i = 0; i < folders.count && rc == 0; i++)
		rc = link_the_rest(draft->root, folders.items[i], err);
	strlist_release(&folders);
	return rc;
}

void draft_release(struct draft *draft)
{
	remove_mirror(draft);
	for (struct draft_file *f = draft->files, *next; f; f = next) {
		next = f->next;
		yaml_text_release(&f->now);
		free(f->path);
		free(f->original);
		free(f->kept);
		free(f);
	}
	draft->files = NULL;
}
