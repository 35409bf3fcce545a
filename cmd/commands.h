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

#define HELP_WORDS "help -h --help"

struct command {
	const char *name; /* NULL ends the table */
	int (*run)(const struct options *o, struct error *err);
	const char *arguments; /* as --help shows them */
	const char *summary;
	const struct option *options[11];
};

extern const struct command commands[];

const struct command *command_named(const char *name); /* NULL if there is none */

int cmd_fix(const struct options *o, struct error *err);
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
int cmd_completion(const struct options *o, struct error *err);

/* Catches "bisect spec,thinking", or a space where a comma belongs. */
int check_scenario_arguments(const struct options *o, struct error *err);
int bisect_exit_status(enum bisect_verdict verdict, enum stop stop);

/* Prints a dry run's result. Returns EXIT_OK. */
int print_preview(const struct options *o, const struct preview *preview);

/* Ends the session. A stop signal, or a server that could not be put back, changes the status. */
int finish_session(struct session *session, int status);

/* Prints what may come next on a command line, for the scripts in completions/. */
int complete_line(const char *line);

/* Adds the rows of a table of `list` to an array. Each has a name and an about. */
int list_rows(const char *name, cJSON *rows, struct error *err);
void list_add_row(cJSON *rows, const char *name, const char *about);

#endif
