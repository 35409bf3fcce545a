/* Quantities as people read them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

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
