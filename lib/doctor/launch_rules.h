/* Applies data/launch-rules.yaml to how a server is started. */
#ifndef DOCTOR_LAUNCH_RULES_H
#define DOCTOR_LAUNCH_RULES_H

#include "doctor/finding.h"
#include "flags/flag.h"

/*
 * Adds at most one finding for each entry of the rules. The context's launch may be CONFIG_UNSEEN,
 * and its server and live settings empty. Contacts nothing.
 */
void launch_check(const struct flag_context *ctx, struct doctor_findings *findings);

#endif
