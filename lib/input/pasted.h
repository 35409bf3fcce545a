/* What web pages, word processors and terminals do to text on its way into a file. */
#ifndef INPUT_PASTED_H
#define INPUT_PASTED_H

#include "base/buf.h"
#include "base/json.h"

/* Each gives the size of such a character at the start of s, or 0. */
size_t pasted_space(const char *s); /* no-break, thin or invisible */
size_t pasted_quote(const char *s); /* curly */
size_t pasted_dash(const char *s);  /* anything but ASCII's */

bool pasted_has_space(const char *s);

/* Past white space, those odd spaces included. */
const char *pasted_skip_space(const char *s);

/* The size of a shell's prompt at the start of a line, with its blanks; or 0. A bare "#" is none.
 */
size_t pasted_prompt(const char *line);

/*
 * If the first line has a prompt, removes the one before each command, and the
 * "> " of its further lines if they all have it. Lines keep their numbers.
 */
void pasted_strip_prompts(struct buf *text);

/* Removes the "> " of a Markdown quote, if every line that is not blank has it. */
void pasted_strip_quote_marks(struct buf *text);

/* A mistake in text that was meant as JSON. */
struct paste_error {
	size_t offset;
	const char *cause, *remedy;
	bool by_pasting; /* no program would have written it so */
};

extern const char slip_too_deep[]; /* one of the causes */

/*
 * The length of the object or array that starts the text, with slip->cause NULL;
 * or 0 at the first thing that has no place in JSON. It knows tokens, not grammar.
 */
size_t pasted_scan_json(const char *text, size_t len, struct paste_error *mistake);

/* The problem that json_parse() had with the text, as the person who saved it would want to hear.
 */
struct paste_error pasted_explain_json(const char *text, size_t len,
                                       const struct json_error *problem);

#endif
