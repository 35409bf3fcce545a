/* Asking Docker and Podman about their containers. */
#ifndef LAUNCH_CONTAINER_H
#define LAUNCH_CONTAINER_H

#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"
#include "base/loop.h"

/* On each container that qwendiag runs for a trial; its value says for whom. */
#define TRIAL_LABEL "qwendiag.trial"

/* The override file with which it changes a compose service. */
#define TRIAL_OVERRIDE "qwendiag-override.yaml"

/* The strings are borrowed from `inspected`, which holds secrets and must not be stored. */
struct container {
	const char *engine; /* "docker" or "podman" */
	cJSON *inspected;
	const char *id, *name;
	pid_t pid; /* of its first process, where the engine runs; 0 unless it is running */
	bool is_running, uses_host_network;
	bool is_attached; /* made without -d, so that a unit or a supervisor may be running it */
	bool is_trial;    /* qwendiag made it, so it is not the user's server */

	/* From Compose's labels, or NULL; also for `compose run`. Commas separate the files. */
	const char *project, *service, *config_files, *env_files, *working_dir;
};

struct container_list {
	struct container *items;
	size_t count;
	bool has_engine; /* is any installed? */
	char *problem;   /* why an installed one could not be asked, in its own words; or NULL */
};

/* The running containers of every engine that answers within a few seconds. */
struct container_list containers_running(struct loop *loop);
void container_list_release(struct container_list *list);

/* One container, running or not. engine must outlive it. Release it only after success. */
int container_inspect(struct container *c, struct loop *loop, const char *engine, const char *name,
                      struct error *err);
void container_release(struct container *c);

/* The port inside it to which this TCP port of the host is published, or 0. host may be NULL. */
int container_port_behind(const struct container *c, const char *host, int host_port);

/* Where this machine reaches a port inside it; NULL if that is not published. To be freed. */
char *container_url(const struct container *c, int port);

const char *container_label(const struct container *c, const char *name);

/* Makes a compose project the one that its labels name. Returns why it cannot, to be freed; or
 * NULL. */
char *container_take_project(cJSON *project, const struct container *container);

/* What `image inspect` says, or NULL. */
cJSON *container_image(struct loop *loop, const char *engine, const char *name);

/* Those whose TRIAL_LABEL is `owner`. */
void containers_remove_trials(struct loop *loop, const char *owner);

/* Runs the engine with the space-separated words, and then `last`. out and err may be NULL. */
int engine_run(struct loop *loop, const char *engine, const char *words, const char *last,
               struct buf *out, struct error *err);

/* Where a list of folders such as PATH has the program, or NULL. To be freed. */
char *program_find(const char *name, const char *folders);

#endif
