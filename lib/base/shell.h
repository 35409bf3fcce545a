/* Reading the words of a shell command, without running or expanding anything. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include <stdint.h>

#include "base/buf.h"

/* Past white space and backslash line ends. */
const char *shell_skip(const char *text);

/*
 * Adds the word that starts the text, with its quoting removed, and returns
 * what follows it; NULL if a quote is never closed. Knows '...', "...",
 * $'...' and backslashes.
 */
const char *shell_word(const char *text, struct buf *word);

/* The same for the shells of Windows. Each steps over its own line continuations. */
const char *shell_cmd_word(const char *text, struct buf *word);
const char *shell_powershell_word(const char *text, struct buf *word);

/* Removes the backslashes that guard quotes from a Windows program's own parser. */
void shell_windows_unescape(struct buf *word);

/* Adds a character that an escape gives by number, joining the halves of a UTF-16 pair. */
void shell_add_unit(struct buf *word, uint32_t unit);

#endif
