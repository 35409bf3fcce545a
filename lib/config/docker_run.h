/* The words of a `docker run` or `podman run`. */
#ifndef CONFIG_DOCKER_RUN_H
#define CONFIG_DOCKER_RUN_H

#include "base/buf.h"

/* One option of `run`, however it was spelled. Starts as { 0 }. */
struct run_option {
	size_t start, count; /* in words */
	char name[32];       /* the long one, such as "--publish" */
	const char *value;   /* NULL for a switch */
	size_t letter;       /* how far a word such as -itp has been read; 0 if to its end */
};

bool docker_is_engine(const char *program);

/* If words[engine] runs a container, the index of the word after `run`; otherwise 0. */
size_t docker_run_start(const struct strlist *words, size_t engine);

/* Walks the options from words[from]. Once it returns false, option->start is at the image. */
bool docker_run_next(const struct strlist *words, size_t from, struct run_option *option);

/* A --volume or --mount as "SOURCE:TARGET", to be freed; NULL for any other option. */
char *docker_run_mount(const struct run_option *option);

/* The host's port, if the option publishes this one of the container; otherwise 0. */
int docker_run_host_port(const struct run_option *option, int port);

#endif
