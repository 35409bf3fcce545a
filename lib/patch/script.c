#include "patch/kinds.h"

const struct patch_kind script_patches = { 0 };
