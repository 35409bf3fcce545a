/*
 * Values as Python and Node print them, read as JSON: dictionaries, lists, tuples, and objects
 * such as Choice(index=0), whose class is dropped. Nothing is evaluated.
 */
#ifndef INPUT_LITERAL_H
#define INPUT_LITERAL_H

#include "input/pasted.h"

struct literal {
	cJSON *value;               /* the caller's; NULL if there is a mistake */
	size_t len;                 /* how far the text was read */
	struct paste_error mistake; /* its offset is len */
	bool has_gaps;              /* something that JSON cannot hold has become null */
};

/* The length of the name that starts s, with any dots within it; or 0. */
size_t literal_name_length(const char *s);

/*
 * Reads the value that starts the text, or a row such as "id='a' done=True", which is how pydantic
 * prints an object. It ends at a NUL. Nodes have their lines, counted from the text's first.
 */
struct literal literal_parse(const char *text);

#endif
