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
size_t pattern_size(const struct pattern *p); /* compiled, in bytes */

enum pattern_result { PATTERN_ABSENT, PATTERN_FOUND, PATTERN_GAVE_UP };

/* Work is bounded: a pattern that backtracks out of hand gives up, and so does not match. */
enum pattern_result pattern_search(const struct pattern *p, const char *text, size_t len);
bool pattern_matches(const struct pattern *p, const char *text, size_t len);

/* What its first group matched, to be freed; NULL if nothing did. */
char *pattern_capture(const struct pattern *p, const char *text, size_t len);

#endif
