#include "input/literal.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/doc.h"
#include "input/pasted_chars.h"

#define INDENT_GUIDE "│" /* of rich's pprint() */

/* The most of something like <object at 0x7f00>. */
enum { DESCRIPTION_MAX_BYTES = 200 };

struct parser {
	const char *at, *start;
	const char *counted; /* line ends before this are in `line` */
	int line, depth, values;
	bool is_indented; /* a line has ended at an opening bracket */
	struct literal result;
};

static cJSON *parse_value(struct parser *p);

static cJSON *fail(struct parser *p, const char *cause, const char *remedy)
{
	p->result.mistake = (struct paste_error){ (size_t)(p->at - p->start), cause, remedy };
	return NULL;
}

static cJSON *fail_here(struct parser *p)
{
	if (!*p->at)
		return fail(p, "it ends before its last bracket", "save all of it");
	if (text_starts(p->at, "...") || text_starts(p->at, "…"))
		return fail(p, "a part is left out at '...'", "save all of it");
	if (*p->at == '\033')
		return fail(p, "it has a terminal's colour codes", "save it without colour");
	if (pasted_quote(p->at))
		return fail(p, "it has curly quotes", "type straight ones");
	return fail(p, "it has text outside quotes", "look for a missing quote, or a cut line");
}

static const char *skip_blanks(const char *s)
{
	while (text_starts(s = pasted_skip_space(s), INDENT_GUIDE))
		s += strlen(INDENT_GUIDE);
	return s;
}

/* Steps over the character if it comes next. */
static bool take(struct parser *p, char c)
{
	p->at = skip_blanks(p->at);
	if (*p->at != c)
		return false;
	p->at++;
	return true;
}

size_t literal_name_length(const char *s)
{
	size_t len = 0;

	while (is_alpha(s[len]) || s[len] == '_' ||
	       (len && (is_digit(s[len]) || (s[len] == '.' && is_alpha(s[len + 1])))))
		len++;
	return len;
}

/* Strings */

static bool opens_string(const char *s)
{
	return is_among(s[*s == 'b' || *s == 'u'], "'\"`");
}

/* The number in so many hexadecimal digits, or -1. */
static long hexadecimal(const char *s, size_t count)
{
	char digits[sizeof("0010FFFF")] = "";

	for (size_t i = 0; i < count; i++) {
		if (!is_among(s[i], "0123456789abcdefABCDEF"))
			return -1;
		digits[i] = s[i];
	}
	return strtol(digits, NULL, 16);
}

/* Takes what follows a backslash, and returns its size. An unknown escape stays as it is. */
static size_t add_escape(struct buf *out, const char *s, bool is_bytes)
{
	static const char letters[] = "ntrbfv\\'\"`/", meanings[] = "\n\t\r\b\f\v\\'\"`/";
	size_t digits = *s == 'x' ? 2 : *s == 'u' ? 4 : *s == 'U' ? 8 : 0;
	long code = digits ? hexadecimal(s + 1, digits) : -1;

	if (is_among(*s, letters)) {
		buf_addc(out, meanings[strchr(letters, *s) - letters]);
		return 1;
	}
	if (code < 0 || code > 0x10FFFF) {
		buf_addc(out, '\\');
		return 0;
	}

	long low = code / 0x400 == 0xD800 / 0x400 && text_starts(s + 1 + digits, "\\u")
	                   ? hexadecimal(s + 1 + digits + strlen("\\u"), 4)
	                   : -1;

	if (low / 0x400 == 0xDC00 / 0x400) {
		code = 0x10000 + (code % 0x400) * 0x400 + low % 0x400;
		digits += strlen("\\uDC00");
	}
	if (!code)
		buf_adds(out, JSON_NUL);
	else if (is_bytes && *s == 'x')
		buf_addc(out, (char)code);
	else
		utf8_add(out, (uint32_t)code);
	return 1 + digits;
}

/*
 * A printed string has its line ends as escapes, so a real one is where it was wrapped. rich, which
 * indents, wraps between words, and drops the space if the line is full.
 */
static bool add_quoted(struct parser *p, struct buf *out)
{
	bool is_bytes = *p->at == 'b';

	p->at += is_alpha(*p->at);

	const char stops[] = { *p->at, '\\', '\n', '\0' };
	const char *line = p->at;

	for (p->at++; *p->at && *p->at != stops[0];) {
		size_t plain = strcspn(p->at, stops);

		buf_add(out, p->at, plain);
		p->at += plain;
		if (*p->at == '\\') {
			p->at += 1 + (p->at[1] == '\n');
			p->at += add_escape(out, p->at, is_bytes);
		} else if (*p->at == '\n') {
			if (p->is_indented && p->at[-1] != ' ' &&
			    memchr(line, ' ', (size_t)(p->at - line)))
				buf_addc(out, ' ');
			line = ++p->at;
		}
	}
	if (!*p->at)
		return fail(p, "a string is never closed", "save all of it");
	p->at++;
	return true;
}

/* pprint sets the pieces of a long string side by side, and Node puts "+" between them. */
static cJSON *parse_string(struct parser *p)
{
	struct buf text = { 0 };
	cJSON *string = NULL;

	while (!string && add_quoted(p, &text)) {
		const char *next = skip_blanks(p->at);

		if (*next == '+')
			next = skip_blanks(next + 1);
		if (p->depth && opens_string(next))
			p->at = next;
		else
			string = json_new_string(buf_str(&text));
	}
	buf_release(&text);
	return string;
}

/* Containers */

/* Steps over a key and its sign, and returns it, to be freed; or NULL if there is none. */
static char *take_bare_key(struct parser *p, char sign)
{
	const char *key = p->at;
	size_t len = literal_name_length(key);

	if (!len || key[len] != sign)
		return NULL;
	p->at += len + 1;
	return xstrndup(key, len);
}

static bool add_member(struct parser *p, cJSON *object, char *key)
{
	cJSON *value = parse_value(p);

	/* json_set() would search the members so far. */
	if (value)
		cJSON_AddItemToObject(object, key, value);
	free(key);
	return value != NULL;
}

static bool add_item(struct parser *p, cJSON *list)
{
	cJSON *value = parse_value(p);

	return value && json_push(list, value);
}

/* An item without a key is a set's, which no reply needs. */
static bool add_entry(struct parser *p, cJSON *object)
{
	char *name = take_bare_key(p, ':');

	if (name)
		return add_member(p, object, name);

	cJSON *key = parse_value(p);
	bool ok = key != NULL;

	if (key && take(p, ':'))
		ok = add_member(p, object,
		                cJSON_IsString(key) ? xstrdup(key->valuestring) : json_text(key));
	else
		p->result.has_gaps = true;
	cJSON_Delete(key);
	return ok;
}

/* An argument without a name is kept under an empty one, since it may wrap a reply. */
static bool add_argument(struct parser *p, cJSON *object)
{
	char *name = take_bare_key(p, '=');

	p->result.has_gaps |= !name;
	return add_member(p, object, name ? name : xstrdup(""));
}

/* At an opening bracket. Takes ownership of the container. */
static cJSON *parse_items(struct parser *p, cJSON *container, char closer,
                          bool (*add)(struct parser *, cJSON *))
{
	bool ok = ++p->depth < JSON_MAX_DEPTH || fail(p, pasted_too_deep, "flatten it");

	p->is_indented |= p->at[1] == '\n';
	for (p->at++; ok && !take(p, closer);) {
		ok = add(p, container);
		if (ok && !take(p, ',') && *p->at != closer)
			ok = fail_here(p);
	}
	p->depth--;
	if (ok)
		return container;
	cJSON_Delete(container);
	return NULL;
}

static cJSON *parse_parentheses(struct parser *p)
{
	cJSON *tuple = parse_items(p, json_new_array(), ')', add_item), *only = json_first(tuple);

	if (!only || only->next || p->at[-2] == ',')
		return tuple;
	cJSON_DetachItemViaPointer(tuple, only);
	cJSON_Delete(tuple);
	return only;
}

static cJSON *parse_row(struct parser *p)
{
	cJSON *object = json_new_object();

	for (const char *next = p->at; next[literal_name_length(next)] == '=' && *next != '=';) {
		p->at = next;
		if (!add_member(p, object, take_bare_key(p, '='))) {
			cJSON_Delete(object);
			return NULL;
		}
		next = p->at + strspn(p->at, " ");
		/* A row that was wrapped has kept its space. */
		next += next > p->at && *next == '\n';
	}
	return object;
}

/* Other values */

static cJSON *gap(struct parser *p, size_t len)
{
	p->at += len;
	p->result.has_gaps = true;
	return json_new_string(NULL);
}

/* The member of an enum, such as <Role.USER: 'user'>, stands for its value. */
static cJSON *parse_description(struct parser *p)
{
	const char *after = p->at + 1 + literal_name_length(p->at + 1);
	const char *end = memchr(p->at, '>', strnlen(p->at, DESCRIPTION_MAX_BYTES));

	if (!end)
		return fail_here(p);
	if (!text_starts(after, ": '"))
		return gap(p, (size_t)(end + 1 - p->at));
	p->at = after + strlen(": ");

	cJSON *value = parse_string(p);

	p->at += *p->at == '>';
	return value;
}

static cJSON *parse_name(struct parser *p)
{
	static const char *const words[][2] = { { "None", "null" },      { "null", "null" },
		                                { "undefined", "null" }, { "nan", "null" },
		                                { "NaN", "null" },       { "inf", "null" },
		                                { "-inf", "null" },      { "Infinity", "null" },
		                                { "-Infinity", "null" }, { "True", "true" },
		                                { "true", "true" },      { "False", "false" },
		                                { "false", "false" } };
	size_t sign = *p->at == '-', len = sign + literal_name_length(p->at + sign);

	if (len == sign)
		return fail_here(p);
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		if (len == strlen(words[i][0]) && text_starts(p->at, words[i][0])) {
			p->at += len;
			return json_parse(words[i][1], strlen(words[i][1]), JSON_STRICT, NULL);
		}
	}
	if (p->at[len] == '(') {
		p->at += len;
		return parse_items(p, json_new_object(), ')', add_argument);
	}
	/* Node names an object's class before its brace. */
	if (text_starts(p->at + len, " {")) {
		p->at += len + 1;
		return parse_items(p, json_new_object(), '}', add_entry);
	}
	return memchr(p->at, '.', len) ? gap(p, len) : fail_here(p);
}

static cJSON *parse_unlabelled(struct parser *p)
{
	size_t number = json_number_length(p->at, strspn(p->at, "0123456789+-.eE"));

	if (text_starts(p->at, "[Object]") || text_starts(p->at, "[Array]"))
		return fail(p, "console.log() has left a part out",
		            "print it with JSON.stringify()");
	if (number) {
		p->at += number;
		return json_parse(p->at - number, number, JSON_STRICT, NULL);
	}
	switch (*p->at) {
	case '{':
		return parse_items(p, json_new_object(), '}', add_entry);
	case '[':
		return parse_items(p, json_new_array(), ']', add_item);
	case '(':
		return parse_parentheses(p);
	case '<':
		return parse_description(p);
	default:
		return opens_string(p->at) ? parse_string(p) : parse_name(p);
	}
}

static cJSON *parse_value(struct parser *p)
{
	p->at = skip_blanks(p->at);
	if (++p->values > DOC_MAX_NODES)
		return fail(p, "it holds more than 500,000 values", "make it smaller");
	for (; p->counted < p->at; p->counted++)
		p->line += *p->counted == '\n';

	int line = p->line;
	cJSON *value = parse_unlabelled(p);

	if (value)
		json_set_line(value, line);
	return value;
}

struct literal literal_parse(const char *text)
{
	struct parser p = { text, text, text, .line = 1 };
	size_t name = literal_name_length(text);

	p.result.value = name && text[name] == '=' ? parse_row(&p) : parse_value(&p);
	p.result.len = p.result.value ? (size_t)(p.at - text) : p.result.mistake.offset;
	return p.result;
}
