/* Patterns for the lines of a log, as data/log-rules.yaml describes them. */
#ifndef DOCTOR_PHRASES_H
#define DOCTOR_PHRASES_H

#include <stdint.h>

#include "base/json.h"

enum { PAIR_BITS = 4096 };

struct log_line {
	const char *text;
	const char
		*own_end; /* where a client's or the model's words start, which may say anything */
	int64_t number;
	/* Hashes of its adjacent characters, which rule out most phrases. */
	uint8_t pairs[PAIR_BITS / 8];
};

struct log_line log_line_of(const char *text, int64_t number);

/* Starts as { 0 }. */
struct phrases {
	struct phrase *items;
	size_t count;
};

/* Adds one pattern, or a list of them, or nothing for NULL. */
void phrases_add(struct phrases *list, const cJSON *source);
void phrases_release(struct phrases *list);

/* Does the line match one of them, which starts among the server's own words? */
bool phrases_match(const struct phrases *list, const struct log_line *line);

/* The text of that one's first group, to be freed; NULL if none matches. */
char *phrases_capture(const struct phrases *list, const struct log_line *line);

#endif
