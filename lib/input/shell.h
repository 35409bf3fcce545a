/* Reading the words of a shell command, without running or expanding anything. */
#ifndef INPUT_SHELL_H
#define INPUT_SHELL_H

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

/* Adds the text of a here-document, or of PowerShell's @"..."@, with its escapes undone. */
void shell_here_text(const char *text, struct buf *plain);
void shell_powershell_here_text(const char *text, struct buf *plain);

/*
 * If s starts with <<WORD: the line that ends that here-document, or the end of
 * the text. Otherwise NULL. It expands unless the word is quoted.
 */
const char *shell_here_end(const char *s, bool *expands);

const char *shell_next_line(const char *s);

/*
 * The next line that starts outside quotes and here-documents. It will do for
 * JSON, YAML and prose too: an apostrophe, or a quote left open, quotes nothing.
 */
const char *shell_past_line(const char *line);

/* Removes the backslashes that guard quotes from a Windows program's own parser. */
void shell_windows_unescape(struct buf *word);

/* Adds a character that an escape gives by number, joining the halves of a UTF-16 pair. */
void shell_add_unit(struct buf *word, uint32_t unit);

#endif
