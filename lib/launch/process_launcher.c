/*
 * The user's own process is replaced by test servers, and then started again by an heir (proc.h).
 * Its environment is kept only in memory, by qwendiag and by the heir.
 */
#include "launch/process_launcher.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/term.h"
#include "base/text.h"
#include "config/server_command.h"

enum { GRACE_SECONDS = 20, KILL_WAIT_SECONDS = 60, RETURN_SECONDS = 5 };

/*
 * If the server had not yet been told to stop, it stays, and must not be started twice. Its time of
 * starting tells it from a later process with the same id.
 */
static const char await_end[] =
	"qwendiag_n=30\n"
	"while read -r qwendiag_stat </proc/%ld/stat; do\n"
	"  case $qwendiag_stat in *') Z '*) break;; *' %llu '*) ;; *) break;; esac\n"
	"  [ $((qwendiag_n -= 1)) -gt 0 ] || exit; command -p sleep 1\n"
	"done 2>/dev/null\n";

struct found {
	struct process process;
	char *command, *folder; /* the base may come to be one model's, behind a router */
	cJSON *env;
	struct proc_limits *limits;
	int outputs[2]; /* its own, or -1 */
	char *own_log;  /* made for it, since its terminal or pipe cannot be given back */
	struct launch_config parent; /* the shell that ran it; without a command if none did */

	bool is_stopped;
	pid_t rival; /* what has started the same command again, or 0 */
	struct heir *heir;
	struct proc *proc;      /* the test server */
	struct process changed; /* the heir that was handed a change */
};

static bool finds_running(struct launcher *l)
{
	return process_lives(&((struct found *)l->own)->process);
}

static int open_own_log(struct found *f)
{
	if (f->own_log)
		return open(f->own_log, O_WRONLY | O_APPEND | O_CLOEXEC);
	f->own_log = path_temporary("qwendiag-server-XXXXXX");
	return mkostemp(f->own_log, O_APPEND | O_CLOEXEC);
}

static int reopen_output(struct found *f, const char *link)
{
	char *path = process_link(f->process.pid, link);
	bool is_file =
		path && *path == '/' && (file_is_plain(path) || text_equal(path, "/dev/null"));
	int fd = is_file ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

	free(path);
	return fd >= 0 ? fd : open_own_log(f);
}

static int appoint(struct found *f, const char *command, struct error *err)
{
	struct proc_spec spec = {
		.env = f->env, .has_whole_env = true, .folder = f->folder, .limits = f->limits
	};
	struct buf script = { 0 };

	buf_addf(&script, await_end, (long)f->process.pid, (unsigned long long)f->process.started);
	buf_addf(&script, "exec /usr/bin/env %s </dev/null\n", command);

	struct heir *heir = heir_appoint(&spec, script.data, f->outputs, err);

	buf_release(&script);
	if (!heir)
		return -1;
	heir_free(f->heir);
	f->heir = heir;
	return 0;
}

static int prepare_to_stop(struct launcher *l, struct error *err)
{
	struct found *f = l->own;

	if (!process_lives(&f->process))
		return error_setup(err, "the server, process %ld, has ended", (long)f->process.pid);
	f->outputs[0] = reopen_output(f, "fd/1");
	f->outputs[1] = reopen_output(f, "fd/2");
	return appoint(f, f->command, err);
}

static bool signal_living(const struct process *tree, size_t count, int number)
{
	bool any = false;

	for (size_t i = 0; i < count; i++)
		any |= process_lives(&tree[i]) && kill(tree[i].pid, number) == 0;
	return any;
}

static void await_tree(struct launcher *l, const struct process *tree, size_t count, double seconds)
{
	double deadline = clock_seconds() + seconds;

	while (signal_living(tree, count, 0) && clock_seconds() < deadline)
		loop_linger(l->loop, 0.01);
}

/* Its process group is its terminal's or its script's, so only it and its workers are signalled. */
static void stop_process(struct launcher *l, const struct process *p)
{
	size_t count, kept = 0;
	struct process *tree = process_list(&count);

	for (size_t i = 0; i < count; i++) {
		if (process_lives(p) && process_descends_from(tree[i].pid, p->pid))
			tree[kept++] = tree[i];
		else
			process_release(&tree[i]);
	}
	signal_living(tree, kept, SIGTERM);
	signal_living(tree, kept, SIGCONT);
	await_tree(l, tree, kept, GRACE_SECONDS);
	signal_living(tree, kept, SIGKILL);
	await_tree(l, tree, kept, KILL_WAIT_SECONDS);
	process_list_free(tree, kept);
}

/* A loop that was typed at a prompt, or written in another language, shows only by what it does. */
static int check_stopped(struct launcher *l, struct error *err)
{
	struct found *f = l->own;
	size_t count = 0;
	struct process *all = f->is_stopped && !f->rival ? process_list(&count) : NULL;

	for (const struct process *p = all; p < all + count; p++)
		if (p->session == f->process.session && p->started > f->process.started &&
		    strlist_equal(&p->argv, &f->process.argv) &&
		    !process_descends_from(p->pid, getpid()))
			f->rival = p->parent;
	process_list_free(all, count);
	if (!f->rival)
		return 0;
	return error_setup(err,
	                   "process %ld starts the server again whenever it ends; stop that, and "
	                   "give --server 'COMMAND'",
	                   (long)f->rival);
}

static void stop(struct launcher *l)
{
	struct found *f = l->own;

	stop_process(l, l->is_handed_over ? &f->changed : &f->process);
	f->is_stopped = true;
	proc_stop(f->proc, GRACE_SECONDS);
	f->proc = NULL;
}

static int start(struct launcher *l, const struct launch_config *launch,
                 const struct strlist *edits, struct error *err)
{
	struct found *f = l->own;
	char *words[] = { "/bin/sh", "-c", launch->command };
	struct proc_spec spec = {
		.argv = &(struct strlist){ words, ARRAY_LEN(words) },
		.env = f->env,
		.has_whole_env = true,
		.folder = f->folder,
		.limits = f->limits,
		.output = server_log_add,
		.arg = &l->log,
	};

	(void)edits;
	f->proc = proc_start(l->loop, &spec, err);
	return f->proc ? 0 : -1;
}

static bool has_ended(struct launcher *l, struct buf *how)
{
	struct found *f = l->own;
	int code;

	if (!f->is_stopped && !process_lives(&f->process))
		buf_adds(how, "ended");
	else if (l->is_handed_over ? heir_exited(f->heir, &code)
	                           : f->proc && proc_exited(f->proc, &code))
		proc_describe_exit(how, code);
	else
		return false;
	return true;
}

static void tell_where(const struct found *f, const char *state)
{
	print_message("your server is %s, detached, as process %ld%s%s", state,
	              (long)heir_pid(f->heir), f->own_log ? ", and logs to " : "",
	              text_or(f->own_log, ""));
}

static int hand_over(struct launcher *l, const struct launch_config *launch, struct error *err)
{
	struct found *f = l->own;

	if (appoint(f, launch->command, err) < 0)
		return -1;
	process_read(&f->changed, heir_pid(f->heir));
	heir_succeed(f->heir);
	if (f->own_log)
		tell_where(f, "starting with the change");
	return 0;
}

static int restore(struct launcher *l, struct error *err)
{
	struct found *f = l->own;
	double deadline;
	int code;

	if (check_stopped(l, err) < 0)
		return 0;
	if (!launcher_port_clears(l))
		return error_setup(err,
		                   "something else has started a server on %s:%d, so yours was not "
		                   "started again",
		                   l->endpoint->url.host, l->endpoint->url.port);
	if (l->is_handed_over && appoint(f, f->command, err) < 0)
		return -1;
	heir_succeed(f->heir);
	for (deadline = clock_seconds() + RETURN_SECONDS;
	     clock_seconds() < deadline && !launcher_answers(l); loop_linger(l->loop, 0.02))
		if (heir_exited(f->heir, &code))
			return error_setup(
				err, "your server exited with status %d%s%s; start it again", code,
				f->own_log ? ", and logged to " : "", text_or(f->own_log, ""));
	tell_where(f, clock_seconds() < deadline ? "running again" : "loading again");
	return 0;
}

static void release(struct launcher *l)
{
	struct found *f = l->own;

	heir_free(f->heir);
	for (size_t i = 0; i < ARRAY_LEN(f->outputs); i++)
		if (f->outputs[i] >= 0)
			close(f->outputs[i]);
	process_release(&f->changed);
	process_release(&f->process);
	launch_config_release(&f->parent);
	cJSON_Delete(f->env);
	free(f->limits);
	free(f->command);
	free(f->folder);
	free(f->own_log);
	free(f);
}

/* Read at once, since the shell ends with its server. */
static void read_parent(struct found *f)
{
	struct process above = { 0 };

	for (pid_t pid = f->process.parent; !f->parent.command && process_read(&above, pid) &&
	                                    !process_descends_from(getpid(), pid);
	     pid = process_is(&above, "wrappers") ? above.parent : 0)
		if (above.argv.count > 1 && is_shell(above.argv.items[0]))
			launch_of_process(&f->parent, &above);
	process_release(&above);
}

const struct launch_config *launcher_parent_shell(const struct launcher *l)
{
	const struct found *f = l->own;

	return l->kind->release == release && f->parent.command ? &f->parent : NULL;
}

struct launcher *launcher_for_process(struct loop *loop, const struct process *p)
{
	static const struct launcher_kind kind = {
		.start = start,
		.has_ended = has_ended,
		.check_stopped = check_stopped,
		.prepare_to_stop = prepare_to_stop,
		.stop = stop,
		.finds_running = finds_running,
		.restore = restore,
		.hand_over = hand_over,
		.release = release,
		.restores_after_kill = true,
	};
	struct found *f = xcalloc(1, sizeof(*f));
	struct launcher *l = launcher_new(&kind, f, loop);

	launch_of_process(&l->base, p);
	f->outputs[0] = f->outputs[1] = -1;
	f->process = *p;
	f->process.argv = (struct strlist){ 0 };
	strlist_extend(&f->process.argv, &p->argv);
	f->command = xstrdup(l->base.command);
	f->folder = xstrdup(l->base.folder);
	f->env = json_copy(l->base.inherited);
	read_parent(f);
	f->limits = proc_limits_of(p->pid);
	l->mismatch = process_obstacle(p, &l->base);
	l->caution = process_caution(p);
	l->owner = xasprintf("process %ld, which was started by hand or by a script", (long)p->pid);
	return l;
}
