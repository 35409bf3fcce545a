/* The commands. Each returns an exit status, or -1 with the error set. */
#ifndef CMD_COMMANDS_H
#define CMD_COMMANDS_H

#include "options.h"

enum {
	EXIT_OK = 0,
	EXIT_FAILURES = 1,
	EXIT_BAD_INPUT = 2,
	EXIT_UNTESTABLE = 3,
	EXIT_INCONCLUSIVE = 4,
	EXIT_SIGNAL_BASE = 128,
};

int cmd_run(const struct options *o, struct error *err);
int cmd_bisect(const struct options *o, struct error *err);
int cmd_watch(const struct options *o, struct error *err);
int cmd_shrink(const struct options *o, struct error *err);
int cmd_why(const struct options *o, struct error *err);
int cmd_doctor(const struct options *o, struct error *err);
int cmd_classify(const struct options *o, struct error *err);
int cmd_report(const struct options *o, struct error *err);
int cmd_list(const struct options *o, struct error *err);
int cmd_explain(const struct options *o, struct error *err);
int cmd_sim(const struct options *o, struct error *err);

#endif
