/* What the benchmarks that run real programs share: sockets, children and a scratch folder. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include <sys/types.h>

#include "base/json.h"

enum { PATIENCE_SECONDS = 60 };

/* Prints the machine's load, and makes the scratch folder, which goes when the program ends. */
void rig_begin(void);

/* Unless ok, says what could not be done, kills the children and exits with 2. */
void need(bool ok, const char *what);

const char *variable(const char *name, const char *fallback);

/* A path in the scratch folder, with nothing at it. To be freed. */
char *scratch_path(const char *name);

/* Makes a new socket send at once, and time out if its peer stalls. */
int socket_tuned(int fd);
int socket_listen(int backlog, int *port);
int socket_connect(int port);

/* A reset leaves no port in TIME_WAIT; there are fewer ports than requests. */
void socket_reset(int fd);

void send_text(int fd, const char *text);
bool receive(int fd, struct buf *into); /* false if no more will come */
void receive_until(int fd, struct buf *into, const char *text);

/* Of a child's whole life. Its peak counts the parent's memory too, so that must stay small. */
struct cost {
	double cpu_seconds, peak_bytes;
	int status; /* -1 if a signal ended it */
};

/* As fork(), but need() knows of the child. */
pid_t child_fork(void);

/*
 * Runs a program with no variable but PATH, and so with no key and no proxy.
 * Not proc_start(), which hides the process id and the resources used.
 */
pid_t child_start(char *const *argv, int stderr_fd);
struct cost child_wait(pid_t pid);

/* The standard output of the program that was started last. To be freed. */
char *child_output(void);
cJSON *child_json(void);

void sort_doubles(double *values, size_t count);

/* Ends a line of figures, and returns its argument. */
bool verdict(bool met);

#endif
