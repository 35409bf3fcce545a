/*
 * The keys and tokens that this process knows. Everything that it prints or
 * stores passes through here, so the set is the one piece of global state.
 */
#ifndef BASE_SECRET_H
#define BASE_SECRET_H

#include "base/buf.h"
#include "base/json.h"

#define REDACTED "[redacted]"

/* Whoever quotes part of a text redacts so many bytes around it first, lest a key be cut. */
enum { SECRET_LONGEST = 4096 };

/* Ignores NULL, placeholders such as EMPTY, and values too short to tell from ordinary text. */
void secret_add(const char *value);

/*
 * The same for a key that a proxy's client has sent; their number is limited. Most clients
 * insist on some key, and get a word such as "local", which must not vanish from saved requests.
 */
void secret_add_foreign(const char *value);

/* For a value that may be an ordinary word. It is hidden in settings, and never in a prompt. */
void secret_add_doubtful(const char *value);

/* Adds the secrets that show by their shape or name in a script, a variable or a URL. */
void secret_add_found(const char *settings);

void secret_forget_all(void);

/* Does a header, variable or option of this name usually hold a secret? */
bool secret_is_named(const char *name);

/* Is it a secret, by its name or by the shape of its value? */
bool secret_is_likely(const char *name, const char *value);

/* Hides the known secrets, and whatever has a shape that only secrets have. */
void secret_redact(struct buf *text);
void secret_redact_json(cJSON *node); /* its strings, not its keys */

/* The same with asterisks, so that offsets hold. Says whether there was any. */
bool secret_mask(struct buf *text);

/* For commands, variables and logs: also hides whatever is doubtful, random, or named as one. */
void secret_redact_settings(struct buf *text);

/* Could redacting the text have given this? */
bool secret_could_hide(const char *redacted, const char *text);

#endif
