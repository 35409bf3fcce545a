/* A patch is an object of request fields, laid over a request by request_patch(). */
#ifndef SERVER_PATCH_H
#define SERVER_PATCH_H

#include "base/error.h"
#include "server/dialect.h"

/* As a field's value, this stands for a string that is new in each request. */
#define FRESH_VALUE "$fresh"

/* Reads "key=value" into a patch. The key may be dotted; a value that is not JSON is a string. */
int patch_assign(cJSON *patch, const char *assignment, struct error *err);

void patch_turn_thinking_off(cJSON *patch, const struct dialect *dialect);

/* Adds the assignments that make up a patch. */
void patch_assignments(const cJSON *patch, struct strlist *out);

/* From now on, redacts the values of its fields that are named like secrets. */
void patch_hide_secrets(const cJSON *patch);

/*
 * Servers say nothing about a field that they do not know or cannot read, so a
 * typo looks like a setting without effect. Adds a warning for each likely one.
 */
void patch_doubts(const cJSON *patch, const struct dialect *dialect, struct strlist *warnings);

/* Adds a warning if some of a saved request's settings or tools do not survive another route. */
void patch_translation_doubts(const cJSON *request, const struct dialect *server,
                              const struct protocol *to, struct strlist *warnings);

#endif
