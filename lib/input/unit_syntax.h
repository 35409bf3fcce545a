/* The lexers for systemd's files, which look like shell text and follow other rules. */
#ifndef INPUT_UNIT_SYNTAX_H
#define INPUT_UNIT_SYNTAX_H

#include "base/json.h"

/*
 * Reads a line and those that continue it, trimmed, into an empty buffer, and returns what follows.
 * Comments among them are left out; one that stands alone is a line.
 */
const char *unit_line(const char *text, struct buf *line);

enum unit_escapes {
	ESCAPES_KEPT,   /* in a command, an unknown escape stays as it is written */
	ESCAPES_STRICT, /* in a list of variables, it is a fault */
	ESCAPES_NONE,   /* in the value of a $NAME, a backslash only guards what follows */
};

/* Reads a word into an empty buffer, and returns the start of the next; NULL at a fault. */
const char *unit_word(const char *text, enum unit_escapes escapes, struct buf *word);

/* Adds the word, quoted only if it must be. Its % and $ keep their meaning. */
void unit_quote(struct buf *out, const char *word);

/* Sets the variables that the text of an EnvironmentFile= assigns. */
void unit_read_variables(const char *text, cJSON *variables);

/* Adds a line for such a file. */
void unit_write_variable(struct buf *out, const char *name, const char *value);

#endif
