/*
 * What a server's maintainer needs in order to start the same server, as environment.json stores
 * it. It holds no secret and none of the user's folders. Older runs lack the file.
 */
#ifndef STORE_ENVIRONMENT_H
#define STORE_ENVIRONMENT_H

#include "config/public_launch.h"
#include "store/rundir.h"

#define ENVIRONMENT_FILE "environment.json"

/* Starts as { 0 }. What is not known is NULL or empty. */
struct environment {
	struct public_launch launch;
	char *image_digest;
	struct strlist logged_gpus; /* those that the server's log names */

	/* Of this machine, if the server was seen to run on it. */
	struct strlist machine_gpus;
	char *nvidia_driver, *system;
};

int environment_store(const struct environment *e, const struct rundir *dir, struct error *err);

/* A file that is missing or broken says nothing. */
void environment_load(struct environment *e, const struct rundir *dir);
void environment_release(struct environment *e);

#endif
