#include "launch/shell_server.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "input/bash_source.h"
#include "input/data.h"
#include "input/script.h"
#include "launch/container.h"

enum { GRACE_SECONDS = 20 };

/* Launch scripts use bash's arrays without saying so. */
struct strlist shell_argv(const char *script, const char *name)
{
	struct strlist argv = { 0 };

	strlist_add(&argv, access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh");
	strlist_add(&argv, "-c");
	strlist_add(&argv, script);
	strlist_add(&argv, text_or(name, "sh"));
	return argv;
}

static const char *owner_of(const struct shell_server *s)
{
	return text_or(s->owner, path_base(s->wrappers));
}

static void add_setting(struct buf *script, const char *name, const char *value)
{
	buf_addf(script, "qd_%s=", name);
	quote_shell(script, value);
	buf_addc(script, '\n');
}

static int write_wrapper(struct shell_server *s, const char *name, int port, struct error *err)
{
	const cJSON *known = data_file("containers");
	char *path = path_join(s->wrappers, name),
	     *label = xasprintf(TRIAL_LABEL "=%s", owner_of(s));
	struct buf script = { 0 };

	buf_addf(&script, "#!/bin/sh\nqd_port=%d\n", port);
	add_setting(&script, "folder", s->wrappers);
	add_setting(&script, "label", label);
	add_setting(&script, "engines", data_text(json_get(known, "controlled")));
	add_setting(&script, "engine_options", data_text(json_get(known, "engine_options")));
	add_setting(&script, "switches", data_text(json_get(known, "switches")));
	buf_adds(&script, json_string(data_file("engine-wrapper"), "script"));

	int rc = file_create_private(path, &script, err);

	if (rc == 0 && (chmod(path, S_IRWXU) < 0 || access(path, X_OK) < 0))
		rc = error_input(err, "cannot run programs in '%s'; set TMPDIR", s->wrappers);
	buf_release(&script);
	free(label);
	free(path);
	return rc;
}

/* A word that names the program by its full path would pass the wrapper by. */
static void redirect(char **text, const char *program, const char *folder)
{
	struct script script = script_read(*text);
	char *wrapper = path_join(folder, path_base(program));
	struct buf out = { 0 };
	size_t done = 0;

	for (const struct shell_token *t = script.tokens; t < script.tokens + script.count; t++) {
		if (t->kind == TOKEN_WORD && text_equal(t->value, program)) {
			buf_add(&out, *text + done, t->start - done);
			quote_shell(&out, wrapper);
			done = t->end;
		}
	}
	buf_adds(&out, *text + done);
	xtake(text, buf_detach(&out));
	script_release(&script);
	free(wrapper);
}

/* Only a program that is installed gets a wrapper, since a script may look for one. */
static int wrap(struct shell_server *s, const char *name, int port, const char *path, char **text,
                struct error *err)
{
	char *program = program_find(name, path);
	int rc = 0;

	if (program && !s->wrappers && !(s->wrappers = dir_make_temporary(NULL, err)))
		rc = -1;
	else if (program && (rc = write_wrapper(s, name, port, err)) == 0)
		redirect(text, program, s->wrappers);
	free(program);
	return rc;
}

static int wrap_engines(struct shell_server *s, int port, cJSON *env, char **text,
                        struct error *err)
{
	const char *path = json_string(env, "PATH");
	struct error trouble;
	int rc = 0;

	json_foreach(engine, json_get(data_file("containers"), "controlled"))
		rc |= wrap(s, engine->valuestring, port, path, text, &trouble);
	if (s->wrappers && rc == 0)
		rc = wrap(s, "sudo", port, path, text, &trouble);
	if (s->wrappers && rc == 0) {
		char *longer = xasprintf("%s:%s", s->wrappers, path);

		json_set_string(env, "PATH", longer);
		free(longer);
	}
	/* Most commands start no container, and need no temporary folder. */
	if (rc == 0 || !data_mentions(json_get(data_file("containers"), "controlled"), *text))
		return 0;
	*err = trouble;
	return -1;
}

/* The outer shell leaves the text as it is, with its line numbers and its first line. */
static struct strlist command_argv(const char *text, const char *name)
{
	struct strlist argv = shell_argv("exec \"$@\" 7>&2", NULL);
	struct strlist inner = shell_argv(text, name);

	strlist_extend(&argv, &inner);
	strlist_release(&inner);
	return argv;
}

int shell_server_start(struct shell_server *s, struct launcher *l,
                       const struct launch_config *launch, struct error *err)
{
	const char *name = launch->script;
	char *text = name ? bash_source_as_zero(launch->command) : xstrdup(launch->command);
	cJSON *env = launch->inherited ? json_copy(launch->inherited) : proc_own_environment();

	if (wrap_engines(s, l->endpoint->url.port, env, &text, err) == 0) {
		struct strlist argv = command_argv(text, name);
		struct proc_spec spec = { &argv,
			                  env,
			                  .has_whole_env = true,
			                  .folder = launch->folder,
			                  .output = server_log_add,
			                  .arg = &l->log };

		s->proc = proc_start(l->loop, &spec, err);
		strlist_release(&argv);
	}
	cJSON_Delete(env);
	free(text);
	return s->proc ? 0 : -1;
}

static bool detached_has_ended(const struct shell_server *s, struct buf *how)
{
	char *path = s->wrappers ? path_join(s->wrappers, "ended") : NULL, line[16];
	FILE *file = path ? fopen(path, "r") : NULL;

	free(path);
	if (!file)
		return false;
	if (fgets(line, sizeof(line), file) && is_digit(*line))
		proc_describe_exit(how, (int)strtol(line, NULL, 10));
	else
		buf_adds(how, "was in a container that its engine no longer reports on");
	fclose(file);
	return true;
}

/* Exit status 0 does not count: a script may leave the server in the background. */
bool shell_server_has_ended(struct shell_server *s, struct buf *how)
{
	int code;
	bool ended =
		s->proc && proc_exited(s->proc, &code) && (code || proc_group_is_gone(s->proc));

	if (detached_has_ended(s, how))
		return true;
	if (ended)
		proc_describe_exit(how, code);
	if (ended && !code)
		buf_adds(how, " (if it only detached, stop it yourself; then keep it in the "
		              "foreground, or use start and stop hooks)");
	return ended;
}

/* Is there a container that no wrapper has removed? */
static bool has_container(const struct shell_server *s)
{
	struct strlist names = { 0 };
	bool has = false;

	if (s->wrappers)
		dir_list(s->wrappers, &names);
	for (size_t i = 0; i < names.count; i++)
		has |= text_starts(names.items[i], "pending.");
	strlist_release(&names);
	return has;
}

void shell_server_stop(struct shell_server *s, struct loop *loop)
{
	proc_stop(s->proc, GRACE_SECONDS);
	/* Ctrl-C during that wait kills the wrappers before they are done. */
	if (has_container(s))
		containers_remove_trials(loop, owner_of(s));
	if (s->wrappers)
		path_remove(s->wrappers);
	free(s->wrappers);
	*s = (struct shell_server){ s->owner };
}
