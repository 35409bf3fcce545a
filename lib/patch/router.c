#include "patch/kinds.h"

const struct patch_kind router_patches = { 0 };
