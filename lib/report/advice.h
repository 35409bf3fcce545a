/* The commands to try next. Each works when pasted into a shell, from any folder. */
#ifndef REPORT_ADVICE_H
#define REPORT_ADVICE_H

#include "run/summary.h"

struct advice {
	struct suggestion {
		char *command;
		char *reason;
	} *steps;
	size_t count;
};

/* program is how the user calls qwendiag. */
struct advice advise(const struct summary *s, const char *program);
void advice_release(struct advice *advice);

#endif
