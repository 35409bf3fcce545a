/* Doctor's rules for a server's log. */
#ifndef LAUNCH_LOG_RULES_H
#define LAUNCH_LOG_RULES_H

#include "base/error.h"
#include "launch/remark.h"

/* Adds at most one remark for each rule, however often it matches. The path "-" is standard input.
 */
int log_check(const char *path, struct remarks *remarks, struct error *err);

#endif
