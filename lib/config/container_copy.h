/* From what `docker inspect` or `podman inspect` says of a container to its `run`. No I/O. */
#ifndef CONFIG_CONTAINER_COPY_H
#define CONFIG_CONTAINER_COPY_H

#include "base/json.h"

struct container_copy {
	char *text;    /* for a shell: all that follows `run`, except the name */
	cJSON *hidden; /* the variables that the text only names, where null unsets */
	char *unknown; /* the first setting that the text lacks; NULL if it makes the same container
	                */
};

/* image is the `image inspect` of the container's image, and image_name what to call that. */
struct container_copy container_copy_read(const cJSON *container, const cJSON *image,
                                          const char *image_name);
void container_copy_release(struct container_copy *copy);

/* Adds the words of its entrypoint and its command. */
void container_command(const cJSON *container, struct strlist *words);

#endif
