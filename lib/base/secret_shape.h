/* Telling a secret by its looks, or by the name that stands before it. Keeps no state. */
#ifndef BASE_SECRET_SHAPE_H
#define BASE_SECRET_SHAPE_H

#include <stdbool.h>
#include <stddef.h>

enum text_kind {
	/* Prompts, replies and code, which must replay the same: only what is surely a secret. */
	TEXT_CONTENT,
	/* Commands, variables and logs: also what is named as one, and any random string. */
	TEXT_SETTINGS,
};

/*
 * The first secret that starts in [from, end), or NULL. text is where the whole starts, and a NUL
 * follows its end. A secret holds no quote or backslash, so JSON stays valid without it.
 */
const char *shape_find(const char *text, const char *from, const char *end, enum text_kind kind,
                       size_t *len);

/* Does the name end like DB_PASS, apiKey or X-Amz-Signature, and unlike eos_token or key_length? */
bool shape_names_secret(const char *name, size_t len);

/* Does it hold a long run of letters and digits that is neither words nor a hash in hexadecimal? */
bool shape_is_random(const char *value, size_t len);

#endif
