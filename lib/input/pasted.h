/* Undoing or naming what web pages, word processors and terminals do to pasted text. */
#ifndef INPUT_PASTED_H
#define INPUT_PASTED_H

#include "base/error.h"
#include "base/json.h"
#include "input/script.h"

/* Wrappings, in pasted.c. Lines keep their numbers. */

/* Removes a Markdown fence and the prose around it, quote marks, prompts and leading // lines. */
void pasted_unwrap(struct buf *text);

/* The size of a shell's prompt at the start of a line, with its blanks; or 0. "#" is none. */
size_t pasted_prompt(const char *line);

/*
 * If the line at `from` has a prompt, removes the one before each command, and the
 * "> " of its further lines if they all have it.
 */
void pasted_strip_prompts(struct buf *text, size_t from);

/* Commands, in pasted_command.c. */

/* Reads the text, and sets the range of the server's tokens; *end is 0 if it runs no program. */
typedef struct script find_server_fn(const char *text, size_t *first, size_t *end);

/*
 * Unwraps a launch command, and repairs stray and lost backslashes. Refuses one that is too
 * long, has an open quote, or has typeset characters for syntax. To be freed.
 */
char *pasted_launch_command(const char *text, find_server_fn *find_server, struct error *err);

/*
 * Refuses a word of qwendiag's own command line that pasting has damaged: the value of the named
 * option, or for a NULL option, a word that is neither an option nor a value.
 */
int pasted_check_argument(const char *option, const char *word, struct error *err);

/* What to add to the message about an unknown option, or NULL. */
const char *pasted_option_hint(const char *option);

/* JSON, in pasted_json.c. */

struct paste_error {
	size_t offset;
	const char *cause, *remedy;
	bool by_pasting; /* no program would have written it so */
};

/* Two of the causes. */
extern const char pasted_too_deep[], pasted_odd_space[];

/* Does s start a JSON object with a key, or what is left of one after pasting? */
bool pasted_opens_object(const char *s);

/*
 * The length of the object or array that starts the text, with mistake->cause NULL;
 * or 0 at the first thing that has no place in JSON. It knows tokens, not grammar.
 */
size_t pasted_scan_json(const char *text, size_t len, struct paste_error *mistake);

/* Restates the problem that json_parse() had with the text, with a remedy. */
struct paste_error pasted_explain_json(const char *text, size_t len,
                                       const struct json_error *problem);

#endif
