/* A server's log, line by line, however it was saved. */
#ifndef DOCTOR_LOG_LINES_H
#define DOCTOR_LOG_LINES_H

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

/* A line is never empty. It is ASCII without colours, and cut at 32 KiB. Numbers start at 1. */
typedef void log_line_handler(void *arg, const char *line, int64_t number);

/*
 * The path "-" is standard input. text is the log if it has been read already, or else NULL.
 * Fails if the log cannot be read, is compressed or is empty.
 */
int log_read_lines(const char *path, const struct buf *text, log_line_handler *on_line, void *arg,
                   struct error *err);

#endif
