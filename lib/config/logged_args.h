/* The arguments that vLLM and SGLang print when they start, which are Python's repr of them. */
#ifndef CONFIG_LOGGED_ARGS_H
#define CONFIG_LOGGED_ARGS_H

#include "server/dialect.h"

/* The server, if this is such a line of its log, even one that is cut short; otherwise NULL. */
const struct dialect *logged_args_dialect(const char *line);

/*
 * Adds them as they would be typed after the server's program, and registers their secrets.
 * Adds nothing and returns false unless it is such a line, and whole.
 */
bool logged_args_read(const char *line, struct strlist *args);

#endif
