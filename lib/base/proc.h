/* Child processes. Each leads a process group, and it is the group that is watched and stopped. */
#ifndef BASE_PROC_H
#define BASE_PROC_H

#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"
#include "base/loop.h"

struct proc;

/* Another process's limits, processors and priority, to be freed; NULL if they cannot be read. */
struct proc_limits *proc_limits_of(pid_t pid);
void proc_limits_apply(const struct proc_limits *limits); /* to this one, as far as is allowed */

struct proc_spec {
	const struct strlist *argv;
	const cJSON *env;                 /* variables to set, or if null to unset; may be NULL */
	bool has_whole_env;               /* it gets no others */
	const char *folder;               /* may be NULL */
	const struct proc_limits *limits; /* may be NULL */

	/* Gets what it writes, from the loop. If NULL, that is thrown away. */
	void (*output)(void *arg, bool is_stderr, const char *bytes, size_t len);
	void *arg;

	/*
	 * If this program ends first, even by kill -9, a guard process gives the child so long to
	 * finish, and then ends its group unless that may outlive it.
	 */
	int finish_seconds;
	bool may_outlive;
};

/*
 * Locks a folder until this program has ended, and all its guards have done their work. So whoever
 * gets the lock next meets none of its children. False if another process holds it.
 */
bool proc_lock_folder(const char *path);

/* This program's variables, as an object. To be freed. */
cJSON *proc_own_environment(void);

struct proc *proc_start(struct loop *loop, const struct proc_spec *spec, struct error *err);

/* Has the process that was started ended? *code is as a shell would give it. */
bool proc_exited(struct proc *p, int *code);
bool proc_group_is_gone(struct proc *p);

/* "exited with status 1", "was killed by signal 9 ...". */
void proc_describe_exit(struct buf *out, int code);

/* Asks the group to end, kills it after the grace time, waits until it is gone, and frees p. */
void proc_stop(struct proc *p, double grace_seconds);

/* Frees p and leaves the group running. */
void proc_abandon(struct proc *p);

/* The statuses that a shell or timeout(1) would give. A signal's number is added to the last. */
enum { EXIT_TIMEOUT = 124, EXIT_CANNOT_RUN = 127, EXIT_SIGNALLED = 128 };

/* Runs a command to its end, whatever signals come, and returns its status. A buffer may be NULL.
 */
int proc_run(struct loop *loop, const struct strlist *argv, const cJSON *env,
             double timeout_seconds, struct buf *out, struct buf *errors);

/* The same for a command that need not finish: a stop signal ends it, as the timeout does. */
int proc_try(struct loop *loop, const struct strlist *argv, const cJSON *env,
             double timeout_seconds, struct buf *out, struct buf *errors);

/*
 * An heir is a shell in a session of its own. It runs its script when told to, or else once this
 * program has been killed and the guards have ended its children. There can be one at a time.
 * Of the spec, only the surroundings count.
 */
struct heir *heir_appoint(const struct proc_spec *spec, const char *script, const int outputs[2],
                          struct error *err);
void heir_succeed(struct heir *heir);
pid_t heir_pid(const struct heir *heir);
bool heir_exited(struct heir *heir, int *code);
void heir_free(struct heir *heir); /* ends one that has not succeeded; takes NULL */

#endif
