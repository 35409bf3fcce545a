/* A systemd unit: its file, its drop-ins, its files of variables and the scripts that it runs. */
#include <stdlib.h>

#include "base/file.h"
#include "config/drafts.h"
#include "input/doc.h"
#include "input/unit_syntax.h"
#include "launch/systemd.h"
#include "patch/kinds.h"
#include "patch/lines.h"
#include "patch/mend.h"

struct unit_files {
	struct setup setup;
	const struct unit *unit; /* as the launcher read it */
	struct strlist paths;    /* real ones */
};

static int read_unit(const struct setup *setup, struct launch_config *launch, struct buf *rest,
                     struct error *err)
{
	const struct unit_files *files = (const struct unit_files *)setup;
	struct unit unit;
	int rc = 0;

	unit_init(&unit, files->unit->name, files->unit->scope);
	unit.is_here = true;
	unit.drafts = setup->drafts;
	json_merge(unit.inherited, files->unit->inherited);
	for (size_t i = 0; i < files->paths.count && rc == 0; i++) {
		const char *path = files->paths.items[i];
		char *text = drafts_read(setup->drafts, path, DOC_MAX_BYTES);

		rc = text ? unit_add_file(&unit, path, text, err)
		          : error_setup(err, "cannot read '%s' again", path);
		free(text);
	}
	if (rc == 0)
		rc = unit_resolve(&unit, launch, err);
	if (rc == 0)
		launch_config_guess_dialect(launch);
	/* A new % would read back as it is written, although systemd would replace it. */
	buf_adds(rest, buf_str(&unit.unknown_specifiers));
	unit_release(&unit);
	return rc;
}

static bool is_unit_file(const struct setup *setup, const char *path)
{
	return strlist_has(&((const struct unit_files *)setup)->paths, path);
}

/* A template, or a drop-in for all services, is other units' too. */
static bool is_shared(const struct setup *setup, const char *path)
{
	return is_unit_file(setup, path) &&
	       (strstr(path, "@.service") || strstr(path, "/service.d/") ||
	        strstr(path, "-.service.d/"));
}

/* The start of the last line that sets this key, or NULL. */
static const char *last_setting(const char *text, const char *key, const char **end)
{
	const char *found = NULL;

	for (const char *next; *text; text = next) {
		struct buf line = { 0 };

		next = unit_line(text, &line);
		if (text_starts(buf_str(&line), key) && is_among(line.data[strlen(key)], " =")) {
			found = text;
			*end = next;
		}
		buf_release(&line);
	}
	return found;
}

static bool add_variable(struct mender *m, const char *path, const struct part *part)
{
	const char *text = mend_text(m, path), *place = NULL, *end;
	struct buf word = { 0 }, line = { 0 };

	if (!last_setting(text, "Environment", &place))
		place = last_setting(text, "ExecStart", &end);
	if (!place)
		return false;
	buf_addf(&word, "%s=%s", part->name, part->value);
	buf_replace(&word, "%", "%%");
	buf_adds(&line, place > text && place[-1] != '\n' ? "\nEnvironment=" : "Environment=");
	unit_quote(&line, word.data);
	buf_addc(&line, '\n');

	bool is_kept = mend_try_range(m, path, place, place, line.data);

	buf_release(&word);
	buf_release(&line);
	return is_kept;
}

static bool add(struct mender *m, const char *path, const struct part *part)
{
	const char *end = NULL, *command = last_setting(mend_text(m, path), "ExecStart", &end);

	if (part->kind == PART_VARIABLE && add_variable(m, path, part))
		return true;
	command = command ? strchr(command, '=') : NULL;
	return command && move_in(m, path, command + 1, end, part);
}

static struct unit_files files_of(const struct launcher *l)
{
	struct unit_files files = { { read_unit, add, is_unit_file, is_shared, json_new_object() },
		                    launcher_unit(l) };

	for (size_t i = 0; i < files.unit->paths.count; i++) {
		char *real = realpath(files.unit->paths.items[i], NULL);

		strlist_add(&files.paths, text_or(real, files.unit->paths.items[i]));
		free(real);
	}
	return files;
}

static void release(struct unit_files *files)
{
	cJSON_Delete(files->setup.drafts);
	strlist_release(&files->paths);
}

/*
 * Where a drop-in would outrank the others, to be freed. NULL if none is called for, because all of
 * the unit's files are its own.
 */
static char *new_drop_in(const struct unit_files *files)
{
	const struct unit *unit = files->unit;
	const char *home = json_string(unit->inherited, "HOME");
	const char *config = json_string(unit->inherited, "XDG_CONFIG_HOME");
	const char *last =
		unit->paths.count > 1 ? path_base(unit->paths.items[unit->paths.count - 1]) : "";
	char *name =
		strcmp(last, "override.conf") < 0
			? xstrdup("override.conf")
			: xasprintf("%.*s_fix.conf", (int)(strlen(last) - strlen(".conf")), last);
	char *path = NULL;
	bool is_needed = false;

	for (size_t i = 0; i < files->paths.count; i++)
		is_needed |= path_is_vendors(files->paths.items[i]) ||
		             is_shared(&files->setup, files->paths.items[i]);
	if (is_needed && unit->scope != SCOPE_USER)
		path = xasprintf("/etc/systemd/system/%s.d/%s", unit->name, name);
	else if (is_needed && (config || home))
		path = xasprintf("%s%s/systemd/user/%s.d/%s", text_or(config, home),
		                 config ? "" : "/.config", unit->name, name);
	free(name);
	return path;
}

static void sources(struct launcher *l, const struct launch_spec *spec, struct strlist *paths)
{
	if (!spec->systemd || l->base.kind != CONFIG_UNIT)
		return;

	struct unit_files files = files_of(l);
	char *drop_in = new_drop_in(&files);

	mend_sources(&files.setup, paths);
	if (drop_in)
		strlist_take(paths, drop_in);
	release(&files);
}

/* What the drop-in cannot outrank, such as an EnvironmentFile=, is still changed where it is. */
static int mend_by_drop_in(struct unit_files *files, const char *path, const struct strlist *edits,
                           const struct launch_config *goal, struct error *err)
{
	/* The edits have copied a script into the command, which is no change to keep. */
	if (strchr(goal->command, '\n'))
		return -1;

	char *fix = unit_fix(files->unit, goal);
	struct buf text = { 0 };

	for (const char *line = fix; *line; line = line_next(line))
		if (*line != '#')
			buf_add(&text, line, (size_t)(line_next(line) - line));
	cJSON_Delete(files->setup.drafts);
	files->setup.drafts = json_new_object();
	json_set_string(files->setup.drafts, path, buf_str(&text));
	strlist_add(&files->paths, path);
	buf_release(&text);
	free(fix);
	return mend(&files->setup, edits, goal, err);
}

static bool is_as_read(const struct unit_files *files, const struct launch_config *base)
{
	struct launch_config now = { 0 };
	struct buf rest = { 0 };
	bool is = read_unit(&files->setup, &now, &rest, &(struct error){ 0 }) == 0 &&
	          text_equal(now.command, base->command) && json_equal(now.env, base->env);

	launch_config_release(&now);
	buf_release(&rest);
	return is;
}

static int make(struct file_patch *patch, struct launcher *l, const struct launch_spec *spec,
                const struct strlist *edits, struct error *err)
{
	struct unit_files files = files_of(l);
	struct launch_config goal;
	char *drop_in = new_drop_in(&files);
	int rc = launcher_prepare(l, edits, &goal, err);

	(void)spec;
	if (rc == 0 && !is_as_read(&files, &l->base))
		rc = error_setup(err, "the files of %s have changed since they were read",
		                 l->owner);
	if (rc == 0 && mend(&files.setup, edits, &goal, err) < 0)
		rc = drop_in && !file_exists(drop_in)
		             ? mend_by_drop_in(&files, drop_in, edits, &goal, err)
		             : -1;
	if (rc == 0)
		rc = mend_save(&files.setup, patch, err);
	launch_config_release(&goal);
	release(&files);
	free(drop_in);
	return rc;
}

const struct patch_kind unit_patches = { sources, make };
