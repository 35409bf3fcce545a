/* Printing trees. cJSON's own printer rounds numbers and passes invalid UTF-8 on. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum { COMPACT = -1 };

/* The surrogate whose three-byte form is at s, or 0. */
static unsigned surrogate_at(const char *s)
{
	const unsigned char *p = (const unsigned char *)s;

	if (p[0] != 0xED || (p[1] & 0xE0) != 0xA0 || (p[2] & 0xC0) != 0x80)
		return 0;
	return 0xD000 | (p[1] & 0x3FU) << 6 | (p[2] & 0x3FU);
}

/* Writes the character at s, which may need an escape, and returns its size. */
static size_t write_special(struct buf *out, const char *s, size_t len, bool verbatim)
{
	static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
	const char *common = strchr(plain, *s);
	uint32_t code;
	size_t size = utf8_decode(s, len, &code);

	if (common) {
		buf_addc(out, '\\');
		buf_addc(out, escaped[common - plain]);
	} else if (text_starts(s, JSON_NUL)) {
		buf_adds(out, "\\u0000");
		size = strlen(JSON_NUL);
	} else if (surrogate_at(s)) {
		if (verbatim)
			buf_addf(out, "\\u%04x", surrogate_at(s));
		else
			utf8_add(out, UTF8_INVALID);
		size = 3;
	} else if (code < 0xA0) {
		buf_addf(out, "\\u%04x", (unsigned)code);
	} else {
		utf8_add(out, code);
	}
	return size;
}

static void write_string(struct buf *out, const char *s, bool verbatim)
{
	const char *end = s + strlen(s);

	buf_addc(out, '"');
	while (s < end) {
		const char *run = s;

		while (*s >= ' ' && *s < 0x7F && *s != '"' && *s != '\\')
			s++;
		buf_add(out, run, (size_t)(s - run));
		if (s < end)
			s += write_special(out, s, (size_t)(end - s), verbatim);
	}
	buf_addc(out, '"');
}

void json_write_string(struct buf *out, const char *s)
{
	write_string(out, s, false);
}

static void write_number(struct buf *out, const cJSON *node)
{
	const char *spelling = node->valuestring;
	double value = node->valuedouble;
	char digits[40] = "null";

	if (spelling && json_number_length(spelling, strlen(spelling)) == strlen(spelling)) {
		buf_adds(out, spelling);
		return;
	}
	if (fabs(value) <= 0x1p53 && value == floor(value)) {
		snprintf(digits, sizeof(digits), "%lld", (long long)value);
	} else if (isfinite(value)) {
		for (int precision = 15; precision <= 17; precision++) {
			snprintf(digits, sizeof(digits), "%.*g", precision, value);
			if (strtod(digits, NULL) == value)
				break;
		}
	}
	buf_adds(out, digits);
}

static void new_line(struct buf *out, int depth)
{
	if (depth != COMPACT)
		buf_addf(out, "\n%*s", 2 * depth, "");
}

static void write_node(struct buf *out, const cJSON *node, int depth, bool verbatim);

static void write_container(struct buf *out, const cJSON *node, int depth, bool verbatim)
{
	bool object = cJSON_IsObject(node);
	int inner = depth == COMPACT ? COMPACT : depth + 1;

	buf_addc(out, object ? '{' : '[');
	json_foreach(item, node) {
		new_line(out, inner);
		if (object) {
			write_string(out, item->string, verbatim);
			buf_adds(out, depth == COMPACT ? ":" : ": ");
		}
		write_node(out, item, inner, verbatim);
		if (item->next)
			buf_addc(out, ',');
		else
			new_line(out, depth);
	}
	buf_addc(out, object ? '}' : ']');
}

static void write_node(struct buf *out, const cJSON *node, int depth, bool verbatim)
{
	if (!node || cJSON_IsNull(node))
		buf_adds(out, "null");
	else if (cJSON_IsBool(node))
		buf_adds(out, cJSON_IsTrue(node) ? "true" : "false");
	else if (cJSON_IsString(node))
		write_string(out, node->valuestring, verbatim);
	else if (cJSON_IsNumber(node))
		write_number(out, node);
	else
		write_container(out, node, depth, verbatim || json_is_verbatim(node));
}

void json_write(struct buf *out, const cJSON *node)
{
	write_node(out, node, COMPACT, false);
}

void json_write_pretty(struct buf *out, const cJSON *node)
{
	write_node(out, node, 0, false);
	buf_addc(out, '\n');
}

char *json_text(const cJSON *node)
{
	struct buf out = { 0 };

	json_write(&out, node);
	return buf_detach(&out);
}
