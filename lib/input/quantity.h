/* Quantities as people type them. */
#ifndef INPUT_QUANTITY_H
#define INPUT_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* "90", "90s", "250ms", "15m", "1h30m", "2 hours". */
bool parse_seconds(const char *text, double *seconds);

/* "8192", "8,192", "8k", "1.5M", "5Mtok"; k is 1,000. */
bool parse_count(const char *text, int64_t *count);

/* Splits at commas, but for those within a count: "8,192,32k" is two. */
void split_quantities(struct strlist *list, const char *text);

/* "200M", "2 GB", "512MiB", "100000". */
bool parse_bytes(const char *text, int64_t *bytes);

/* "5%", "5 %" or "0.05". */
bool parse_rate(const char *text, double *rate);

#endif
