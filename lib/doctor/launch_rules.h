/* Doctor's rules for how a server is started. */
#ifndef DOCTOR_LAUNCH_RULES_H
#define DOCTOR_LAUNCH_RULES_H

#include "doctor/finding.h"
#include "flags/flag.h"

/*
 * Adds at most one remark for each rule. It reads the situation's setup, which may be
 * CONFIG_UNSEEN, and its server and live settings, which may be empty. It contacts nothing.
 */
void launch_check(const struct flag_context *at, const char *unread_variables,
                  struct doctor_findings *findings);

#endif
