/* Applies data/log-rules.yaml to a server's log. */
#ifndef DOCTOR_LOG_RULES_H
#define DOCTOR_LOG_RULES_H

#include "base/error.h"
#include "doctor/finding.h"

/* Adds at most one finding for each rule. The path "-" is standard input. */
int log_check(const char *path, struct doctor_findings *findings, struct error *err);

/* What a rule's `check` names; NULL if there is no such function. */
typedef bool log_line_check(const char *line);
log_line_check *log_check_named(const char *name);

#endif
