/* A server's output: kept in a file without its secrets, with its last lines at hand. */
#ifndef LAUNCH_SERVER_LOG_H
#define LAUNCH_SERVER_LOG_H

#include <stdio.h>

#include "base/buf.h"

/* Starts as { 0 }. A log that cannot be written never stops a run. */
struct server_log {
	FILE *file;
	char *path;
	size_t written;
	struct buf partial[2]; /* an unfinished line of standard output, and of standard error */
	struct buf tail;
	char *arguments;    /* the line that lists them, if there was one */
	bool out_of_memory; /* some line has said so */
};

/* Begins a new one. path may be NULL. */
void server_log_open(struct server_log *log, const char *path);
void server_log_close(struct server_log *log);

/* The signature suits a process's output hook. */
void server_log_add(void *log, bool is_stderr, const char *bytes, size_t len);

/* Adds the last lines, each after a line break and an indent. */
void server_log_tail(struct server_log *log, struct buf *out);

/* What stands between the reason for a failed start and those lines. */
#define LOG_TAIL_FOLLOWS "; its log ends:"

/* Of such a message, the length of the reason alone. */
int reason_length(const char *message);

#endif
