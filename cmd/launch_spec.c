#include "launch_spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "config.h"
#include "config/command.h"
#include "input/doc.h"

static int add_command(cJSON *spec, const char *given, struct error *err)
{
	struct buf text = { 0 };

	if (*given != '@')
		buf_adds(&text, given);
	else if (doc_read(&(struct doc){ given + 1, err, DOC_FOR_SHELL }, &text) < 0)
		return -1;
	else
		json_set_string(spec, "script", given + 1);
	doc_unwrap(&text);
	command_note_secrets(buf_str(&text));
	json_set_string(spec, "command", buf_str(&text));
	buf_release(&text);
	return 0;
}

static int from_options(cJSON *spec, const struct options *o, struct error *err)
{
	if (o->server && o->compose.count)
		return error_input(
			err, "--server and --compose are two ways to start the server; keep one");
	if (o->server)
		return add_command(spec, o->server, err);
	json_set(spec, "compose", json_new_strings(&o->compose));
	return 0;
}

static int from_config(cJSON *spec, const cJSON *config, struct error *err)
{
	const cJSON *compose = json_get(config, "compose");

	if (cJSON_IsString(compose))
		json_push(json_set(spec, "compose", json_new_array()), json_copy(compose));
	else if (compose)
		json_set(spec, "compose", json_copy(compose));
	json_foreach(entry, config)
		if (text_is_one_of(entry->string, "service start stop"))
			json_set(spec, entry->string, json_copy(entry));
	return json_string(config, "server") ? add_command(spec, json_string(config, "server"), err)
	                                     : 0;
}

/* What run.json keeps of these is an excerpt, without secrets. */
static const char *const scripts[] = { "command", "start", "stop" };

static bool is_incomplete(const cJSON *spec)
{
	for (size_t i = 0; i < ARRAY_LEN(scripts); i++)
		if (strstr(json_string_or(spec, scripts[i], ""), REDACTED))
			return true;
	return false;
}

/* Version 0.1.0 stored the whole text. */
static bool is_stored_as(const char *text, const char *stored)
{
	char *excerpt = command_excerpt(text);
	bool same = secret_could_hide(stored, excerpt) || secret_could_hide(stored, text);

	free(excerpt);
	return same;
}

/* Takes from `given` each script that agrees with what was stored of it. Says whether all did. */
static bool complete(cJSON *spec, const cJSON *given)
{
	bool all = true;

	for (size_t i = 0; i < ARRAY_LEN(scripts); i++) {
		const char *text = json_string(given, scripts[i]),
			   *stored = json_string(spec, scripts[i]);

		if (text && stored && is_stored_as(text, stored))
			json_set_string(spec, scripts[i], text);
		else if (text)
			all = false;
	}
	return all;
}

/* From the script or the qwendiag.yaml that the run began with, in the current folder. */
static int complete_from_source(cJSON *spec, struct error *err)
{
	const char *script = json_string(spec, "script");
	bool from_file = json_true(spec, "from_config"),
	     has_script = script && file_exists(script) && !text_starts(script, "/dev/");
	cJSON *again = json_new_object(), *config = from_file ? config_load(err) : NULL;
	char *option = has_script ? xasprintf("@%s", script) : NULL;
	int rc = from_file    ? (config ? from_config(again, config, err) : -1)
	         : has_script ? add_command(again, option, err)
	                      : 0;

	complete(spec, again);
	if (rc == 0 && is_incomplete(spec) && json_first(again))
		rc = error_input(
			err,
			"%s no longer starts the server as the run did; change it back, or "
			"start a new run",
			has_script ? script : CONFIG_FILE);
	else if (rc == 0 && is_incomplete(spec))
		rc = error_input(err, "the run's server command was not stored in full; give the "
		                      "same command again with --server, or in " CONFIG_FILE);
	free(option);
	cJSON_Delete(config);
	cJSON_Delete(again);
	return rc;
}

static bool sweeps_launches(const cJSON *manifest)
{
	json_foreach(config, json_array(manifest, "configs"))
		json_foreach(edit, json_array(config, "edits"))
			if (!text_starts(cJSON_GetStringValue(edit), "request:") &&
			    !text_starts(cJSON_GetStringValue(edit), "system:"))
				return true;
	return false;
}

/*
 * Nothing of a stranger's is run or read, even with --yes, which scripts pass to allow restarts.
 * The user says how the server starts, as for a new run, and the stored text only has to agree.
 */
static int take_over(cJSON *spec, const cJSON *given, const struct options *o,
                     const struct rundir *dir, struct error *err)
{
	bool in_use = json_true(spec, "in_use"), found_running = json_true(spec, "found_running");

	if (sweeps_launches(dir->manifest))
		return error_input(err,
		                   FOREIGN_RUN ", so the server options that it sweeps are not "
		                               "used; start a new run");
	/* A qwendiag.yaml may have come along with the run. */
	if (!given || (json_true(given, "from_config") && !o->yes))
		return error_input(err,
		                   FOREIGN_RUN ", so no command in %s/run.json is run; give the "
		                               "server's again with --server or --compose, or read "
		                               "./" CONFIG_FILE " and add --yes to use that",
		                   dir->path);
	if (!complete(spec, given) || !json_get(spec, "compose") != !json_get(given, "compose"))
		return error_input(
			err,
			"that is not how the run started its server, so the trials would "
			"not be alike; see \"launcher\" in %s/run.json",
			dir->path);
	while (spec->child)
		cJSON_Delete(cJSON_DetachItemViaPointer(spec, spec->child));
	json_merge(spec, given);
	json_set_bool(spec, "in_use", in_use);
	json_set_bool(spec, "found_running", found_running);
	return 0;
}

static int take_up(cJSON *spec, const cJSON *given, const struct options *o, struct error *err)
{
	const char *folder = json_string_or(spec, "folder", ".");

	if (!complete(spec, given) && o->server)
		return error_input(
			err, "--resume keeps the run's own server command; leave out --server");
	if (chdir(folder) < 0)
		return error_input(err, "cannot enter '%s', where the run began: %s", folder,
		                   strerror(errno));
	return is_incomplete(spec) ? complete_from_source(spec, err) : 0;
}

const cJSON *launch_spec_stored(const struct rundir *dir)
{
	const cJSON *stored = json_get(dir->manifest, "launcher");

	return cJSON_IsObject(stored) ? stored : NULL;
}

static int resume(cJSON **spec, const struct options *o, const struct rundir *dir,
                  struct error *err)
{
	const cJSON *stored = launch_spec_stored(dir);
	cJSON *given = *spec;
	int rc = 0;

	*spec = stored ? json_copy(stored) : NULL;
	if (stored)
		rc = dir->is_foreign ? take_over(*spec, given, o, dir, err)
		                     : take_up(*spec, given, o, err);
	else if (o->server || o->compose.count)
		rc = error_input(
			err, "that run did not start its server; leave out --server and --compose");
	cJSON_Delete(given);
	return rc;
}

int launch_spec_read(cJSON **spec, const struct options *o, const cJSON *config,
                     const struct rundir *resumed, struct error *err)
{
	bool in_options = o->server || o->compose.count;
	char *folder = getcwd(NULL, 0);

	*spec = json_new_object();

	int rc = in_options ? from_options(*spec, o, err) : from_config(*spec, config, err);

	if (o->service)
		json_set_string(*spec, "service", o->service);
	if (rc == 0 && o->service && !resumed && !json_get(*spec, "compose"))
		rc = error_input(err, "--service goes with --compose FILE");
	if (json_first(*spec)) {
		json_set_bool(*spec, "from_config", !in_options);
		json_set_string(*spec, "folder", folder ? folder : ".");
	} else {
		cJSON_Delete(*spec);
		*spec = NULL;
	}
	free(folder);
	return rc == 0 && resumed ? resume(spec, o, resumed, err) : rc;
}

bool launch_spec_files(const cJSON *spec, const struct launcher *launcher, struct strlist *files)
{
	const char *folder = json_string_or(spec, "folder", "");
	bool as_named = true;
	const cJSON *named = json_first(json_array(spec, "compose"));

	strlist_release(files);
	json_foreach(file, json_array(launcher->project, "files")) {
		const char *path = cJSON_IsString(file) ? file->valuestring : "";
		bool is_near = text_starts(path, folder) && path[strlen(folder)] == '/';

		strlist_add(files, is_near ? path + strlen(folder) + 1 : path);
		as_named &= named && cJSON_IsString(named) &&
		            text_equal(path_base(path), path_base(named->valuestring));
		named = named ? named->next : NULL;
	}
	return as_named && !named;
}

/* The server gets these, and may print them in its log. */
static void note_secrets(const cJSON *spec, const struct launch_config *launch)
{
	command_note_environment(launch->command, json_string(spec, "script"), launch->env);
	if (json_string(spec, "start")) {
		command_note_secrets(json_string_or(spec, "stop", ""));
		command_note_environment(json_string(spec, "start"), NULL, NULL);
	}
}

struct launcher *launch_spec_open(const cJSON *spec, bool as_running, struct loop *loop,
                                  struct error *err)
{
	const char *command = json_string(spec, "command"), *script = json_string(spec, "script");
	struct strlist files = { 0 };
	const cJSON *project = json_true(spec, "in_use") ? json_get(spec, "project") : NULL;
	struct launcher *launcher;

	json_strings(json_array(spec, "compose"), &files);
	if (files.count)
		launcher = launcher_for_compose(loop, &files, json_string(spec, "service"), project,
		                                err);
	else if (json_string(spec, "start"))
		launcher = launcher_for_hooks(loop, json_string(spec, "start"),
		                              json_string_or(spec, "stop", ""), command, err);
	else
		launcher = launcher_for_command(loop, command ? command : "", script, err);
	if (!launcher && !files.count)
		error_prefix(err, "%s: ",
		             script                           ? script
		             : json_true(spec, "from_config") ? "qwendiag.yaml"
		                                              : "--server");
	strlist_release(&files);
	if (!launcher)
		return NULL;

	int rc = as_running && launcher->project && !project
	                 ? launcher_follow_container(launcher, err)
	                 : 0;

	note_secrets(spec, &launcher->base);
	if (rc == 0 && launch_config_check_file(&launcher->base, err) == 0)
		return launcher;
	launcher_finish(launcher, err);
	return NULL;
}
