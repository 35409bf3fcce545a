/* Doctor's rules for how a server is started. */
#ifndef LAUNCH_LAUNCH_RULES_H
#define LAUNCH_LAUNCH_RULES_H

#include "launch/flag.h"
#include "launch/remark.h"

/*
 * Adds at most one remark for each rule. It reads the situation's setup, which may be
 * SETUP_UNSEEN, and its server and live settings, which may be empty. It contacts nothing.
 */
void launch_check(const struct situation *at, const char *unread_variables,
                  struct remarks *remarks);

#endif
