#include "rig.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "input/text_file.h"

#ifdef __APPLE__
#define MAXRSS_BYTES 1
#else
#define MAXRSS_BYTES 1024
#endif

extern char **environ;

static char *folder, *output_path;
static pid_t *children;
static size_t child_count;

static void clean_up(void)
{
	while (child_count) {
		kill(children[0], SIGKILL);
		child_wait(children[0]);
	}
	if (folder)
		path_remove(folder);
}

void rig_begin(void)
{
	char *path = path_join(variable("TMPDIR", "/tmp"), "qwendiag-XXXXXX");
	double load = 0;

	signal(SIGPIPE, SIG_IGN);
	need(mkdtemp(path), "make a folder");
	folder = path;
	output_path = scratch_path("output");
	atexit(clean_up);
	getloadavg(&load, 1);
	printf("load average %.1f on %ld cores\n", load, sysconf(_SC_NPROCESSORS_ONLN));
}

void need(bool ok, const char *what)
{
	if (ok)
		return;
	fprintf(stderr, "could not %s (last error: %s)\n", what, strerror(errno));
	exit(2);
}

const char *variable(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value ? value : fallback;
}

char *scratch_path(const char *name)
{
	char *path = path_join(folder, name);

	path_remove(path);
	return path;
}

/* Sockets */

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
		                     .sin_port = htons((uint16_t)port),
		                     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

int socket_tuned(int fd)
{
	struct timeval timeouts = { PATIENCE_SECONDS };
	int on = 1;

	need(fd >= 0, "open a socket");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeouts, sizeof(timeouts));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeouts, sizeof(timeouts));
	return fd;
}

int socket_listen(int backlog, int *port)
{
	struct sockaddr_in address = loopback(0);
	socklen_t len = sizeof(address);
	int fd = socket_tuned(socket(AF_INET, SOCK_STREAM, 0));

	need(bind(fd, (struct sockaddr *)&address, len) == 0 && listen(fd, backlog) == 0 &&
	             getsockname(fd, (struct sockaddr *)&address, &len) == 0,
	     "listen");
	*port = ntohs(address.sin_port);
	return fd;
}

int socket_connect(int port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket_tuned(socket(AF_INET, SOCK_STREAM, 0));

	need(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0, "connect");
	return fd;
}

void socket_reset(int fd)
{
	struct linger none = { 1, 0 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof(none));
	close(fd);
}

void send_text(int fd, const char *text)
{
	need(file_write_fd(fd, text, strlen(text)) == 0, "send");
}

bool receive(int fd, struct buf *into)
{
	static char block[1 << 16];
	ssize_t len = read(fd, block, sizeof(block));

	buf_add(into, block, (size_t)MAX(len, 0));
	return len > 0;
}

void receive_until(int fd, struct buf *into, const char *text)
{
	while (!strstr(buf_str(into), text))
		need(receive(fd, into), "receive all that was sent");
}

/* Children */

pid_t child_fork(void)
{
	fflush(stdout);

	pid_t pid = fork();

	need(pid >= 0, "fork");
	if (pid) {
		*PUSH(children, child_count) = pid;
	} else {
		child_count = 0;
		folder = NULL;
	}
	return pid;
}

pid_t child_start(char *const *argv, int stderr_fd)
{
	pid_t pid = child_fork();

	if (pid)
		return pid;
	environ = (char *[]){ xasprintf("PATH=%s", variable("PATH", "")), NULL };
	dup2(stderr_fd, STDERR_FILENO);
	if (freopen(output_path, "w", stdout))
		execvp(argv[0], argv);
	perror(argv[0]);
	_exit(127);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct cost child_wait(pid_t pid)
{
	struct rusage usage = { 0 };
	int status = 0;
	bool exited = wait4(pid, &status, 0, &usage) == pid && WIFEXITED(status);

	for (size_t i = 0; i < child_count; i++)
		if (children[i] == pid)
			children[i] = children[--child_count];
	return (struct cost){ seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
		              (double)usage.ru_maxrss * MAXRSS_BYTES,
		              exited ? WEXITSTATUS(status) : -1 };
}

char *child_output(void)
{
	struct buf text = { 0 };
	struct error err;

	need(file_read_text(output_path, &text, &err) == 0, "read a program's output");
	return buf_detach(&text);
}

cJSON *child_json(void)
{
	char *text = child_output();
	cJSON *json = json_parse(text, strlen(text), JSON_STRICT, NULL);

	free(text);
	return json;
}

/* Figures */

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

void sort_doubles(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
}

bool verdict(bool met)
{
	puts(met ? "" : "  MISSED");
	return met;
}
