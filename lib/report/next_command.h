/* The qwendiag commands that reports suggest. Each works when pasted, from any folder. */
#ifndef REPORT_NEXT_COMMAND_H
#define REPORT_NEXT_COMMAND_H

#include "store/rundir.h"

/* program is how the user calls qwendiag. */
struct buf next_command_begin(const char *program, const char *command);

/* Adds nothing for a NULL value. A secret's place is taken by a shell variable. */
void next_command_add(struct buf *line, const char *option, const char *value);

/* The scenario of one of the run's tasks, with its size. */
void next_command_add_scenario(struct buf *line, const struct rundir *dir,
                               const struct task_record *task);

/* A trial's saved request, as a scenario. */
void next_command_add_saved(struct buf *line, const struct rundir *dir, const struct trial *trial);

/* The server, unless a stranger chose it, and the settings that shape requests. */
void next_command_add_server(struct buf *line, struct server_access access);

/* The whole of a watch in front of a server that is already running. */
struct buf next_command_watch(const char *program, struct server_access access);

/* The directory, and what it takes to reach its server again, or to start it. */
void next_command_add_run(struct buf *line, const struct rundir *dir);

/* --resume, and what the directory could not store. */
void next_command_add_resume(struct buf *line, const struct rundir *dir);

/* A list of the command, or an empty one for NULL. */
cJSON *next_commands_json(const char *command);

#endif
