/* PCRE2 patterns over UTF-8, unanchored, with ^ and $ matching at line ends. */
#ifndef BASE_PATTERN_H
#define BASE_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct pattern;

struct pattern *pattern_new(const char *source, struct error *err);
void pattern_free(struct pattern *p);
const char *pattern_source(const struct pattern *p);

/* Work is bounded: a pattern that backtracks out of hand does not match. */
bool pattern_matches(const struct pattern *p, const char *text, size_t len);

#endif
