#include "session/launch_spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/launch_file.h"
#include "input/pasted.h"
#include "launch/container_launcher.h"
#include "launch/slurm_launcher.h"
#include "launch/systemd.h"
#include "session/project.h"

static int set_command(struct launch_spec *spec, const char *given, struct error *err)
{
	struct buf text = { 0 };
	int kind = FILE_SCRIPT;

	if (*given != '@')
		buf_adds(&text, given);
	else if (doc_read(&(struct doc){ given + 1, err, DOC_FOR_SHELL }, &text) < 0)
		return -1;
	else
		kind = launch_file_for_server(given + 1, &text, err);
	if (kind != FILE_SCRIPT) {
		buf_release(&text);
		strlist_add(&spec->compose, given + 1);
		return kind == FILE_COMPOSE ? 0 : -1;
	}
	spec->script = xstrdup(*given == '@' ? given + 1 : NULL);
	pasted_unwrap(&text);
	command_note_secrets(buf_str(&text));
	spec->command = buf_detach(&text);
	return 0;
}

static int set_slurm_script(struct launch_spec *spec, const char *path, struct error *err)
{
	char *option = xasprintf("@%s", path + (*path == '@'));
	int rc = set_command(spec, option, err);

	spec->slurm = true;
	free(option);
	return rc == 0 && !spec->command ? error_input(err, "%s is no script for sbatch", path)
	                                 : rc;
}

const char *launch_option(const struct launch_params *given)
{
	return given->command         ? "--server"
	       : given->compose.count ? "--compose"
	       : given->systemd       ? "--systemd"
	       : given->slurm         ? "--slurm"
	                              : NULL;
}

static int from_params(struct launch_spec *spec, const struct launch_params *given,
                       struct error *err)
{
	if (!!given->command + !!given->compose.count + !!given->systemd + !!given->slurm > 1)
		return error_input(err, "%s and %s are two ways to start the server; keep one",
		                   launch_option(given),
		                   given->slurm     ? "--slurm"
		                   : given->systemd ? "--systemd"
		                                    : "--compose");
	if (given->slurm)
		return set_slurm_script(spec, given->slurm, err);
	spec->systemd = xstrdup(given->systemd);
	strlist_extend(&spec->compose, &given->compose);
	return given->command ? set_command(spec, given->command, err) : 0;
}

static bool project_has_launcher(const cJSON *project)
{
	json_foreach(entry, project)
		if (text_is_one_of(entry->string,
		                   "server compose service systemd slurm start stop"))
			return true;
	return false;
}

static int from_project(struct launch_spec *spec, const cJSON *project, struct error *err)
{
	const char *command = json_string(project, "server");

	if (json_string(project, "compose"))
		strlist_add(&spec->compose, json_string(project, "compose"));
	json_strings(json_array(project, "compose"), &spec->compose);
	spec->service = xstrdup(json_string(project, "service"));
	spec->systemd = xstrdup(json_string(project, "systemd"));
	spec->start = xstrdup(json_string(project, "start"));
	spec->stop = xstrdup(json_string(project, "stop"));
	if (json_string(project, "slurm"))
		return set_slurm_script(spec, json_string(project, "slurm"), err);
	return command ? set_command(spec, command, err) : 0;
}

/* What run.json keeps of a script is an excerpt, without secrets. */
static bool is_incomplete(const struct launch_spec *spec)
{
	return strstr(text_or(spec->command, ""), REDACTED) ||
	       strstr(text_or(spec->start, ""), REDACTED) ||
	       strstr(text_or(spec->stop, ""), REDACTED);
}

/* Version 0.1.0 stored the whole text. */
static bool is_stored_as(const char *text, const char *stored)
{
	char *excerpt = command_excerpt(text);
	bool same = secret_could_hide(stored, excerpt) || secret_could_hide(stored, text);

	free(excerpt);
	return same;
}

static bool complete_script(char **stored, const char *text)
{
	bool agrees = !text || (*stored && is_stored_as(text, *stored));

	if (text && agrees)
		xreplace(stored, text);
	return agrees;
}

/* Takes from `given` each script that agrees with what was stored of it. Says whether all did. */
static bool complete(struct launch_spec *spec, const struct launch_spec *given)
{
	bool all = complete_script(&spec->command, given->command);

	all &= complete_script(&spec->start, given->start);
	all &= complete_script(&spec->stop, given->stop);
	return all;
}

/* From the script or the qwendiag.yaml that the run began with, in the current folder. */
static int complete_from_source(struct launch_spec *spec, struct error *err)
{
	const char *script = spec->script;
	bool has_script = script && file_exists(script) && !text_starts(script, "/dev/");
	cJSON *project = spec->from_config ? project_load(err) : NULL;
	char *option = has_script ? xasprintf("@%s", script) : NULL;
	struct launch_spec again = { 0 };
	int rc = spec->from_config ? (project ? from_project(&again, project, err) : -1)
	         : has_script      ? set_command(&again, option, err)
	                           : 0;

	complete(spec, &again);
	if (rc == 0 && is_incomplete(spec) && (again.command || project_has_launcher(project)))
		rc = error_input(
			err,
			"%s no longer starts the server as the run did; change it back, or "
			"start a new run",
			has_script ? script : PROJECT_FILE);
	else if (rc == 0 && is_incomplete(spec))
		rc = error_input(err, "the run's server command was not stored in full; give the "
		                      "same command again with --server, or in " PROJECT_FILE);
	free(option);
	cJSON_Delete(project);
	record_release(map_launch_spec, &again);
	return rc;
}

static bool sweeps_launches(const struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->sweep_count; i++) {
		const struct strlist *edits = &manifest->sweep[i].edits;

		for (size_t k = 0; k < edits->count; k++)
			if (!text_starts(edits->items[k], "request:") &&
			    !text_starts(edits->items[k], "system:"))
				return true;
	}
	return false;
}

static const char *option_for(const struct launch_spec *spec, const char *otherwise)
{
	return spec->slurm ? "--slurm" : spec->systemd ? "--systemd" : otherwise;
}

/*
 * Nothing of a stranger's is run or read, even with --yes, which scripts pass to allow restarts.
 * The user says how the server starts, as for a new run, and the stored text only has to agree.
 */
static int resume_foreign(struct launch_spec *spec, const struct launch_spec *given,
                          const struct rundir *dir, bool yes, struct error *err)
{
	bool in_use = spec->in_use, found_running = spec->found_running;

	/* A qwendiag.yaml may have come along with the run. */
	if (!given || (given->from_config && !yes))
		return error_input(err,
		                   FOREIGN_RUN ", so no command in %s/run.json is run; give the "
		                               "server's again with %s, or read "
		                               "./" PROJECT_FILE " and add --yes to use that",
		                   dir->path, option_for(spec, "--server or --compose"));
	if (!complete(spec, given) || !spec->compose.count != !given->compose.count ||
	    !spec->systemd != !given->systemd || spec->slurm != given->slurm)
		return error_input(
			err,
			"that is not how the run started its server, so the trials would "
			"not be alike; see \"launcher\" in %s/run.json",
			dir->path);
	record_copy(map_launch_spec, spec, given);
	spec->in_use = in_use;
	spec->found_running = found_running;
	return 0;
}

static int resume_own(struct launch_spec *spec, const struct launch_spec *given, struct error *err)
{
	if (given && (!complete(spec, given) || spec->slurm != given->slurm) && !given->from_config)
		return error_input(err, "--resume keeps the run's own server command; leave out %s",
		                   option_for(given, "--server"));
	if (given && given->systemd && !given->from_config &&
	    !text_equal(given->systemd, spec->systemd))
		return error_input(err, "--resume keeps the run's own server; leave out --systemd");
	if (chdir(spec->folder) < 0)
		return error_input(err, "cannot enter '%s', where the run began: %s", spec->folder,
		                   strerror(errno));
	return is_incomplete(spec) ? complete_from_source(spec, err) : 0;
}

/* What was found is found again, unless a kill has left it changed. A stranger's run names nothing.
 */
static bool is_reopened(const struct rundir *dir)
{
	const struct launch_spec *stored = dir->manifest.launcher;

	return stored && (!stored->is_found ||
	                  (stored->in_use && !dir->is_foreign && launch_spec_outlives(stored)));
}

/* Replaces what the user has given by what the run has stored. */
static int resume(struct launch_spec **spec, const struct rundir *dir, bool yes, struct error *err)
{
	struct launch_spec *given = *spec;
	int rc = 0;

	*spec = is_reopened(dir) ? xcalloc(1, sizeof(**spec)) : NULL;
	if (dir->is_foreign && sweeps_launches(&dir->manifest)) {
		rc = error_input(err, FOREIGN_RUN ", so the server options that it sweeps are not "
		                                  "used; start a new run");
	} else if (*spec) {
		record_copy(map_launch_spec, *spec, dir->manifest.launcher);
		rc = dir->is_foreign ? resume_foreign(*spec, given, dir, yes, err)
		                     : resume_own(*spec, given, err);
	} else if (given && !given->from_config) {
		rc = error_input(err, "that run was not told how its server starts; leave out %s",
		                 option_for(given, "--server and --compose"));
	}
	launch_spec_free(given);
	return rc;
}

static int read_new(struct launch_spec *spec, const struct launch_params *given,
                    const cJSON *project, struct error *err)
{
	char *folder = getcwd(NULL, 0);

	*spec = (struct launch_spec){ .folder = folder ? folder : xstrdup("."),
		                      .from_config = !launch_is_given(given),
		                      .put_back_at = -1 };

	int rc = spec->from_config ? from_project(spec, project, err)
	                           : from_params(spec, given, err);

	if (given->service)
		xreplace(&spec->service, given->service);
	return rc;
}

int launch_spec_read(struct launch_spec **spec, const struct launch_params *given,
                     const cJSON *project, const struct rundir *resumed, bool yes,
                     struct error *err)
{
	bool is_described =
		launch_is_given(given) || given->service || project_has_launcher(project);

	*spec = is_described ? xmalloc(sizeof(**spec)) : NULL;
	if (*spec && read_new(*spec, given, project, err) < 0)
		return -1;
	if (resumed)
		return resume(spec, resumed, yes, err);
	if (*spec && given->service && !(*spec)->compose.count)
		return error_input(err, "--service goes with --compose FILE");
	return 0;
}

int launch_spec_read_again(struct launch_spec *spec, struct error *err)
{
	char *option =
		spec->script && file_exists(spec->script) ? xasprintf("@%s", spec->script) : NULL;
	struct launch_spec again = { 0 };
	int rc = option ? set_command(&again, option, err) : 0;

	if (again.command)
		xreplace(&spec->command, again.command);
	record_release(map_launch_spec, &again);
	free(option);
	return rc;
}

void launch_spec_free(struct launch_spec *spec)
{
	record_release(map_launch_spec, spec);
	free(spec);
}

bool launch_spec_files(const struct launch_spec *spec, const struct launcher *launcher,
                       struct strlist *files)
{
	size_t len = strlen(spec->folder);
	bool as_named = true;

	json_foreach(file, json_array(launcher->project, "files")) {
		const char *path = text_or(cJSON_GetStringValue(file), "");
		bool is_near = text_starts(path, spec->folder) && path[len] == '/';

		as_named &=
			files->count < spec->compose.count &&
			text_equal(path_base(path), path_base(spec->compose.items[files->count]));
		strlist_add(files, is_near ? path + len + 1 : path);
	}
	return as_named && files->count == spec->compose.count;
}

void launch_spec_note_secrets(const struct launch_spec *spec, const struct launch_config *launch)
{
	command_note_environment(launch->command, spec->script, launch->env);
	if (launch->inherited)
		command_note_environment(launch->command, NULL, launch->inherited);
	if (spec->start) {
		command_note_secrets(text_or(spec->stop, ""));
		command_note_environment(spec->start, NULL, NULL);
	}
}

struct launcher *launch_spec_open(const struct launch_spec *spec, bool as_running,
                                  struct loop *loop, struct error *err)
{
	const cJSON *project = spec->in_use ? spec->project : NULL;
	struct launcher *launcher;

	if (spec->compose.count)
		launcher = launcher_for_compose(loop, &spec->compose, spec->service, project, err);
	else if (spec->systemd)
		launcher = launcher_for_systemd(loop, spec->systemd, as_running, err);
	else if (spec->container)
		launcher = launcher_for_container(loop, text_or(spec->engine, ""), spec->container,
		                                  err);
	else if (spec->slurm)
		launcher = launcher_for_slurm(loop, text_or(spec->command, ""), spec->script, err);
	else if (spec->start)
		launcher = launcher_for_hooks(loop, spec->start, text_or(spec->stop, ""),
		                              spec->command, err);
	else
		launcher =
			launcher_for_command(loop, text_or(spec->command, ""), spec->script, err);
	if (!launcher && !spec->compose.count && !spec->systemd && !spec->container)
		error_prefix(err, "%s: ",
		             text_or(spec->script, spec->from_config ? PROJECT_FILE : "--server"));
	if (!launcher)
		return NULL;

	int rc = as_running && launcher->project && !project
	                 ? launcher_follow_container(launcher, err)
	                 : 0;

	launch_spec_note_secrets(spec, &launcher->base);
	if (rc == 0 && launch_config_check_file(&launcher->base, err) == 0)
		return launcher;
	launcher_finish(launcher, err);
	return NULL;
}
