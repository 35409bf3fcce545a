/* Lexers for the words of shell commands. Nothing is run or expanded. */
#ifndef INPUT_SHELL_H
#define INPUT_SHELL_H

#include <stdint.h>

#include "base/buf.h"

enum { SHELL_MAX_VARIABLES = 9 };

/* Text without its quoting. Starts as { 0 }, and is released through its value. */
struct shell_text {
	struct buf value; /* variables stay as they are written */

	/* The first few places where the shell would put a variable or a command's output. */
	const char *variables[SHELL_MAX_VARIABLES]; /* in the source */
	size_t variable_count;
};

void shell_note_variable(struct shell_text *text, const char *typed);

/* Adds a character that an escape gives by number, joining the halves of a UTF-16 pair. */
void shell_add_unit(struct buf *value, uint32_t unit);

/* POSIX shells, in shell.c. They quote with '...', "...", $'...' and backslashes. */

/* Would the shell put something else here, outside single quotes? */
bool shell_starts_variable(const char *s);

/* Past white space and backslash line ends. */
const char *shell_skip(const char *text);

/* Reads up to unquoted white space, and returns what follows; NULL if a quote is never closed. */
const char *shell_posix_word(const char *text, struct shell_text *word);

/* The same, for the value alone. */
const char *shell_word(const char *text, struct buf *word);

/* The same in a script, where an operator ends a word, but not within $(...), ${...} or `...`. */
const char *shell_script_word(const char *text, struct shell_text *word);

/* Steps over one escape, quoted stretch or substitution of such a word. value may be NULL. */
const char *shell_piece(const char *text, bool quoted, struct buf *value);

/* Reads the lines of a here-document that expands. */
void shell_here_text(const char *text, const char *end, struct shell_text *out);

/*
 * If s starts with <<WORD: the line that closes that here-document, sought from the next line after
 * `after`, or the end of the text. Otherwise NULL. A pasted one may have a prompt and blanks.
 */
const char *shell_here_end(const char *s, const char *after, bool pasted);

/* Does the here-document that s opens expand? It does unless its word is quoted. */
bool shell_here_expands(const char *s);

const char *shell_next_line(const char *s);

/*
 * The next line that starts outside quotes and here-documents. It will do for
 * JSON, YAML and prose too: an apostrophe, or a quote left open, quotes nothing.
 */
const char *shell_past_line(const char *line);

/* The shells of Windows, in shell_windows.c. Each steps over its own line continuations. */

const char *shell_cmd_word(const char *text, struct shell_text *word);
const char *shell_powershell_word(const char *text, struct shell_text *word);
void shell_powershell_here_text(const char *text, const char *end, struct shell_text *out);

/* Removes the backslashes that guard quotes from a Windows program's own parser. */
void shell_windows_unescape(struct buf *word);

#endif
