/* Seeded text. What a given seed yields is part of the scenario format and must never change. */
#ifndef SCENARIO_GENERATE_H
#define SCENARIO_GENERATE_H

#include "input/doc.h"

/* Replaces each {{NAME}} in a checked scenario with its lines, and removes the 'generate' key. */
int generate_expand(const struct doc *doc, cJSON *scenario);

/*
 * Messages that stand for earlier work and hold about so many bytes of text:
 * files read through read_file, or else pasted by the user.
 */
cJSON *generate_filler(size_t bytes, bool with_calls);

/* At least so many bytes of the same kind of text. To be freed. */
char *generate_sample(size_t bytes, uint64_t seed);

#endif
