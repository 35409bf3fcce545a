/* A server that a script starts: one that was named, or the one from which its process came. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quote.h"
#include "config/command.h"
#include "config/drafts.h"
#include "config/reading.h"
#include "input/script.h"
#include "launch/process_launcher.h"
#include "patch/kinds.h"
#include "patch/lines.h"
#include "patch/mend.h"

enum { MOST_FILES = 2000 }; /* of a folder that is searched */

struct scripts {
	struct setup setup;
	struct launch_config launch; /* its command is read anew if it has a script */
};

static int read_scripts(const struct setup *setup, struct launch_config *launch, struct buf *rest,
                        struct error *err)
{
	launch_config_copy(launch, &((const struct scripts *)setup)->launch);
	strlist_release(&launch->seen);
	launch->seen_in = NULL;
	launch->drafts = setup->drafts;
	if (!launch->script)
		return 0;

	char *text = drafts_read(setup->drafts, launch->script, COMMAND_MAX_BYTES);
	char *command = text ? command_repair(text, err) : NULL;
	int rc = command ? 0
	         : text  ? -1
	                 : error_setup(err, "cannot read '%s' again", launch->script);

	if (command)
		xtake(&launch->command, command);
	/* The repair would hide a word that is put between a backslash and its line's end. */
	for (const char *p = text_or(text, ""); rest && (p = strstr(p, "\\ ")); p++)
		buf_adds(rest, *skip_blanks(p + 1) == '-' ? "-" : "");
	free(text);
	return rc;
}

static void release(struct scripts *s)
{
	cJSON_Delete(s->setup.drafts);
	launch_config_release(&s->launch);
	*s = (struct scripts){ 0 };
}

static struct scripts scripts_of(const struct launch_config *launch)
{
	struct scripts s = { { read_scripts, .drafts = json_new_object() } };

	launch_config_copy(&s.launch, launch);
	return s;
}

/* A value that could not be read may be any. */
static bool may_be(const struct strlist *read, const struct strlist *seen)
{
	bool may = read->count == seen->count;

	for (size_t i = 0; may && i < read->count; i++)
		may = text_equal(read->items[i], seen->items[i]) ||
		      value_is_unknown(read->items[i]);
	return may;
}

/* Do the files start the server with just the arguments that it has under this launch? */
static bool fits(const struct scripts *s, const struct launch_config *known)
{
	const struct server_start *wanted = launch_reading(known)->starts;
	struct launch_config launch;
	bool does = false;

	if (read_scripts(&s->setup, &launch, NULL, &(struct error){ 0 }) == 0) {
		const struct reading *reading = launch_reading(&launch);

		for (const struct server_start *start = reading->starts;
		     start < reading->starts + reading->count; start++)
			does |= may_be(&start->args, &wanted->args) &&
			        start->dialect == wanted->dialect &&
			        start->in_container == wanted->in_container;
	}
	launch_config_release(&launch);
	return does;
}

/* The shell may have changed its folder since it was given the script's name. */
static struct scripts from_parent(const struct launcher *l)
{
	const struct launch_config *parent = launcher_parent_shell(l);
	struct scripts s = { 0 };

	for (int attempt = 0; parent && attempt < 2; attempt++) {
		s = scripts_of(parent);
		s.launch.dialect = l->base.dialect;
		if (!attempt && json_string(parent->inherited, "PWD"))
			xreplace(&s.launch.folder, json_string(parent->inherited, "PWD"));
		if (fits(&s, &l->base) && json_first(s.setup.drafts))
			break;
		release(&s);
	}
	return s;
}

static bool may_be_script(const char *path)
{
	const char *suffix = strrchr(path_base(path), '.');

	/* Any other suffix, such as .bak or .orig, is that of a copy or of another language. */
	return suffix ? text_is_one_of(suffix, ".sh .bash")
	              : !text_ends(path, "~") && access(path, X_OK) == 0;
}

static void list_scripts(const char *folder, struct strlist *paths)
{
	struct strlist names = { 0 };

	if (folder)
		dir_list(folder, &names);
	for (size_t i = 0; i < MIN(names.count, MOST_FILES); i++) {
		char *path = path_join(folder, names.items[i]);
		char *real = may_be_script(path) ? realpath(path, NULL) : NULL;

		if (real && file_is_plain(real) && !strlist_has(paths, real))
			strlist_add(paths, real);
		free(real);
		free(path);
	}
	strlist_release(&names);
}

static struct scripts run_in_its_folder(const char *path, const struct dialect *dialect)
{
	struct scripts s = { { read_scripts, .drafts = json_new_object() } };
	struct buf command = { 0 };

	buf_adds(&command, "bash");
	quote_argument(&command, path);
	launch_config_init(&s.launch, CONFIG_SHELL, command.data);
	s.launch.folder = path_dir(path);
	s.launch.dialect = dialect;
	buf_release(&command);
	return s;
}

/* After `exec` there is no parent. A script and one that only calls it count as one. */
static struct scripts from_folders(const struct launcher *l)
{
	struct strlist paths = { 0 };
	struct scripts found = { 0 };
	const char *found_path = NULL;
	bool is_unique = true;

	if (l->known_files)
		strlist_extend(&paths, l->known_files);
	list_scripts(l->base.folder, &paths);
	list_scripts(".", &paths);
	for (size_t i = 0; i < paths.count; i++) {
		struct scripts s = run_in_its_folder(paths.items[i], l->base.dialect);

		if (!fits(&s, &l->base) || json_get(found.setup.drafts, paths.items[i])) {
			release(&s);
			continue;
		}
		is_unique &= !found_path || json_get(s.setup.drafts, found_path);
		release(&found);
		found = s;
		found_path = paths.items[i];
	}
	if (!is_unique)
		release(&found);
	strlist_release(&paths);
	return found;
}

/* Without drafts if there are none. Under hooks, the command is not what starts the server. */
static struct scripts find(const struct launcher *l, const struct launch_spec *spec)
{
	if (l->base.kind != CONFIG_SHELL || spec->start || spec->container)
		return (struct scripts){ 0 };
	if (!spec->is_found)
		return scripts_of(&l->base);

	struct scripts s = from_parent(l);

	return s.setup.drafts ? s : from_folders(l);
}

static void sources(struct launcher *l, const struct launch_spec *spec, struct strlist *paths)
{
	struct scripts s = launcher_router(l) ? (struct scripts){ 0 } : find(l, spec);

	if (s.setup.drafts)
		mend_sources(&s.setup, paths);
	release(&s);
}

static int make(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                const struct strlist *edits, struct error *err)
{
	struct scripts s = find(l, spec);
	int rc = s.setup.drafts && fits(&s, &l->base)
	                 ? mend(&s.setup, edits, NULL, err)
	                 : error_setup(err,
	                               "the script has changed since it was read, and no longer "
	                               "starts the server that was tested");

	if (rc == 0)
		rc = mend_save(&s.setup, patch, err);
	release(&s);
	return rc;
}

const struct patch_kind script_patches = { sources, make };
