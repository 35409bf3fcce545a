/* A compose service as a launch configuration, and a changed one as an override file. No I/O. */
#ifndef CONFIG_SERVICE_H
#define CONFIG_SERVICE_H

#include "config/launch_config.h"

/* Picks from the "services" of `docker compose config`. wanted may be NULL. */
const cJSON *service_choose(const cJSON *services, const char *wanted, struct error *err);

/* A copy with single dollar signs, where Compose prints two. */
cJSON *service_unescaped(const cJSON *service);

/* uninterpolated is the same service from `config --no-interpolate`, or NULL. */
void service_read(struct launch_config *launch, const cJSON *service, const cJSON *uninterpolated);

/* Where this machine reaches it; NULL if that cannot be told. To be freed. */
char *service_url(const cJSON *service, const struct launch_config *launch);

/* The YAML that turns the service into this launch. While measuring, restarts are turned off. */
char *service_override(const cJSON *service, const struct launch_config *launch, bool measuring);

#endif
