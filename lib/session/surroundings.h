/* Noting, for a bug report, how the server was started and what it runs on. */
#ifndef SESSION_SURROUNDINGS_H
#define SESSION_SURROUNDINGS_H

#include "session/step.h"

/*
 * Writes environment.json into the directory of a new run, once its server has been reached. A
 * report can do without the file, so nothing fails.
 */
void surroundings_store(const struct step *step);

#endif
