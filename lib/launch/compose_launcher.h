/* Asking Compose what it makes of a project's files. */
#ifndef LAUNCH_COMPOSE_LAUNCHER_H
#define LAUNCH_COMPOSE_LAUNCHER_H

#include "launch/launcher.h"

/* NULL unless it starts a service of Compose. */
const char *launcher_compose_service(const struct launcher *l);

/*
 * The whole project, with every profile, and with the variables that the edits set; or NULL. The
 * files are read below root, which is "" or a folder that stands for "/".
 */
cJSON *launcher_compose_config(struct launcher *l, const char *root, const struct strlist *edits,
                               struct error *err);

#endif
