/* Naming GPUs by what a log or a driver says of them, as data/bug-report.yaml describes. */
#ifndef LAUNCH_GPUS_H
#define LAUNCH_GPUS_H

#include "base/json.h"

/* Adds what one entry of that file finds in the text. */
void gpus_in_text(const cJSON *entry, const char *text, struct strlist *names);

/* Those that the start of a server's log names, each once. */
void gpus_in_log(const char *path, struct strlist *names);

/* Those of the machine whose files lie under root, which is "" for this one. */
void gpus_of_machine(const char *root, struct strlist *names);
char *gpus_nvidia_driver(const char *root); /* NULL if it is not loaded; to be freed */

#endif
