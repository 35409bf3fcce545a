#include "patch/kinds.h"

const struct patch_kind unit_patches = { 0 };
