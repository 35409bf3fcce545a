/* Quantities as people type and read them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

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

/* Returned by value, so that format_count(n).s can be an argument of printf(). */
struct figure {
	char s[32];
};

struct figure format_count(int64_t count);    /* 1,904 */
struct figure format_size(int64_t count);     /* 32k; exact, and parse_count() reads it */
struct figure format_seconds(double seconds); /* 20 ms, 0.4 s, 12 s, 3 min, 2 h 10 min */
struct figure format_percent(double rate);    /* 33%, 0.4%; never rounds to 0% or 100% */

static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
