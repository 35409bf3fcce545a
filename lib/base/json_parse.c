/*
 * cJSON checks the grammar and builds the tree. A scan comes first: it checks
 * the tokens that cJSON lets pass, bounds the tree, and rewrites the rare
 * tokens that cJSON would damage. Ordinary text is parsed in place.
 */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

/* Opens a string that stands in for a number. The byte never occurs in UTF-8. */
#define NUMBER_MARK "\xFF"

enum {
	EXACT_DIGITS = 15, /* a double holds any integer this long */
	CJSON_NUMBER_MAX = 60,
};

struct scan {
	const char *text;
	size_t len, pos;
	enum json_rules rules;
	struct buf rewritten; /* the new form of text[0..copied) */
	size_t copied;
	bool marked;
	const char *why;
};

static bool reject(struct scan *s, const char *why)
{
	s->why = why;
	return false;
}

/* Drops len bytes at the position; the caller adds what stands in for them. */
static struct buf *replace(struct scan *s, size_t len)
{
	buf_add(&s->rewritten, s->text + s->copied, s->pos - s->copied);
	s->copied = s->pos += len;
	return &s->rewritten;
}

static bool looking_at(const struct scan *s, const char *word)
{
	return s->len - s->pos >= strlen(word) && memcmp(s->text + s->pos, word, strlen(word)) == 0;
}

/* The value of the \uXXXX at an offset, or -1. */
static long unicode_escape(const struct scan *s, size_t at)
{
	char digits[5] = "";

	if (s->len - at < 6 || s->text[at] != '\\' || s->text[at + 1] != 'u')
		return -1;
	memcpy(digits, s->text + at + 2, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static bool scan_escape(struct scan *s)
{
	if (s->pos + 1 == s->len)
		return reject(s, "a string is never closed");
	if (s->text[s->pos + 1] && strchr("\"\\/bfnrt", s->text[s->pos + 1])) {
		s->pos += 2;
		return true;
	}

	long code = unicode_escape(s, s->pos);

	if (code < 0)
		return reject(s, "a string has an invalid escape");
	if (code >> 10 == 0xD800 >> 10 && unicode_escape(s, s->pos + 6) / 0x400 == 0xDC00 >> 10)
		s->pos += 12;
	else if (code >= 0xD800 && code <= 0xDFFF)
		utf8_add(replace(s, 6), (uint32_t)code);
	else if (code == 0)
		buf_adds(replace(s, 6), JSON_NUL);
	else
		s->pos += 6;
	return true;
}

static bool scan_string(struct scan *s)
{
	for (s->pos++; s->pos < s->len;) {
		unsigned char c = (unsigned char)s->text[s->pos];

		if (c == '"') {
			s->pos++;
			return true;
		}
		if (c == '\\') {
			if (!scan_escape(s))
				return false;
		} else if (c < ' ' && s->rules == JSON_STRICT) {
			return reject(s, "a string has an unescaped control character");
		} else if (c == 0) {
			buf_adds(replace(s, 1), JSON_NUL);
		} else if (c == (unsigned char)NUMBER_MARK[0]) {
			utf8_add(replace(s, 1), UTF8_INVALID);
		} else {
			s->pos++;
		}
	}
	return reject(s, "a string is never closed");
}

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

static bool scan_number(struct scan *s)
{
	const char *number = s->text + s->pos;
	size_t len = json_number_length(number, s->len - s->pos);

	if (!len)
		return reject(s, "a number is malformed");
	if (len > CJSON_NUMBER_MAX || (len > EXACT_DIGITS && skip_digits(number, len, 1) == len)) {
		buf_addf(replace(s, len), "\"" NUMBER_MARK "%.*s\"", (int)len, number);
		s->marked = true;
	} else {
		s->pos += len;
	}
	/* As a string, a long number would pass for a key. */
	while (s->pos < s->len && is_space(s->text[s->pos]))
		s->pos++;
	return !looking_at(s, ":") || reject(s, "a key is not in quotes");
}

/* Python writes these for floats that JSON cannot hold. */
static bool scan_non_finite(struct scan *s)
{
	static const char *const words[] = { "NaN", "Infinity", "-Infinity" };

	for (size_t i = 0; s->rules == JSON_LENIENT && i < ARRAY_LEN(words); i++) {
		if (looking_at(s, words[i])) {
			buf_adds(replace(s, strlen(words[i])), "null");
			return true;
		}
	}
	return false;
}

static bool scan_tokens(struct scan *s)
{
	long depth = 0, values = 0;

	while (s->pos < s->len) {
		char c = s->text[s->pos];

		if (c == '"') {
			if (!scan_string(s))
				return false;
			continue;
		}
		if ((c == 'N' || c == 'I' || c == '-') && scan_non_finite(s))
			continue;
		if (c == '-' || is_digit(c)) {
			if (!scan_number(s))
				return false;
			continue;
		}
		if (c == '{' || c == '[' || c == ',') {
			if (c != ',' && ++depth > JSON_MAX_DEPTH)
				return reject(s, "it nests deeper than 200 levels");
			if (++values > JSON_MAX_VALUES)
				return reject(s, "it holds more than 2 million values");
		} else if (c == '}' || c == ']') {
			depth--;
		} else if ((unsigned char)c < ' ' && !is_space(c)) {
			return reject(s, "it holds a control character");
		}
		s->pos++;
	}
	return depth <= 0 || reject(s, "it ends before its last bracket");
}

static void restore_numbers(cJSON *node)
{
	if (cJSON_IsString(node) && text_starts(node->valuestring, NUMBER_MARK)) {
		memmove(node->valuestring, node->valuestring + 1, strlen(node->valuestring));
		node->valuedouble = strtod(node->valuestring, NULL);
		node->type = cJSON_Number;
	}
	json_foreach(child, node)
		restore_numbers(child);
}

static cJSON *build(struct scan *s)
{
	const char *text = s->text, *end = NULL;
	size_t len = s->len;

	if (s->copied) {
		replace(s, 0);
		text = s->rewritten.data;
		len = s->rewritten.len;
	}

	cJSON *root = cJSON_ParseWithLengthOpts(text, len, &end, false);
	size_t used = end ? (size_t)(end - text) : 0;

	if (root && text_is_blank(text + used, len - used)) {
		if (s->marked)
			restore_numbers(root);
		return root;
	}
	s->pos = MIN(used, s->len);
	s->why = root ? "more text follows the value"
	              : "a value, comma or quote is missing or misplaced";
	cJSON_Delete(root);
	return NULL;
}

cJSON *json_parse(const char *text, size_t len, enum json_rules rules, struct json_error *problem)
{
	struct scan s = { .text = text, .len = len, .rules = rules };
	cJSON *root = scan_tokens(&s) ? build(&s) : NULL;

	if (!root && problem)
		*problem = (struct json_error){ s.pos, s.why };
	buf_release(&s.rewritten);
	return root;
}

size_t json_extent(const char *text, size_t len)
{
	bool quoted = false;
	long depth = 0;

	for (size_t i = 0; i < len; i++) {
		char c = text[i];

		if (quoted && c == '\\')
			i++;
		else if (c == '"')
			quoted = !quoted;
		else if (!quoted)
			depth += (c == '{' || c == '[') - (c == '}' || c == ']');
		if (!quoted && depth <= 0)
			return i + 1;
	}
	return 0;
}
