/* What ulimit, taskset and nice have given a process. */
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/proc.h"

#ifdef __linux__

struct proc_limits {
	struct rlimit limits[RLIM_NLIMITS];
	cpu_set_t cpus;
	int niceness;
};

struct proc_limits *proc_limits_of(pid_t pid)
{
	struct proc_limits *l = xcalloc(1, sizeof(*l));
	bool is_read = sched_getaffinity(pid, sizeof(l->cpus), &l->cpus) == 0;

	for (int i = 0; i < RLIM_NLIMITS; i++)
		is_read &= prlimit(pid, i, NULL, &l->limits[i]) == 0;
	l->niceness = getpriority(PRIO_PROCESS, (id_t)pid);
	if (is_read)
		return l;
	free(l);
	return NULL;
}

void proc_limits_apply(const struct proc_limits *l)
{
	for (int i = 0; i < RLIM_NLIMITS; i++)
		setrlimit(i, &l->limits[i]);
	sched_setaffinity(0, sizeof(l->cpus), &l->cpus);
	setpriority(PRIO_PROCESS, 0, l->niceness);
}

#else

struct proc_limits *proc_limits_of(pid_t pid)
{
	(void)pid;
	return NULL;
}

void proc_limits_apply(const struct proc_limits *l)
{
	(void)l;
}

#endif
