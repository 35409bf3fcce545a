/* Everything that people read leaves through here, so that no secret does. */
#ifndef BASE_TERM_H
#define BASE_TERM_H

#include <stdio.h>

#include "base/json.h"

enum colour { COLOUR_PLAIN, COLOUR_BOLD, COLOUR_DIM, COLOUR_RED, COLOUR_GREEN, COLOUR_YELLOW };

/* Text on its way to one stream. */
struct page {
	FILE *stream;
	bool colour;
	int width;
	struct buf text;
};

/* Colour needs a terminal and no NO_COLOR. */
struct page page_for(FILE *stream);
bool term_is_live(FILE *stream);

/* What is formatted may be foreign: its control characters are made visible, line breaks apart. */
PRINTF(3) void page_add(struct page *page, enum colour colour, const char *format, ...);

/* Foreign text, which stays on one line. */
void page_add_line(struct page *page, enum colour colour, const char *text);

/* Foreign text as a paragraph, indented and wrapped to the page, with a line end. */
void page_wrap(struct page *page, enum colour colour, int indent, const char *text);

/* Adds spaces up to a column of the current line; at least one. */
void page_pad(struct page *page, int column);

/* Starts a line with a name in bold, and pads it to a column. */
void page_label(struct page *page, int column, const char *name);

/* Writes the page and empties it. */
void page_flush(struct page *page);

/* One line of JSON. Frees the tree. */
void print_json(FILE *stream, cJSON *json);

/* "qwendiag: ..." on standard error. */
PRINTF(1) void print_message(const char *format, ...);

#endif
