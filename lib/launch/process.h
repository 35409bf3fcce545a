/* Other programs' processes, as Linux shows them in /proc. Elsewhere, none is ever found. */
#ifndef LAUNCH_PROCESS_H
#define LAUNCH_PROCESS_H

#include <sys/types.h>

#include "base/json.h"

/* Starts as { 0 }. */
struct process {
	pid_t pid, parent, session;
	uid_t user;
	uint64_t started; /* with the id, it tells this process from any later one */
	char name[16];
	struct strlist argv;
};

/* Releases what it held. False if there is no such process, or it has ended. */
bool process_read(struct process *p, pid_t pid);
void process_release(struct process *p);
bool process_lives(const struct process *p);

/* All that can be seen, to be released with process_list_free(). */
struct process *process_list(size_t *count);
void process_list_free(struct process *list, size_t count);

bool process_descends_from(pid_t pid, pid_t ancestor); /* or is it */

/* Is its name, or that of the script that it runs, in this list of data/processes.yaml? */
bool process_is(const struct process *p, const char *list);

/* These are to be freed, and are NULL unless the process is the user's own. */
cJSON *process_environment(pid_t pid);
char *process_link(pid_t pid, const char *name); /* such as "cwd" or "fd/1" */

/* Does it see the same files as this program? */
bool process_shares_files(pid_t pid);

struct listener {
	bool is_local; /* the address is this machine's */
	bool exists;
	uid_t user;
	pid_t pid; /* 0 if it is another user's */
};

struct listener process_on_port(const char *host, int port);

#endif
