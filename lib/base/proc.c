#include "base/proc.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/file.h"

/* NOLINTNEXTLINE(readability-redundant-declaration): no header declares it on macOS */
extern char **environ;

#define POLL_SECONDS 0.01

enum {
	KILL_WAIT_SECONDS = 60, /* a process in a GPU driver can take long to die */
	FINISH_SECONDS = 60,
	CAPTURE_MAX_BYTES = 16 << 20,
	FDS_TO_CLOSE = 8192,
};

/*
 * The guard ends a child's process group if qwendiag dies. It reads the group's number from the
 * child itself, so that no moment is unguarded. Then "ok" from qwendiag dismisses it, and the end
 * of the pipe means that qwendiag died. $1 and $2 are the spec's finish_seconds and may_outlive.
 * Its waits are bounded, since kill -0 finds a zombie, which a container may never reap.
 */
static const char guard_script[] =
	"exec 3>&2 2>/dev/null\n"
	"read group && [ $group != ok ] || exit; read word && exit\n"
	"lives() { kill -0 $1 && { [ ! -f /proc/1/stat ] || grep -qs \"$2\" /proc/[0-9]*/stat; }; "
	"}\n"
	"await() { n=$1; shift; while lives \"$@\"; do\n"
	"  [ $n -gt 0 ] || return 1; sleep 1; n=$((n-1)); done; }\n"
	"end() { kill -$1 -$group; await 20 -$group \") [^Z] [0-9]* $group \"; }\n"
	"await $1 $group \"^$group .*) [^Z] \"; $2 || end TERM || end KILL";

/* Each guard has this as its standard output, and so shares the lock. */
static int folder_lock = -1;

/* Each guard has this as its standard error. The heir reads it to its end, and then runs that. */
static int heir_pipe = -1;

static const char heir_script[] =
	"qwendiag_all=; while IFS= read -r qwendiag_line; do\n"
	"qwendiag_all=\"$qwendiag_all$qwendiag_line\n\"; done; eval \"$qwendiag_all\"";

struct heir {
	pid_t pid;
};

struct output_pipe {
	struct proc *proc;
	struct event *event; /* NULL once closed */
	int fd;
};

struct proc {
	struct loop *loop;
	struct proc_spec spec;
	pid_t pid, guard;
	int guard_fd;
	bool exited, gone;
	int code;
	struct output_pipe pipes[2];
};

static void close_pipe(struct output_pipe *out)
{
	if (!out->event)
		return;
	event_free(out->event);
	close(out->fd);
	out->event = NULL;
}

/* False if there is nothing to read just now. */
static bool read_pipe(struct output_pipe *out)
{
	const struct proc_spec *spec = &out->proc->spec;
	char block[1 << 16];
	ssize_t got = out->event ? read(out->fd, block, sizeof(block)) : 0;

	if (got > 0)
		spec->output(spec->arg, out != out->proc->pipes, block, (size_t)got);
	else if (got == 0 || (errno != EAGAIN && errno != EINTR))
		close_pipe(out);
	return got > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *out)
{
	(void)fd;
	(void)what;
	read_pipe(out);
}

static void drain(struct proc *p)
{
	enum { MOST_BLOCKS = 64 };

	for (size_t i = 0; i < ARRAY_LEN(p->pipes); i++)
		for (int n = 0; n < MOST_BLOCKS && read_pipe(&p->pipes[i]); n++)
			;
}

/* In the child. A negative descriptor stands for /dev/null. */
static _Noreturn void exec_child(char **argv, const struct proc_spec *spec, const int fds[3],
                                 int guard_fd)
{
	int null = open("/dev/null", O_RDWR);

	setpgid(0, 0);
	if (guard_fd >= 0)
		dprintf(guard_fd, "%ld\n", (long)getpid());
	for (int fd = 0; fd < 3; fd++)
		dup2(fds[fd] < 0 ? null : fds[fd], fd);
	for (int fd = 3; fd < FDS_TO_CLOSE; fd++)
		close(fd);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (spec->limits)
		proc_limits_apply(spec->limits);
	if (spec->has_whole_env)
		environ = xcalloc(1, sizeof(*environ));
	json_foreach(variable, spec->env) {
		if (cJSON_IsString(variable))
			setenv(variable->string, variable->valuestring, 1);
		else
			unsetenv(variable->string);
	}
	if (!spec->folder || chdir(spec->folder) == 0)
		execvp(argv[0], argv);
	fprintf(stderr, "cannot run '%s': %s\n", argv[0], strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

/*
 * The loop's handlers write to a pipe that a child shares until it execs. A signal that was meant
 * for the child would then stop this program.
 */
static pid_t fork_without_handlers(void)
{
	sigset_t all, before;
	struct sigaction action;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	pid_t pid = fork();
	int fork_errno = errno;

	for (int number = 1; pid == 0 && number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	errno = fork_errno;
	return pid;
}

static pid_t spawn(char **argv, const struct proc_spec *spec, const int fds[3], int guard_fd)
{
	pid_t pid = fork_without_handlers();

	if (pid == 0)
		exec_child(argv, spec, fds, guard_fd);
	/* The parent sets the group too, since either process may run first. */
	if (pid > 0)
		setpgid(pid, pid);
	return pid;
}

cJSON *proc_own_environment(void)
{
	cJSON *env = json_new_object();

	for (char **entry = environ; *entry; entry++) {
		char *name = xstrndup(*entry, strcspn(*entry, "="));

		if ((*entry)[strlen(name)])
			cJSON_AddStringToObject(env, name, *entry + strlen(name) + 1);
		free(name);
	}
	return env;
}

bool proc_lock_folder(const char *path)
{
	if (folder_lock < 0)
		folder_lock = open(path, O_RDONLY | O_CLOEXEC);
	/* Some network file systems have no locks, which is no reason to refuse. */
	return folder_lock < 0 || flock(folder_lock, LOCK_EX | LOCK_NB) == 0 ||
	       errno != EWOULDBLOCK;
}

static void start_guard(struct proc *p)
{
	char seconds[16], *spares = p->spec.may_outlive ? "true" : "false";
	char *argv[] = { "/bin/sh", "-c", (char *)guard_script, "guard", seconds, spares, NULL };
	int ends[2];

	if (pipe(ends) < 0)
		return;
	snprintf(seconds, sizeof(seconds), "%d", p->spec.finish_seconds);
	p->guard = spawn(argv, &(struct proc_spec){ 0 }, (int[]){ ends[0], folder_lock, heir_pipe },
	                 -1);
	p->guard_fd = ends[1];
	close(ends[0]);
}

static void dismiss_guard(struct proc *p)
{
	if (p->guard_fd < 0)
		return;
	if (write(p->guard_fd, "ok\n", 3) < 0 && p->guard > 0)
		kill(p->guard, SIGKILL);
	close(p->guard_fd);
	while (p->guard > 0 && waitpid(p->guard, NULL, 0) < 0 && errno == EINTR)
		;
}

/* Returns the end for the child to write to, or -1. */
static int open_pipe(struct proc *p, struct output_pipe *out)
{
	int ends[2];

	*out = (struct output_pipe){ p };
	if (!p->spec.output || pipe(ends) < 0)
		return -1;
	out->fd = ends[0];
	evutil_make_socket_nonblocking(out->fd);
	out->event = xcheck(
		event_new(loop_base(p->loop), out->fd, EV_READ | EV_PERSIST, on_readable, out));
	event_add(out->event, NULL);
	return ends[1];
}

struct proc *proc_start(struct loop *loop, const struct proc_spec *spec, struct error *err)
{
	struct proc *p = xmalloc(sizeof(*p));
	char **argv = xcalloc(spec->argv->count + 1, sizeof(char *));

	*p = (struct proc){ loop, *spec, .guard_fd = -1 };
	memcpy(argv, spec->argv->items, spec->argv->count * sizeof(char *));
#ifdef __linux__
	/* In a container nobody else may reap orphans, and a zombie keeps its group alive. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
	start_guard(p);

	int fds[3] = { -1, open_pipe(p, &p->pipes[0]), open_pipe(p, &p->pipes[1]) };

	p->pid = spawn(argv, spec, fds, p->guard_fd);
	if (p->pid < 0)
		error_setup(err, "cannot start '%s': %s", argv[0], strerror(errno));
	for (int i = 1; i < 3; i++)
		if (fds[i] >= 0)
			close(fds[i]);
	free(argv);
	if (p->pid < 0) {
		proc_abandon(p);
		return NULL;
	}
	return p;
}

static void reap(struct proc *p)
{
	int status;

	/* Once the group is gone, its number may be reused by another process. */
	if (p->gone)
		return;
	for (pid_t pid; (pid = waitpid(-p->pid, &status, WNOHANG | WUNTRACED)) > 0;) {
		bool wants_terminal = WIFSTOPPED(status) &&
		                      (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU);

		if (p->exited || (!wants_terminal && (pid != p->pid || WIFSTOPPED(status))))
			continue;
		p->exited = true;
		p->code = WIFEXITED(status)
		                  ? WEXITSTATUS(status)
		                  : EXIT_SIGNALLED + (wants_terminal ? SIGTTIN : WTERMSIG(status));
	}
	p->gone = kill(-p->pid, 0) < 0 && errno == ESRCH;
	p->exited |= p->gone;
	if (p->exited)
		drain(p);
}

bool proc_exited(struct proc *p, int *code)
{
	reap(p);
	*code = p->code;
	return p->exited;
}

bool proc_group_is_gone(struct proc *p)
{
	reap(p);
	return p->gone;
}

void proc_describe_exit(struct buf *out, int code)
{
	if (code == EXIT_SIGNALLED + SIGTTIN)
		buf_adds(out, "asked for input on the terminal, which it cannot have; let sudo and "
		              "ssh work without a prompt");
	else if (code == EXIT_SIGNALLED + SIGKILL)
		buf_adds(out, "was killed by signal 9, as the kernel does when memory runs out");
	else if (code > EXIT_SIGNALLED && code < EXIT_SIGNALLED + NSIG)
		buf_addf(out, "was ended by signal %d", code - EXIT_SIGNALLED);
	else
		buf_addf(out, "exited with status %d", code);
}

/* Ctrl-C during the wait cuts it short. */
static void signal_and_wait(struct proc *p, int number, double seconds)
{
	double deadline = clock_seconds() + seconds;

	if (proc_group_is_gone(p))
		return;
	kill(-p->pid, number);
	kill(-p->pid, SIGCONT);
	while (!proc_group_is_gone(p) && clock_seconds() < deadline &&
	       loop_linger(p->loop, POLL_SECONDS))
		;
}

void proc_stop(struct proc *p, double grace_seconds)
{
	if (!p)
		return;
	signal_and_wait(p, SIGTERM, grace_seconds);
	signal_and_wait(p, SIGKILL, KILL_WAIT_SECONDS);
	proc_abandon(p);
}

void proc_abandon(struct proc *p)
{
	if (!p)
		return;
	dismiss_guard(p);
	close_pipe(&p->pipes[0]);
	close_pipe(&p->pipes[1]);
	free(p);
}

static void capture(void *arg, bool is_stderr, const char *bytes, size_t len)
{
	struct buf *into = ((struct buf **)arg)[is_stderr];

	if (into && into->len < CAPTURE_MAX_BYTES)
		buf_add(into, bytes, len);
}

static int run(struct loop *loop, const struct strlist *argv, const cJSON *env,
               double timeout_seconds, struct buf *buffers[2], bool must_finish)
{
	struct proc_spec spec = { argv, env, .output = capture, .arg = buffers,
		                  .finish_seconds = must_finish ? FINISH_SECONDS : 1 };
	double deadline = clock_seconds() + timeout_seconds;
	struct error err;
	struct proc *p = proc_start(loop, &spec, &err);
	int code = EXIT_CANNOT_RUN;

	if (!p) {
		capture(buffers, true, err.message, strlen(err.message));
		return code;
	}
	while (!proc_exited(p, &code) && clock_seconds() < deadline &&
	       (must_finish || !loop_signal(loop)))
		loop_linger(loop, POLL_SECONDS);
	if (p->exited && code != EXIT_SIGNALLED + SIGTTIN) {
		proc_abandon(p);
		return code;
	}
	code = p->exited ? code : EXIT_TIMEOUT;
	proc_stop(p, 1);
	return code;
}

int proc_run(struct loop *loop, const struct strlist *argv, const cJSON *env,
             double timeout_seconds, struct buf *out, struct buf *errors)
{
	return run(loop, argv, env, timeout_seconds, (struct buf *[]){ out, errors }, true);
}

int proc_try(struct loop *loop, const struct strlist *argv, const cJSON *env,
             double timeout_seconds, struct buf *out, struct buf *errors)
{
	return run(loop, argv, env, timeout_seconds, (struct buf *[]){ out, errors }, false);
}

struct heir *heir_appoint(const struct proc_spec *spec, const char *script, const int outputs[2],
                          struct error *err)
{
	char *argv[] = { "/bin/sh", "-c", (char *)heir_script, "qwendiag-heir", NULL };
	int ends[2];
	pid_t pid = pipe(ends) < 0 ? -1 : fork();

	if (pid < 0) {
		error_setup(err, "cannot start a process: %s", strerror(errno));
		return NULL;
	}
	if (pid == 0) {
		setsid();
		exec_child(argv, spec, (int[]){ ends[0], outputs[0], outputs[1] }, -1);
	}

	struct heir *heir = xmalloc(sizeof(*heir));

	heir->pid = pid;
	heir_pipe = ends[1];
	close(ends[0]);
	if (file_write_fd(heir_pipe, script, strlen(script)) == 0)
		return heir;
	error_setup(err, "cannot prepare to start the server again: %s", strerror(errno));
	heir_free(heir);
	return NULL;
}

void heir_succeed(struct heir *heir)
{
	(void)heir;
	close(heir_pipe);
	heir_pipe = -1;
}

pid_t heir_pid(const struct heir *heir)
{
	return heir->pid;
}

bool heir_exited(struct heir *heir, int *code)
{
	int status;

	if (waitpid(heir->pid, &status, WNOHANG) != heir->pid)
		return false;
	*code = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
	return true;
}

void heir_free(struct heir *heir)
{
	if (heir && heir_pipe >= 0) {
		kill(heir->pid, SIGKILL);
		heir_succeed(heir);
	}
	free(heir);
}
