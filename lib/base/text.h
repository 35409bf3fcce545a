/* Searching and decoding text, independent of the locale. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/buf.h"

#define UTF8_INVALID 0xFFFD
#define UTF8_BOM "\xEF\xBB\xBF"

static inline bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_alpha(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_alnum(char c)
{
	return is_alpha(c) || is_digit(c);
}

/* Unlike strchr(), never true of NUL. */
static inline bool is_among(char c, const char *characters)
{
	return c && strchr(characters, c);
}

static inline char to_lower(char c)
{
	return (char)(is_alpha(c) ? c | 0x20 : c);
}

static inline const char *text_or(const char *text, const char *absent)
{
	return text ? text : absent;
}

/* These four take NULL, which equals, starts and ends with nothing. */
bool text_equal(const char *a, const char *b);
bool text_equal_nocase(const char *a, const char *b);
bool text_starts(const char *s, const char *prefix);
bool text_ends(const char *s, const char *suffix);

/* Is s one of the space-separated words? */
bool text_is_one_of(const char *s, const char *words);

const char *text_find(const char *s, size_t len, const char *needle);
const char *text_find_last(const char *s, size_t len, const char *needle);
const char *text_find_nocase(const char *s, const char *needle);

/* Does s hold any of the '|'-separated phrases, in either case? */
bool text_mentions(const char *s, const char *phrases);

const char *text_skip_space(const char *s);
void text_trim(const char **s, size_t *len);
bool text_is_blank(const char *s, size_t len);

/* FNV-1a. Stored files hold these, so it must never change. */
uint64_t text_hash(const char *s);

/* The line, counted from 1, on which a byte stands. */
int text_line_at(const char *s, size_t offset);

/* Adds "; did you mean 'x'?" if one of the names is close to word, and says whether it did. */
bool text_suggest(struct buf *out, const char *word, const struct strlist *names);

/*
 * Decodes the character at s, where len > 0, and returns its size. A byte
 * that starts no valid character has size 1 and the value UTF8_INVALID.
 */
size_t utf8_decode(const char *s, size_t len, uint32_t *code);
void utf8_add(struct buf *out, uint32_t code);
size_t utf8_count(const char *s, size_t len);

/* The start of the character that holds s[offset]. */
size_t utf8_floor(const char *s, size_t offset);

#endif
