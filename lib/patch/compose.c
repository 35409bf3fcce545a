#include "patch/kinds.h"

const struct patch_kind compose_patches = { 0 };
