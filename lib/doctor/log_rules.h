/* Applies data/log-rules.yaml to a server's log. */
#ifndef DOCTOR_LOG_RULES_H
#define DOCTOR_LOG_RULES_H

#include "base/error.h"
#include "doctor/logged_start.h"

/* Adds at most one finding for each rule. For path and text see log_read_lines(). start may be
 * NULL. */
int log_check(const char *path, const struct buf *text, struct logged_start *start,
              struct doctor_findings *findings, struct error *err);

/* What a rule's `check` names; NULL if there is no such function. */
typedef bool log_line_check(const char *line);
log_line_check *log_check_named(const char *name);

#endif
