/*
 * Text to a tree, in one pass. cJSON's own parser lets bad tokens pass, damages
 * NULs and long numbers, and calls malloc() some 30 times for one streamed token.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum {
	EXACT_DIGITS = 15, /* a double holds any integer this long */
	LONGEST_ROUNDED = 60,
};

struct parser {
	const char *at, *end;
	enum json_rules rules;
	struct arena *arena; /* NULL for the heap */
	int depth, values;
	const char *why;
};

static bool reject(struct parser *p, const char *why)
{
	p->why = why;
	return false;
}

static size_t bytes_left(const struct parser *p)
{
	return (size_t)(p->end - p->at);
}

/* The grammar has no place for what comes next. */
static bool reject_next(struct parser *p)
{
	if (p->at == p->end && p->depth)
		return reject(p, "it ends before its last bracket");
	if (p->at < p->end && (unsigned char)*p->at < ' ')
		return reject(p, "it holds a control character");
	return reject(p, "a value, comma or quote is missing or misplaced");
}

/* Steps over white space to the next byte; 0 at the end. */
static inline char peek(struct parser *p)
{
	while (p->at < p->end && is_space(*p->at))
		p->at++;
	return p->at < p->end ? *p->at : '\0';
}

static inline bool take(struct parser *p, char c)
{
	bool there = peek(p) == c;

	p->at += there;
	return there;
}

static inline bool take_word(struct parser *p, const char *word)
{
	bool there = bytes_left(p) >= strlen(word) && memcmp(p->at, word, strlen(word)) == 0;

	p->at += there ? strlen(word) : 0;
	return there;
}

static inline void *allocate(const struct parser *p, size_t size)
{
	return p->arena ? arena_alloc(p->arena, size) : xmalloc(size);
}

static inline char *copy_text(const struct parser *p, const char *text, size_t len)
{
	char *copy = memcpy(allocate(p, len + 1), text, len);

	copy[len] = '\0';
	return copy;
}

static inline cJSON *new_node(const struct parser *p)
{
	cJSON *node = allocate(p, sizeof(*node));

	*node = (cJSON){ 0 };
	return node;
}

/* Strings */

/* Steps over the bytes that stand for themselves, and counts them. */
static inline size_t take_plain(struct parser *p)
{
	const char *start = p->at, *s = start;

	while (s < p->end && (unsigned char)*s >= ' ' && *s != '"' && *s != '\\')
		s++;
	p->at = s;
	return (size_t)(s - start);
}

/* The value of the \uXXXX at the position, or -1. */
static long unicode_escape(const struct parser *p)
{
	char digits[5] = "";

	if (bytes_left(p) < 6 || p->at[0] != '\\' || p->at[1] != 'u')
		return -1;
	memcpy(digits, p->at + 2, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static void add_code(struct buf *out, long code)
{
	if (code)
		utf8_add(out, (uint32_t)code);
	else
		buf_adds(out, JSON_NUL);
}

static bool parse_escape(struct parser *p, struct buf *out)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

	if (bytes_left(p) == 1)
		return reject(p, "a string is never closed");

	const char *letter = memchr(letters, p->at[1], strlen(letters));
	long code = letter ? meanings[letter - letters] : unicode_escape(p);

	if (code < 0)
		return reject(p, "a string has an invalid escape");
	p->at += letter ? 2 : 6;

	long low = code >= 0xD800 && code <= 0xDBFF ? unicode_escape(p) : -1;

	if (low >= 0xDC00 && low <= 0xDFFF) {
		code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
		p->at += 6;
	}
	add_code(out, code);
	return true;
}

/* From inside a string to just past its closing quote. */
static bool decode_string(struct parser *p, struct buf *out)
{
	for (;;) {
		const char *plain = p->at;

		buf_add(out, plain, take_plain(p));
		if (p->at == p->end)
			return reject(p, "a string is never closed");
		if (take_word(p, "\""))
			return true;
		if (*p->at == '\\') {
			if (!parse_escape(p, out))
				return false;
		} else if (p->rules == JSON_STRICT) {
			return reject(p, "a string has an unescaped control character");
		} else {
			add_code(out, *p->at++);
		}
	}
}

/* The opening quote has been taken. */
static bool parse_string(struct parser *p, char **out)
{
	const char *start = p->at;
	size_t len = take_plain(p);

	if (take_word(p, "\"")) {
		*out = copy_text(p, start, len);
		return true;
	}

	struct buf text = { 0 };

	buf_add(&text, start, len);

	bool closed = decode_string(p, &text);

	len = text.len;
	/* A prompt can be too large to hold twice. */
	if (closed)
		*out = p->arena ? copy_text(p, text.data, len)
		                : xrealloc(buf_detach(&text), len + 1);
	buf_release(&text);
	return closed;
}

/* Numbers */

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

/* Of at most EXACT_DIGITS. Nearly all numbers are such, and strtod() is slow. */
static double integer_value(const char *text, size_t len)
{
	bool negative = text[0] == '-';
	int64_t value = 0;

	for (size_t i = negative; i < len; i++)
		value = value * 10 + (text[i] - '0');
	return negative ? -(double)value : (double)value;
}

static bool parse_number(struct parser *p, cJSON *node)
{
	size_t len = json_number_length(p->at, bytes_left(p));
	bool integer = skip_digits(p->at, len, 1) == len;
	double value;

	if (!len)
		return reject(p, "a number is malformed");
	if (len > (integer ? EXACT_DIGITS : LONGEST_ROUNDED)) {
		node->valuestring = copy_text(p, p->at, len);
		value = strtod(node->valuestring, NULL);
	} else if (integer) {
		value = integer_value(p->at, len);
	} else {
		char digits[LONGEST_ROUNDED + 1] = "";

		value = strtod(memcpy(digits, p->at, len), NULL);
	}
	node->type = cJSON_Number;
	node->valuedouble = value;
	node->valueint = (int)MIN(MAX(value, INT_MIN), INT_MAX);
	p->at += len;
	return true;
}

/* Values. Each node is in the tree before it is filled, so that a failure leaks nothing. */

static bool parse_value(struct parser *p, cJSON *node);

static bool parse_key(struct parser *p, cJSON *member)
{
	if (take(p, '"'))
		return parse_string(p, &member->string) && (take(p, ':') || reject_next(p));
	return is_alnum(peek(p)) ? reject(p, "a key is not in quotes") : reject_next(p);
}

static cJSON *add_item(const struct parser *p, cJSON *container)
{
	cJSON *item = new_node(p), *first = container->child;

	if (!first)
		return container->child = item->prev = item;
	item->prev = first->prev;
	return first->prev = item->prev->next = item;
}

static bool parse_container(struct parser *p, cJSON *node, int type, char closer)
{
	if (++p->depth > JSON_MAX_DEPTH)
		return reject(p, "it nests deeper than 200 levels");
	p->at++;
	node->type = type;
	while (!take(p, closer)) {
		if (node->child && !take(p, ','))
			return reject_next(p);
		if (++p->values > JSON_MAX_VALUES)
			return reject(p, "it holds more than 2 million values");

		cJSON *item = add_item(p, node);

		if ((type == cJSON_Object && !parse_key(p, item)) || !parse_value(p, item))
			return false;
	}
	p->depth--;
	return true;
}

/* Python writes these for floats that JSON cannot hold. */
static bool take_non_finite(struct parser *p)
{
	return p->rules == JSON_LENIENT &&
	       (take_word(p, "NaN") || take_word(p, "Infinity") || take_word(p, "-Infinity"));
}

static bool parse_value(struct parser *p, cJSON *node)
{
	char c = peek(p);

	if (take_word(p, "\"")) {
		node->type = cJSON_String;
		return parse_string(p, &node->valuestring);
	}
	if (c == '{')
		return parse_container(p, node, cJSON_Object, '}');
	if (c == '[')
		return parse_container(p, node, cJSON_Array, ']');
	if (take_word(p, "null") || take_non_finite(p))
		node->type = cJSON_NULL;
	else if (take_word(p, "true"))
		node->type = cJSON_True;
	else if (take_word(p, "false"))
		node->type = cJSON_False;
	else
		return c == '-' || is_digit(c) ? parse_number(p, node) : reject_next(p);
	return true;
}

static cJSON *parse(struct arena *arena, const char *text, size_t len, enum json_rules rules,
                    struct json_error *problem)
{
	struct parser p = { text, text + len, rules, arena };
	cJSON *root = new_node(&p);

	take_word(&p, "\xEF\xBB\xBF");
	if (parse_value(&p, root) && (peek(&p) || p.at < p.end))
		reject(&p, "more text follows the value");
	if (!p.why)
		return root;
	if (problem)
		*problem = (struct json_error){ (size_t)(p.at - text), p.why };
	if (!arena)
		cJSON_Delete(root);
	return NULL;
}

cJSON *json_parse(const char *text, size_t len, enum json_rules rules, struct json_error *problem)
{
	return parse(NULL, len ? text : "", len, rules, problem);
}

const cJSON *json_parse_in(struct arena *arena, const char *text, size_t len, enum json_rules rules)
{
	return parse(arena, len ? text : "", len, rules, NULL);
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
