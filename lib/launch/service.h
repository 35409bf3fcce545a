/* A compose service as a setup, and a changed setup as an override file. No I/O. */
#ifndef LAUNCH_SERVICE_H
#define LAUNCH_SERVICE_H

#include "launch/setup.h"

/* Picks from the "services" of `docker compose config`. wanted may be NULL. */
const cJSON *service_choose(const cJSON *services, const char *wanted, struct error *err);

/* uninterpolated is the same service from `config --no-interpolate`, or NULL. */
void service_read(struct setup *setup, const cJSON *service, const cJSON *uninterpolated);

/* Where this machine reaches it; NULL if that cannot be told. To be freed. */
char *service_url(const cJSON *service, const struct setup *setup);

/* The YAML that turns the service into this setup. While measuring, restarts are turned off. */
char *service_override(const cJSON *service, const struct setup *setup, bool measuring);

#endif
