/* What a server's process shows of its launch, and whether that is enough to start it again. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"
#include "config/server_command.h"
#include "input/script.h"
#include "launch/process_launcher.h"

void launch_of_process(struct launch_config *launch, const struct process *p)
{
	cJSON *env = process_environment(p->pid);
	struct buf words = { 0 }, command = { 0 };

	for (size_t i = 0; i < p->argv.count; i++)
		quote_argument(&words, p->argv.items[i]);
	launch_config_init(launch, CONFIG_SHELL, buf_str(&words));

	/*
	 * The server's own variables are written out, so that a report and a fix show them. A key
	 * is not, since other users can read a command line.
	 */
	json_foreach_safe(variable, env) {
		char *setting = xasprintf("%s=", variable->string);

		if (secret_is_named(variable->string)) {
			if (variable_is_servers(launch->dialect, variable->string))
				secret_add(variable->valuestring);
		} else if (variable_is_servers(launch->dialect, variable->string) &&
		           assignment_name(setting)) {
			buf_adds(&command, setting);
			quote_shell(&command, variable->valuestring);
			buf_addc(&command, ' ');
			json_delete(env, variable);
		}
		free(setting);
	}
	buf_adds(&command, buf_str(&words));
	xtake(&launch->command, buf_detach(&command));
	command_note_secrets(launch->command);
	launch->inherited = env ? env : json_new_object();
	launch->folder = process_link(p->pid, "cwd");
	if (!env)
		launch->unread = xstrdup("the server's variables, which only its own user can see");
	buf_release(&words);
}

static char *in_folder(const char *folder, const char *path)
{
	return *path == '/' ? xstrdup(path) : path_join(folder, path);
}

/* Would its first word start the same program again? */
static bool finds_program(const struct process *p, const struct launch_config *launch)
{
	const char *name = p->argv.items[0];
	char *running = process_link(p->pid, "exe"), *real = NULL;
	struct strlist folders = { 0 };

	strlist_split(&folders,
	              strchr(name, '/') ? "."
	                                : json_string_or(launch->inherited, "PATH",
	                                                 "/usr/local/bin:/usr/bin:/bin"),
	              ':');
	for (size_t i = 0; i < folders.count && !real; i++) {
		char *folder = in_folder(launch->folder, folders.items[i]),
		     *path = in_folder(folder, name);

		real = access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;
		free(path);
		free(folder);
	}

	bool finds = text_equal(real, running);

	strlist_release(&folders);
	free(running);
	free(real);
	return finds;
}

static bool is_readable(const char *folder, const char *name)
{
	char *path = in_folder(folder, name);
	bool is = access(path, R_OK) == 0;

	free(path);
	return is;
}

/* To be freed. Other files, such as a log, need not be there yet. */
static char *missing_input(const struct process *p, const struct launch_config *launch)
{
	char *model = launch_config_model(launch), *missing = NULL;

	for (size_t i = 1; i < p->argv.count && !missing; i++) {
		const char *word = p->argv.items[i];
		bool is_path = *word == '/' || text_starts(word, "./") || text_starts(word, "../");
		bool is_input = text_equal(word, model) ||
		                text_equal(word, launch_config_program(launch)) ||
		                text_mentions(path_base(word), ".gguf|.jinja|.yaml|.yml|.ini|.py");

		if (text_starts(word, "/dev/fd/") ||
		    (is_path && is_input && !is_readable(launch->folder, word)))
			missing = xstrdup(word);
	}
	json_foreach(option, dialect_get(launch->dialect, "launch.file_options")) {
		if (missing)
			break;
		missing = launch_config_get(launch, option->valuestring);
		if (missing && (!*missing || is_readable(launch->folder, missing)))
			xreplace(&missing, NULL);
	}
	free(model);
	return missing;
}

static bool repeats_server(const struct process *shell)
{
	struct launch_config launch;

	launch_of_process(&launch, shell);

	bool repeats = launch_reading(&launch)->repeats_server;

	launch_config_release(&launch);
	return repeats;
}

/* What would start it again behind qwendiag's back. */
static char *supervisor_of(const struct process *p)
{
	struct process above = { 0 };
	char *why = NULL;

	for (pid_t pid = p->parent; !why && process_read(&above, pid);) {
		bool is_wrapper = process_is(&above, "wrappers");

		/* A supervisor that qwendiag runs under too has only adopted the server. */
		if (process_descends_from(getpid(), pid))
			break;
		if (process_is(&above, "supervisors"))
			why = xasprintf("it is kept running by '%s'", above.name);
		else if (is_wrapper && repeats_server(&above))
			why = xasprintf("a loop in process %ld starts it again when it ends",
			                (long)pid);
		pid = is_wrapper ? above.parent : 0;
	}
	process_release(&above);
	return why;
}

char *process_caution(const struct process *p)
{
	struct process shell = { 0 };
	const char *script = NULL;
	char *caution = NULL;

	if (process_read(&shell, p->parent) &&
	    is_shell(shell.argv.count ? *shell.argv.items : "") &&
	    !process_descends_from(getpid(), shell.pid))
		for (size_t i = 1; i < shell.argv.count && !script; i++)
			script = *shell.argv.items[i] == '-' ? NULL : shell.argv.items[i];
	if (script && !strchr(script, ' '))
		caution = xasprintf(
			"the script '%s' (process %ld) is not run again, only its server; "
			"if it also runs something else, that may end with it",
			script, (long)shell.pid);
	process_release(&shell);
	return caution;
}

char *process_obstacle(const struct process *p, const struct launch_config *launch)
{
	if (p->user != geteuid() || launch->unread || !launch->folder)
		return xasprintf("it is another user's (id %ld)", (long)p->user);
	if (p->pid == 1 || (p->session == 1 && getsid(0) != 1))
		return xstrdup("this container would end with it");
	if (!process_shares_files(p->pid))
		return xstrdup("it runs in a container or sandbox that no engine here lists");

	char *supervisor = supervisor_of(p);
	const char *job = json_string(launch->inherited, "SLURM_JOB_ID");

	if (supervisor)
		return supervisor;
	if (job && !text_equal(job, getenv("SLURM_JOB_ID")))
		return xstrdup("it is part of a Slurm job");
	if (!dir_exists(launch->folder))
		return xstrdup("the folder in which it was started is gone");
	if (!finds_program(p, launch))
		return xasprintf("its program '%s' has been replaced or moved", p->argv.items[0]);

	char *why = missing_input(p, launch);

	if (why)
		xtake(&why, xasprintf("its file '%s' cannot be read again", why));
	return why;
}
