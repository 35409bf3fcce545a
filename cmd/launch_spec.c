#include "launch_spec.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/doc.h"
#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "launch/command.h"

/* NOLINTNEXTLINE(readability-redundant-declaration): no header declares it on macOS */
extern char **environ;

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

/* A copy of the directory, on this machine or another, cannot have the same. */
static char *origin_of(const struct rundir *dir)
{
	struct stat st = { 0 };
	char host[256] = "";

	stat(dir->path, &st);
	gethostname(host, sizeof(host) - 1);

	char *facts = xasprintf("%s %ju %ju", host, (uintmax_t)getuid(), (uintmax_t)st.st_ino);
	char *origin = xasprintf("%016" PRIx64, text_hash(facts));

	free(facts);
	return origin;
}

void launch_spec_seal(cJSON *spec, const struct rundir *dir)
{
	char *origin = origin_of(dir);

	json_set_string(spec, "origin", origin);
	free(origin);
}

/* Run directories get passed around, and this one names commands to run. */
static int check_origin(const cJSON *stored, const struct options *o, const struct rundir *dir,
                        struct error *err)
{
	char *origin = origin_of(dir);
	bool ours = text_equal(origin, json_string(stored, "origin"));

	free(origin);
	if (ours || o->yes || o->dry_run)
		return 0;
	return error_input(
		err,
		"this run was made elsewhere, and resuming it would run the commands under "
		"\"launcher\" and \"flags\" in %s/run.json; read them, then add --yes",
		dir->path);
}

/* What was stored has lost its secrets, so the same thing given again takes its place. */
static int restore_secrets(cJSON *spec, const cJSON *given, bool must_match, struct error *err)
{
	static const char *const keys[] = { "command", "start", "stop" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		cJSON *redacted = json_copy(json_get(given, keys[i]));

		command_note_secrets(json_string_or(given, keys[i], ""));
		secret_redact_json(redacted);

		bool same = json_equal(redacted, json_get(spec, keys[i]));

		cJSON_Delete(redacted);
		if (same)
			json_set_string(spec, keys[i], json_string(given, keys[i]));
		else if (must_match && json_get(given, keys[i]))
			return error_input(
				err,
				"--resume keeps the run's own server command; leave out --server");
		else if (strstr(json_string_or(spec, keys[i], ""), REDACTED))
			return error_input(
				err,
				"the secret in the run's server command was not stored; give the "
				"same command again with --server, or in qwendiag.yaml");
	}
	return 0;
}

static int resume(cJSON **spec, const struct options *o, const struct rundir *dir,
                  struct error *err)
{
	const cJSON *stored = json_get(dir->manifest, "launcher");
	const char *folder = json_string_or(stored, "folder", ".");
	cJSON *given = *spec;

	*spec = stored ? json_copy(stored) : NULL;

	int rc = !stored && (o->server || o->compose.count)
	                 ? error_input(err, "that run did not start its server; leave out --server "
	                                    "and --compose")
	                 : 0;

	if (stored && (check_origin(stored, o, dir, err) < 0 ||
	               restore_secrets(*spec, given, o->server, err) < 0))
		rc = -1;
	else if (stored && chdir(folder) < 0)
		rc = error_input(err, "cannot enter '%s', where the run began: %s", folder,
		                 strerror(errno));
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

/* The server inherits these, and may print them in its log. */
static void note_inherited_secrets(void)
{
	static const char *const endings[] = { "_TOKEN", "_API_KEY", "_ACCESS_KEY", "_SECRET",
		                               "_PASSWORD" };

	for (char **entry = environ; *entry; entry++) {
		char *name = xstrndup(*entry, strcspn(*entry, "="));

		for (size_t i = 0; i < ARRAY_LEN(endings); i++)
			if (text_ends(name, endings[i]))
				secret_add(getenv(name));
		free(name);
	}
}

struct launcher *launch_spec_open(const cJSON *spec, struct loop *loop, struct error *err)
{
	const char *command = json_string(spec, "command"), *script = json_string(spec, "script");
	struct strlist files = { 0 };
	struct launcher *launcher;

	note_inherited_secrets();
	json_strings(json_array(spec, "compose"), &files);
	if (files.count)
		launcher = launcher_for_compose(loop, &files, json_string(spec, "service"), err);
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
	if (launcher && setup_check_config(&launcher->base, err) < 0) {
		launcher_finish(launcher, err);
		return NULL;
	}
	return launcher;
}
