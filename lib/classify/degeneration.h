/*
 * Detectors of degenerate text: garbage, loops and word salad. Each
 * judges the tail of one field (thinking, answer, or a call's JSON arguments)
 * in time that does not grow with the text before it.
 */
#ifndef CLASSIFY_DEGENERATION_H
#define CLASSIFY_DEGENERATION_H

#include <stdbool.h>
#include <stddef.h>

#include "classify/mode.h"

/* How the text ends, which sets how much evidence is enough. */
enum text_end {
	TEXT_STREAMING, /* more may come: a grid or a rule may yet end properly */
	TEXT_FINISHED,  /* the server gave a finish reason, which may be wrong */
	TEXT_CUT,       /* the token limit ended it, even if that fell at the end of a line */
	TEXT_DROPPED,   /* it gave none, as Ollama does after some 30 equal tokens */
};

struct degeneration {
	size_t start;       /* the offset at which the text goes wrong */
	char evidence[200]; /* a phrase in lower case, such as "'!' 2048 times in a row" */
};

/* Whatever one of these finds in TEXT_STREAMING, it also finds in the same text finished. */
bool garbage_find(const char *text, size_t len, enum text_end end, struct degeneration *out);
bool loop_find(const char *text, size_t len, enum text_end end, struct degeneration *out);
bool salad_find(const char *text, size_t len, enum text_end end, struct degeneration *out);

/* The part of garbage_find() that does not rest on repetition. */
bool soup_find(const char *text, size_t len, enum text_end end, struct degeneration *out);

/* Judges a text that has ended by its texture. Returns the mode that it resembles, or MODE_OK. */
enum mode junk_find(const char *text, size_t len, struct degeneration *out);

/* The first finding of all these, or MODE_OK. */
enum mode degeneration_find(const char *text, size_t len, enum text_end end,
                            struct degeneration *out);

/* Follows one growing field. Starts as { 0 }. */
struct degeneration_monitor {
	size_t checked;
	bool degenerated;
};

/*
 * Call after each piece, with the whole field so far. Returns 0, or the length
 * of a prefix that one of the detectors above rejects as TEXT_STREAMING. The
 * answer does not depend on how the text was cut into pieces, and once it is
 * not 0 it stays the same.
 */
size_t degeneration_monitor_feed(struct degeneration_monitor *monitor, const char *text,
                                 size_t len);

#endif
