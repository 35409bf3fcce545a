/* Starting a server as a job of Slurm, from the user's own sbatch script. */
#ifndef LAUNCH_SLURM_LAUNCHER_H
#define LAUNCH_SLURM_LAUNCHER_H

#include "launch/job_output.h"
#include "launch/launcher.h"

struct launcher *launcher_for_slurm(struct loop *loop, const char *script, const char *script_name,
                                    struct error *err);

/* The rest is private to slurm_*.c. */

struct slurm_server {
	struct launch_config launch; /* of the job */
	struct slurm_status status;
	struct job_output output;
	double changed_at; /* when the job was submitted or began to run */
	double looked_at;
	bool may_exist;     /* a job of this name */
	char *cancelled_id; /* of a job that somebody else cancelled, who would not want another */
};

/*
 * Asks Slurm for the job's status, if it is time to, and says whether it answered. The longer
 * nothing has changed, the less often that is.
 */
bool slurm_server_poll(struct launcher *l);

/* Cancels any job, and waits up to so long until it has left the queue. False if it may be left. */
bool slurm_server_cancel(struct launcher *l, double seconds);

/* In slurm_queue.c: submits the job, and waits until it runs or has ended. */
enum launch_result slurm_await_turn(struct launcher *l, struct error *err);

/* In slurm_address.c. The port on the node; 0 if that cannot be told. */
int slurm_server_port(const struct launch_config *launch);

/* Fails if it is plain, before any waiting, that the server could not be reached. */
int slurm_check_reach(struct launcher *l, struct error *err);

/* Points the launcher's endpoint at the job, which is running. */
int slurm_find_server(struct launcher *l, struct error *err);

#endif
