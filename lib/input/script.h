/* A shell script as tokens that remember their place, so that edits leave the rest as typed. */
#ifndef INPUT_SCRIPT_H
#define INPUT_SCRIPT_H

#include "base/buf.h"

enum { COMMAND_MAX_BYTES = 64 << 10, COMMAND_MAX_TOKENS = 4000 };

struct shell_token {
	enum { TOKEN_WORD, TOKEN_REDIRECT, TOKEN_BREAK } kind; /* a break ends a simple command */
	size_t start, end;
	char *value;  /* a word without its quoting; variables stay as they are written */
	bool expands; /* the shell would put something else in its place */

	/* NAME=( is one word. The items follow it, whatever lines they are on, and then a break. */
	bool opens_array, in_array;
};

/* Ends with a break. Comments and here-documents are left out. */
struct script {
	struct shell_token *tokens;
	size_t count;
	bool unclosed; /* a quote or bracket runs to the end */
};

struct script script_read(const char *text);
void script_release(struct script *script);

/* Is it quoted text with blanks? Then its value is shorter, and can be read in turn. */
bool token_holds_words(const struct shell_token *token);

/* Past the words that start at a token: a simple command's, or an array's items. At least one. */
size_t word_run_end(const struct script *script, size_t first);

/* Adds the values of its words. */
void script_words(const char *text, struct strlist *words);

/* The length of the NAME that a word of the form NAME=value starts with; else 0. */
size_t assignment_name(const char *word);

/* The same, also for NAME+=value and NAME[index]=value. */
size_t assigned_name(const char *word);

/* Does the text use $NAME or ${NAME...}? */
bool script_uses_variable(const char *text, const char *name);

#endif
