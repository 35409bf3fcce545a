/*
 * The containers that Kubernetes would run, as compose services: see compose_file.h. A variable
 * whose value is not in the file stays in sight as ${NAME}. Both give NULL if there is none.
 */
#ifndef CONFIG_KUBERNETES_H
#define CONFIG_KUBERNETES_H

#include "base/error.h"
#include "base/json.h"

/* From manifests of any kind that holds a pod. Each is named WORKLOAD or WORKLOAD/CONTAINER. */
cJSON *kubernetes_services(const char *path, const char *text, struct error *err);

/* From the values of vLLM's production stack, by data/production-stack.yaml. */
cJSON *helm_services(const char *path, const char *text, struct error *err);

#endif
