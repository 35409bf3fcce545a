/*
 * The shell text that starts a server, from one line to a whole script. It finds
 * the server among wrappers (uv run, docker run, bash -c '...') and edits only
 * what must change, so that the result can be pasted back. Edits return new text.
 */
#ifndef CONFIG_COMMAND_H
#define CONFIG_COMMAND_H

#include "base/error.h"
#include "base/json.h"
#include "server/dialect.h"

/* The text as the rest of this module wants it; see pasted_launch_command(). NULL on error. */
char *command_repair(const char *text, struct error *err);

/* From the program or image; NULL if there is none that is known. */
const struct dialect *command_dialect(const char *text);
const struct dialect *image_dialect(const char *image);

/* For a wrapper or a renamed build: from options that only one server has; or NULL. */
const struct dialect *options_dialect(const char *text);

/* Why the server could not be started by it, or NULL. */
const char *command_obstacle(const char *text);

/* The server's arguments as written. If the program is unknown, those of the likeliest command. */
void command_args(const char *text, struct strlist *args);
char *command_with_args(const char *text, const struct strlist *args);

/* What the text assigns to a variable, or NULL. To be freed. */
char *command_env(const char *text, const char *name);

/* Does it give the variable a value? NAME=${NAME:-1} only gives a default. */
bool command_assigns(const char *text, const char *name, bool defaults_too);

/* A NULL value unsets it. */
char *command_with_env(const char *text, const char *name, const char *value);

/* Sets it at the top of the script, or else just before the server's command. */
char *command_with_export(const char *text, const char *name, const char *value, bool at_top);

/* NULL unless it is a `docker run`. To be freed. */
char *command_image(const char *text);

/* Registers the keys and tokens in it as secrets. */
void command_note_secrets(const char *text);

/*
 * Registers the secrets that the server may learn and log: from the files that the text sources,
 * qwendiag's environment, and from env, which maps names to values. script is its path, or NULL.
 */
void command_note_environment(const char *text, const char *script, const cJSON *env);

/*
 * What may be shared of it, without secrets: the server's command and the variables that bear on
 * the server. Wherever something is left out, it says REDACTED. To be freed.
 */
char *command_excerpt(const char *text);

/* If the text starts with the prefix, replaces the script that follows by its excerpt. */
void command_cut_to_excerpt(char **text, const char *prefix);

/* Has an excerpt lost whole commands or comments? */
bool command_is_excerpt(const char *text);

/* Is a variable one that servers or their libraries read, or its value too plain to be private? */
bool variable_is_public(const char *name, const char *value);

/* Is it named like those that this server reads? */
bool variable_is_servers(const struct dialect *dialect, const char *name);

#endif
