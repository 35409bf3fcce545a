/* Reading the words of a shell command, without running or expanding anything. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/buf.h"

/* Past white space and backslash line ends. */
const char *shell_skip(const char *text);

/*
 * Adds the word that starts the text, with its quoting removed, and returns
 * what follows it; NULL if a quote is never closed. Knows '...', "...",
 * $'...' and backslashes.
 */
const char *shell_word(const char *text, struct buf *word);

#endif
