/* Comparing a running container with what its compose files give now. No I/O. */
#ifndef CONFIG_SERVICE_DRIFT_H
#define CONFIG_SERVICE_DRIFT_H

#include "base/json.h"

/*
 * What `docker compose up` would change, such as "its variable SPEC_N"; NULL if nothing. To be
 * freed. config is from `compose config`, and image from `image inspect` of the service's image.
 */
char *service_drift(const cJSON *config, const char *name, const cJSON *container,
                    const cJSON *image);

#endif
