/*
 * The file that a Slurm job writes on another machine. It may hold secrets, so it is private, lies
 * outside the run directory, and lasts only as long as the job. It is copied into a server's log.
 */
#ifndef LAUNCH_JOB_OUTPUT_H
#define LAUNCH_JOB_OUTPUT_H

#include "base/error.h"
#include "base/loop.h"
#include "launch/server_log.h"

/* Starts as { 0 }. */
struct job_output {
	char *path;
	struct server_log *log;
	struct timer *timer;
	long copied;

	/* What it has said so far. */
	bool port_was_free, port_was_taken;
	bool could_not_bind;
	bool was_ended_by_slurm;
};

/* For the job to run first, to be freed. Only on its node can a port be seen to be somebody's. */
char *job_output_port_check(int port);

/* In the current folder, which the nodes must share. To be freed. */
char *job_output_path(const char *job_name);

/* Makes the file, and copies from it while the loop turns. */
int job_output_open(struct job_output *o, const char *job_name, struct server_log *log,
                    struct loop *loop, struct error *err);
void job_output_copy(struct job_output *o);

/* Copies the rest, and removes the file. */
void job_output_close(struct job_output *o);

#endif
