/*
 * Text to a tree, by cJSON's parser. A guard reads the tokens first, because cJSON lets bad ones
 * pass, has no useful limits, gives no reason for a refusal, and damages NULs, lone surrogates
 * and long numbers. The guard rewrites those few tokens; other text is parsed in place.
 */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/json_scan.h"
#include "base/text.h"

enum {
	EXACT_DIGITS = 15,    /* a double holds any integer this long */
	LONGEST_ROUNDED = 60, /* cJSON reads no more of a number */

	STRINGS = JSON_STRING | JSON_CUT_STRING,
	VALUES = STRINGS | JSON_OPEN | JSON_NUMBER | JSON_BAD_NUMBER | JSON_WORD | JSON_NON_FINITE,
};

struct guard {
	struct json_scanner scan;
	enum json_rules rules;
	struct json_error error;
	struct buf rewritten; /* what cJSON is given for the text before `copied` */
	size_t copied;
	bool has_long_number;
};

static bool reject(struct guard *g, size_t offset, const char *why)
{
	g->error = (struct json_error){ offset, why };
	return false;
}

static bool reject_size(struct guard *g, size_t offset, const char *why)
{
	g->error = (struct json_error){ offset, why, .is_limit = true };
	return false;
}

/* Drops the bytes from start to end; the caller adds what stands in for them. */
static struct buf *replace(struct guard *g, size_t start, size_t end)
{
	buf_add(&g->rewritten, g->scan.text + g->copied, start - g->copied);
	g->copied = end;
	return &g->rewritten;
}

/* The value of the \uXXXX at an offset in the current token, or -1. */
static long unicode_escape(const struct json_scanner *s, size_t offset)
{
	char digits[5] = "";

	if (s->end - offset < 6 || memcmp(s->text + offset, "\\u", 2) != 0)
		return -1;
	memcpy(digits, s->text + offset + 2, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* The size of the escape at an offset, or 0 if it is invalid. */
static size_t guard_escape(struct guard *g, size_t offset)
{
	char letter = g->scan.text[offset + 1];
	long code = unicode_escape(&g->scan, offset);

	if (code < 0)
		return letter && strchr("\"\\/bfnrt", letter) ? 2 : 0;
	if (code / 0x400 == 0xD800 / 0x400 &&
	    unicode_escape(&g->scan, offset + 6) / 0x400 == 0xDC00 / 0x400)
		return 12;
	if (code >= 0xD800 && code <= 0xDFFF)
		utf8_add(replace(g, offset, offset + 6), (uint32_t)code);
	else if (!code)
		buf_adds(replace(g, offset, offset + 6), JSON_NUL);
	return 6;
}

static bool guard_string(struct guard *g, bool is_closed)
{
	const struct json_scanner *s = &g->scan;
	size_t i = s->has_escapes ? s->start : s->end;

	for (size_t size; i < s->end; i += size) {
		unsigned char c = (unsigned char)s->text[i];

		if (c == '\\' && i + 1 == s->end)
			break;
		size = c == '\\' ? guard_escape(g, i) : 1;
		if (!size)
			return reject(g, i, "a string has an invalid escape");
		if (c < ' ' && g->rules == JSON_STRICT)
			return reject(g, i, "a string has an unescaped control character");
		if (!c)
			buf_adds(replace(g, i, i + 1), JSON_NUL);
	}
	return is_closed || reject(g, i, "a string is never closed");
}

static bool is_long_number(const struct json_scanner *s)
{
	size_t len = s->end - s->start, i = s->start + 1;

	while (len > EXACT_DIGITS && i < s->end && is_digit(s->text[i]))
		i++;
	return len > (i == s->end ? EXACT_DIGITS : LONGEST_ROUNDED);
}

static bool guard_token(struct guard *g, enum json_token token)
{
	const struct json_scanner *s = &g->scan;

	if (token & STRINGS)
		return guard_string(g, token == JSON_STRING);
	if (token == JSON_BAD_NUMBER ||
	    (token == JSON_NON_FINITE && g->rules == JSON_STRICT && s->text[s->start] == '-'))
		return reject(g, s->start, "a number is malformed");
	if (token == JSON_NON_FINITE && g->rules == JSON_STRICT)
		return reject(g, s->start, "a value, comma or quote is missing or misplaced");
	if (token == JSON_NON_FINITE) {
		buf_adds(replace(g, s->start, s->end), "null");
	} else if (token == JSON_NUMBER && is_long_number(s)) {
		buf_addc(replace(g, s->start, s->end), '0');
		g->has_long_number = true;
	}
	return s->depth <= JSON_MAX_DEPTH ||
	       reject_size(g, s->start, "it nests deeper than 200 levels");
}

static bool reject_misplaced(struct guard *g, unsigned allowed, bool is_nested)
{
	const struct json_scanner *s = &g->scan;
	bool at_end = s->start == s->len;

	if (allowed == JSON_END)
		return reject(g, s->start, "more text follows the value");
	if (at_end && is_nested)
		return reject(g, s->start, "it ends before its last bracket");
	if (!at_end && (unsigned char)s->text[s->start] < ' ')
		return reject(g, s->start, "it holds a control character");
	if (!at_end && (allowed & VALUES) == STRINGS && is_alnum(s->text[s->start]))
		return reject(g, s->start, "a key is not in quotes");
	return reject(g, s->start, "a value, comma or quote is missing or misplaced");
}

/* Follows which tokens may come next, so that the error is about the first fault. */
static bool guard_text(struct guard *g)
{
	struct json_scanner *s = &g->scan;
	char closers[JSON_MAX_DEPTH + 1] = "";
	unsigned allowed = VALUES;
	int values = 0;

	for (;;) {
		char closer = closers[s->depth];
		enum json_token token = json_next_token(s);

		if (!(token & allowed) || (token == JSON_CLOSE && s->text[s->start] != closer))
			return reject_misplaced(g, allowed, closer);
		if (token == JSON_END)
			return true;
		/* An item starts at a comma, or just after an opening bracket. */
		if (allowed & JSON_CLOSE && token != JSON_CLOSE && ++values > JSON_MAX_VALUES)
			return reject_size(g, s->start, "it holds more than 2 million values");
		if (!guard_token(g, token))
			return false;
		if (token == JSON_OPEN) {
			closers[s->depth] = s->text[s->start] == '{' ? '}' : ']';
			allowed = JSON_CLOSE | (closers[s->depth] == '}' ? STRINGS : VALUES);
		} else if (token & (JSON_COMMA | JSON_COLON)) {
			allowed = token == JSON_COMMA && closer == '}' ? STRINGS : VALUES;
		} else if (token == JSON_STRING && (allowed & VALUES) == STRINGS) {
			allowed = JSON_COLON;
		} else {
			allowed = s->depth ? JSON_COMMA | JSON_CLOSE : JSON_END;
		}
	}
}

static void skip_to_value(struct json_scanner *s)
{
	while (!(json_next_token(s) & (VALUES | JSON_END)))
		continue;
}

/* Walks the tree in step with its text, to add what cJSON does not keep. */
static void annotate(cJSON *node, struct json_scanner *s, bool with_lines)
{
	skip_to_value(s);

	int line = s->line;

	if (node->string)
		skip_to_value(s);
	if (cJSON_IsNumber(node) && is_long_number(s)) {
		node->valuestring = xstrndup(s->text + s->start, s->end - s->start);
		cJSON_SetNumberHelper(node, strtod(node->valuestring, NULL));
	}
	if (with_lines)
		json_set_line(node, line);
	json_foreach(child, node)
		annotate(child, s, with_lines);
}

static cJSON *parse(const char *text, size_t len, enum json_rules rules, bool with_lines,
                    struct json_error *problem)
{
	size_t mark = len >= 3 && memcmp(text, UTF8_BOM, 3) == 0 ? 3 : 0;
	struct json_scanner start = { text, len, .end = mark };
	struct guard g = { start, rules, .copied = mark };
	cJSON *root = NULL;

	if (!guard_text(&g)) {
		if (problem)
			*problem = g.error;
	} else if (g.rewritten.len) {
		replace(&g, len, len);
		root = xcheck(cJSON_ParseWithLength(g.rewritten.data, g.rewritten.len));
	} else {
		root = xcheck(cJSON_ParseWithLength(text + mark, len - mark));
	}
	if (root && (with_lines || g.has_long_number))
		annotate(root, &start, with_lines);
	buf_release(&g.rewritten);
	return root;
}

cJSON *json_parse(const char *text, size_t len, enum json_rules rules, struct json_error *problem)
{
	return parse(text, len, rules, false, problem);
}

cJSON *json_parse_with_lines(const char *text, size_t len, struct json_error *problem)
{
	return parse(text, len, JSON_LENIENT, true, problem);
}
