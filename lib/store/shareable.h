/* Taking out of a manifest what only its user should see: all of a launch script but the server. */
#ifndef STORE_SHAREABLE_H
#define STORE_SHAREABLE_H

#include "base/json.h"

/* Cuts each script to its excerpt. Doing so again changes nothing. */
void make_manifest_shareable(cJSON *manifest);

/* Drops from a bisect's result, which may be NULL, a compose override that says too much. */
void make_result_shareable(cJSON *result);

#endif
