/* Slurm's own commands. They turn the loop. None needs accounting, which a cluster may not have. */
#ifndef LAUNCH_SLURM_H
#define LAUNCH_SLURM_H

#include "base/error.h"
#include "base/loop.h"
#include "base/text.h"

/* The jobs of one server, of which there is one at a time. Any member but the name may be NULL. */
struct slurm_job {
	char *name;    /* no other server's has it, so it finds a job whose id is not known */
	char *id;      /* of the latest */
	char *cluster; /* if it is not the local one */
	char *nodes;   /* where the first one ran, and so all later ones must */
};

enum slurm_phase {
	SLURM_QUEUED,
	SLURM_RUNNING,
	SLURM_ENDING,    /* Slurm does not say why until it is over */
	SLURM_ENDED,     /* by itself */
	SLURM_EVICTED,   /* pre-empted, suspended, out of time, or on a node that failed */
	SLURM_CANCELLED, /* by a person */
	SLURM_FORGOTTEN, /* it ended some minutes ago */
};

struct slurm_status {
	enum slurm_phase phase;
	char state[32], reason[128]; /* in Slurm's words */
	char host[256];              /* the node that runs the script */
	char nodes[1024];
	double seconds_left; /* of its time limit; NAN if it has none */
	int code;            /* as a shell would give it */
};

struct slurm_node {
	char address[256];
	bool is_here;   /* it is this machine */
	char fault[32]; /* its state if that lets no job start, such as "drained"; or "" */
};

/*
 * Sets the job's id. folder may be NULL. The error is ERROR_SETUP if it may pass, as when the
 * controller does not answer, and then a job may have been made all the same.
 */
int slurm_submit(struct loop *loop, struct slurm_job *job, const char *script, const char *folder,
                 const char *output, struct error *err);

/* False if the controller does not answer; the status then stays as it was. */
bool slurm_look(struct loop *loop, const struct slurm_job *job, struct slurm_status *status);

/* These two go by its name, whatever signals come, and are false if there is no answer. */
bool slurm_cancel(struct loop *loop, const struct slurm_job *job);
bool slurm_is_gone(struct loop *loop, const struct slurm_job *job);

/* Of these nodes, or with NULL of all: the first address, and whether any is here or at fault. */
bool slurm_describe(struct loop *loop, const struct slurm_job *job, const char *nodes,
                    struct slurm_node *node);

void slurm_job_release(struct slurm_job *job);

#endif
