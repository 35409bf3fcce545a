/* Taking out of a manifest what only its user should see: all of a launch script but the server. */
#ifndef STORE_SHAREABLE_H
#define STORE_SHAREABLE_H

#include "store/manifest.h"

/* With each script cut to its excerpt, and no secret. `to` may be `from`. */
void manifest_copy_shareable(struct manifest *to, const struct manifest *from);

/* Drops each compose override that says too much. Takes NULL. */
void bisect_drop_private_overrides(struct bisect_record *result);

#endif
