#include "base/json_scan.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

static size_t skip_digits(const char *text, size_t len, size_t i)
{
	while (i < len && is_digit(text[i]))
		i++;
	return i;
}

size_t json_number_length(const char *text, size_t len)
{
	size_t start = len && text[0] == '-', end = skip_digits(text, len, start);

	if (end == start || (text[start] == '0' && end > start + 1))
		return 0;
	if (end < len && text[end] == '.') {
		start = end + 1;
		end = skip_digits(text, len, start);
	}
	if (end > start && end < len && to_lower(text[end]) == 'e') {
		start = end + 1;
		start += start < len && (text[start] == '+' || text[start] == '-');
		end = skip_digits(text, len, start);
	}
	return end > start ? end : 0;
}

static enum json_token scan_string(struct json_scanner *s)
{
	const char *p = s->text + s->end, *end = s->text + s->len;

	s->has_escapes = false;
	for (; p < end && *p != '"'; p++) {
		if (*p != '\\' && (unsigned char)*p >= ' ')
			continue;
		s->has_escapes = true;
		p += *p == '\\' && p + 1 < end;
		s->newlines += *p == '\n';
	}
	s->end = (size_t)(p - s->text) + (p < end);
	return p < end ? JSON_STRING : JSON_CUT_STRING;
}

static inline bool take_word(struct json_scanner *s, const char *word)
{
	size_t len = strlen(word);

	if (s->len - s->start < len || memcmp(s->text + s->start, word, len) != 0)
		return false;
	s->end = s->start + len;
	return true;
}

static enum json_token scan_bare_value(struct json_scanner *s)
{
	const char *p = s->text + s->start;

	if (take_word(s, "null") || take_word(s, "true") || take_word(s, "false"))
		return JSON_WORD;
	if (take_word(s, "NaN") || take_word(s, "Infinity") || take_word(s, "-Infinity"))
		return JSON_NON_FINITE;
	if (*p != '-' && !is_digit(*p))
		return JSON_STRAY;

	size_t len = json_number_length(p, s->len - s->start);

	s->end = len ? s->start + len : skip_digits(s->text, s->len, s->end);
	return len ? JSON_NUMBER : JSON_BAD_NUMBER;
}

enum json_token json_next_token(struct json_scanner *s)
{
	while (s->end < s->len && is_space(s->text[s->end]))
		s->newlines += s->text[s->end++] == '\n';
	s->start = s->end;
	s->line = s->newlines + 1;
	if (s->end == s->len)
		return JSON_END;
	switch (s->text[s->end++]) {
	case '"':
		return scan_string(s);
	case '{':
	case '[':
		s->depth++;
		return JSON_OPEN;
	case '}':
	case ']':
		s->depth--;
		return JSON_CLOSE;
	case ',':
		return JSON_COMMA;
	case ':':
		return JSON_COLON;
	default:
		return scan_bare_value(s);
	}
}

size_t json_extent(const char *text, size_t len)
{
	struct json_scanner s = { text, len };

	while (s.end < len && is_space(text[s.end]))
		s.end++;
	if (s.end < len && !is_among(text[s.end], "{[\""))
		return s.end + 1;
	while (!(json_next_token(&s) & (JSON_END | JSON_CUT_STRING)))
		if (!s.depth)
			return s.end;
	return 0;
}
