/* Doctor's rules for a server's log. */
#ifndef DOCTOR_LOG_RULES_H
#define DOCTOR_LOG_RULES_H

#include "base/error.h"
#include "doctor/finding.h"

/* Adds at most one remark for each rule, however often it matches. The path "-" is standard input.
 */
int log_check(const char *path, struct doctor_findings *findings, struct error *err);

#endif
