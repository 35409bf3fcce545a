/*
 * The keys and tokens that this process knows. Everything that it prints or
 * stores passes through here, so the set is the one piece of global state.
 */
#ifndef BASE_SECRET_H
#define BASE_SECRET_H

#include "base/buf.h"
#include "base/json.h"

#define REDACTED "[redacted]"

/* Ignores NULL, placeholders such as EMPTY, and values too short to tell from ordinary text. */
void secret_add(const char *value);

/*
 * The same for one that a client has sent. Clients can send any number, so there is a limit. Most
 * insist on some key, and get a word such as "local", which must not vanish from saved requests.
 */
void secret_add_foreign(const char *value);

/* Does a header, variable or option of this name usually hold a secret? */
bool secret_is_named(const char *name);

const struct strlist *secret_list(void);

void secret_redact(struct buf *text);
void secret_redact_json(cJSON *node); /* its strings, not its keys */

#endif
