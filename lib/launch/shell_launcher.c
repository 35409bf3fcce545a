/* Starting a server through the shell: by its command, or by start and stop hooks. */
#include <stdlib.h>

#include "base/quote.h"
#include "config/command.h"
#include "config/reading.h"
#include "launch/shell_server.h"

enum {
	GRACE_SECONDS = 20,
	HOOK_SECONDS = 15 * 60,
	DETACH_SECONDS = 3, /* a start hook that takes longer runs in the foreground */
};

struct shell {
	struct shell_server server;
	char *start, *stop; /* the hooks */
	struct proc *proc;  /* of the start hook */

	/* What the hooks are told about the server that is running. */
	struct strlist args;
	cJSON *env;
	char *version;
};

static struct strlist hook_argv(const struct launcher *l, const char *hook)
{
	const struct shell *sh = l->own;
	char *script = launcher_fill(l, sh->version, hook);
	struct strlist argv = shell_argv(script, NULL);

	strlist_extend(&argv, &sh->args);
	free(script);
	return argv;
}

static int run_start_hook(struct launcher *l, bool detached, struct error *err)
{
	struct shell *sh = l->own;
	struct strlist argv = hook_argv(l, sh->start);
	struct proc_spec spec = {
		.argv = &argv,
		.env = sh->env,
		.output = detached ? NULL : server_log_add,
		.arg = &l->log,
		/* A hook that is cut short may not have saved the pid that 'stop' needs. */
		.finish_seconds = detached ? GRACE_SECONDS : DETACH_SECONDS,
		.may_outlive = detached,
	};

	sh->proc = proc_start(l->loop, &spec, err);
	strlist_release(&argv);
	return sh->proc ? 0 : -1;
}

static int start_command(struct launcher *l, const struct launch_config *launch,
                         const struct strlist *edits, struct error *err)
{
	struct shell *sh = l->own;

	(void)edits;
	return shell_server_start(&sh->server, l, launch, err);
}

static bool command_has_ended(struct launcher *l, struct buf *how)
{
	return shell_server_has_ended(&((struct shell *)l->own)->server, how);
}

static void stop_command(struct launcher *l)
{
	shell_server_stop(&((struct shell *)l->own)->server, l->loop);
}

/* A start hook may return once the server is on its way. */
static bool hook_has_failed(struct launcher *l, struct buf *how)
{
	struct shell *sh = l->own;
	int code;

	if (!sh->proc || !proc_exited(sh->proc, &code) || !code)
		return false;
	proc_describe_exit(how, code);
	return true;
}

static void release(struct launcher *l)
{
	struct shell *sh = l->own;

	proc_abandon(sh->proc);
	strlist_release(&sh->args);
	cJSON_Delete(sh->env);
	free(sh->version);
	free(sh->start);
	free(sh->stop);
	free(sh);
}

static char *quoted(const struct strlist *words)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < words->count; i++)
		quote_argument(&text, words->items[i]);
	return buf_detach(&text);
}

static void set_hook_environment(struct launcher *l, const struct launch_config *launch)
{
	struct shell *sh = l->own;
	struct strlist assignments = { 0 }, unset = { 0 };

	xreplace(&sh->version, launch->version);
	strlist_release(&sh->args);
	strlist_extend(&sh->args, &launch_reading(launch)->starts->args);
	cJSON_Delete(sh->env);
	sh->env = json_copy(launch->env);
	json_foreach(variable, launch->env)
		if (cJSON_IsString(variable))
			strlist_addf(&assignments, "%s=%s", variable->string,
			             variable->valuestring);
		else
			strlist_add(&unset, variable->string);

	char *args = quoted(&sh->args), *env = quoted(&assignments), *names = quoted(&unset);

	json_set_string(sh->env, "QWENDIAG_ARGS", args);
	json_set_string(sh->env, "QWENDIAG_ENV", env);
	json_set_string(sh->env, "QWENDIAG_UNSET", names);
	json_set_string(sh->env, "QWENDIAG_COMMAND",
	                launch->kind == CONFIG_UNSEEN ? "" : launch->command);
	free(args);
	free(env);
	free(names);
	strlist_release(&unset);
	strlist_release(&assignments);
}

static int start_hook(struct launcher *l, const struct launch_config *launch,
                      const struct strlist *edits, struct error *err)
{
	(void)edits;
	set_hook_environment(l, launch);
	return run_start_hook(l, false, err);
}

/* The hook's status is ignored: it fails if the server has died, and the port shows the truth. */
static void run_stop_hook(struct launcher *l)
{
	struct shell *sh = l->own;
	struct strlist argv = hook_argv(l, sh->stop);
	struct buf output = { 0 };

	proc_run(l->loop, &argv, sh->env, HOOK_SECONDS, &output, &output);
	server_log_add(&l->log, true, buf_str(&output), output.len);
	buf_release(&output);
	strlist_release(&argv);
}

static void stop_hook(struct launcher *l)
{
	struct shell *sh = l->own;
	int code;
	/* A start hook that is still at work may start the server just after 'stop' has looked. */
	bool is_starting = l->loading && sh->proc && !proc_exited(sh->proc, &code);

	run_stop_hook(l);
	proc_stop(sh->proc, GRACE_SECONDS);
	sh->proc = NULL;
	if (is_starting)
		run_stop_hook(l);
}

static bool finds_running(struct launcher *l)
{
	struct http_result result;

	cJSON_Delete(endpoint_fetch(l->endpoint, url_api(&l->endpoint->url, "/models"), NULL, 10,
	                            &result));
	return result.outcome == HTTP_DONE && result.status < 500;
}

static int restore_by_hook(struct launcher *l, struct error *err)
{
	struct shell *sh = l->own;
	int code = 0;

	/* A stop hook may return early, or fail. */
	if (!launcher_port_clears(l))
		return error_setup(
			err,
			"%s:%d still answers after the 'stop' hook, perhaps with a change "
			"that was only for the test; stop that server%s",
			l->endpoint->url.host, l->endpoint->url.port,
			l->found_running ? ", and start yours again" : "");
	if (!l->found_running)
		return 0;
	set_hook_environment(l, &l->base);
	if (run_start_hook(l, true, err) < 0)
		return -1;

	double deadline = clock_seconds() + DETACH_SECONDS;

	/* A start hook may never return, so wait only briefly and then leave it running. */
	while (!proc_exited(sh->proc, &code) && clock_seconds() < deadline)
		loop_linger(l->loop, 0.02);
	return code ? error_setup(err,
	                          "the start hook failed with status %d; start your server again",
	                          code)
	            : 0;
}

static struct launcher *shell_launcher(const struct launcher_kind *kind, struct loop *loop,
                                       const char *command, const char *script, struct error *err)
{
	char *repaired = command ? command_repair(command, err) : NULL;

	if (command && !repaired)
		return NULL;

	struct launcher *l = launcher_new(kind, xcalloc(1, sizeof(struct shell)), loop);

	launch_config_init(&l->base, repaired ? CONFIG_SHELL : CONFIG_UNSEEN, repaired);
	l->base.script = xstrdup(script);
	launch_config_guess_dialect(&l->base);
	l->url = repaired ? launch_config_url(&l->base) : NULL;
	free(repaired);
	return l;
}

struct launcher *launcher_for_command(struct loop *loop, const char *command,
                                      const char *script_name, struct error *err)
{
	static const struct launcher_kind kind = {
		.start = start_command,
		.has_ended = command_has_ended,
		.stop = stop_command,
		.release = release,
	};

	return shell_launcher(&kind, loop, command, script_name, err);
}

struct launcher *launcher_for_hooks(struct loop *loop, const char *start, const char *stop,
                                    const char *command, struct error *err)
{
	static const struct launcher_kind kind = {
		.start = start_hook,
		.has_ended = hook_has_failed,
		.stop = stop_hook,
		.inherit = set_hook_environment,
		.finds_running = finds_running,
		.restore = restore_by_hook,
		.release = release,
	};
	struct launcher *l = shell_launcher(&kind, loop, command, NULL, err);
	struct shell *sh = l ? l->own : NULL;

	if (sh) {
		sh->start = xstrdup(start);
		sh->stop = xstrdup(stop);
		set_hook_environment(l, &l->base);
		command_note_secrets(start);
	}
	return l;
}
