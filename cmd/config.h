/* qwendiag.yaml in the current folder: a project's defaults. */
#ifndef CMD_CONFIG_H
#define CMD_CONFIG_H

#include "input/doc.h"

#define CONFIG_FILE "qwendiag.yaml"

/* The checked file, or an empty mapping if there is none; NULL on error. */
cJSON *config_load(struct error *err);

#endif
