#include "input/unit_syntax.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/script.h"
#include "input/shell.h"
#include "input/text_file.h"

#define BLANKS " \t\r\n"

static const char escape_letters[] = "abfnrtvs\\\"'", escape_values[] = "\a\b\f\n\r\t\v \\\"'";

static void trim_end(struct buf *text, size_t least)
{
	while (text->len > least && is_among(text->data[text->len - 1], BLANKS))
		buf_truncate(text, text->len - 1);
}

const char *unit_line(const char *text, struct buf *line)
{
	text += strspn(text, " \t");
	for (bool goes_on = true; goes_on && *text; text = shell_next_line(text)) {
		size_t len = strcspn(text, "\r\n"), backslashes = 0;
		bool is_comment = is_among(text[strspn(text, " \t")], "#;");

		if (is_comment && line->len)
			continue;
		while (backslashes < len && text[len - backslashes - 1] == '\\')
			backslashes++;
		goes_on = backslashes % 2 && !is_comment;
		buf_add(line, text, len - goes_on);
		buf_addc(line, ' ');
	}
	trim_end(line, 0);
	return text;
}

/* Returns the length of what follows the backslash; 0 if that is no escape. */
static size_t read_escape(const char *s, struct buf *word)
{
	if (is_among(*s, escape_letters)) {
		buf_addc(word, escape_values[strchr(escape_letters, *s) - escape_letters]);
		return 1;
	}

	bool is_octal = is_digit(*s), is_byte = is_octal || *s == 'x';
	size_t len = is_byte ? 3 : *s == 'u' ? 5 : *s == 'U' ? 9 : 0;
	const char *first = s + !is_octal;
	char digits[9] = "";

	if (!len ||
	    first + strspn(first, is_octal ? "01234567" : "0123456789abcdefABCDEF") < s + len)
		return 0;
	memcpy(digits, first, len - !is_octal);

	unsigned long value = strtoul(digits, NULL, is_octal ? 8 : 16);

	if (!value || value > (is_byte ? 0xFF : 0x10FFFF))
		return 0;
	if (is_byte)
		buf_addc(word, (char)value);
	else
		utf8_add(word, (uint32_t)value);
	return len;
}

const char *unit_word(const char *text, enum unit_escapes escapes, struct buf *word)
{
	char quote = '\0';

	for (; *text && (quote || !is_among(*text, BLANKS)); text++) {
		if (quote ? *text == quote : is_among(*text, "'\"")) {
			quote = (char)(quote ? '\0' : *text);
		} else if (*text != '\\') {
			buf_addc(word, *text);
		} else {
			size_t len = escapes == ESCAPES_NONE ? 0 : read_escape(text + 1, word);

			if (!len && escapes == ESCAPES_STRICT)
				return NULL;
			if (!len && escapes == ESCAPES_KEPT)
				buf_addc(word, '\\');
			if (!len && text[1])
				buf_addc(word, *++text);
			text += len;
		}
	}
	return quote && escapes != ESCAPES_NONE ? NULL : text + strspn(text, BLANKS);
}

void unit_quote(struct buf *out, const char *word)
{
	bool is_plain = *word != '\0', is_text = !encoding_fault(word, strlen(word));
	char quote = strchr(word, '"') && !strchr(word, '\'') ? '\'' : '"';

	for (const char *p = word; *p; p++)
		is_plain &= is_alnum(*p) || is_among(*p, "%+,-./:=@_${}!");
	if (is_plain) {
		buf_adds(out, word);
		return;
	}
	buf_addc(out, quote);
	for (const unsigned char *p = (const unsigned char *)word; *p; p++) {
		if ((char)*p == quote || is_among((char)*p, "\\\n\t"))
			buf_addf(out, "\\%c",
			         escape_letters[strchr(escape_values, *p) - escape_values]);
		else if (*p < ' ' || *p == 0x7F || (*p > 0x7F && !is_text))
			buf_addf(out, "\\x%02x", *p);
		else
			buf_addc(out, (char)*p);
	}
	buf_addc(out, quote);
}

static const char *read_quoted(const char *s, struct buf *value)
{
	char quote = *s++;

	for (; *s && *s != quote; s++) {
		bool is_escape = quote == '"' && *s == '\\' && is_among(s[1], "\"\\`$\n");

		s += is_escape;
		if (!is_escape || *s != '\n')
			buf_addc(value, *s);
	}
	return s + (*s != '\0');
}

/* Quotes count only before the first bare character, and a # is no comment. */
static const char *read_value(const char *s, struct buf *value)
{
	for (s += strspn(s, " \t"); is_among(*s, "'\""); s += strspn(s, " \t"))
		s = read_quoted(s, value);

	size_t guarded = value->len;

	for (; *s && *s != '\n'; s++) {
		bool is_escape = *s == '\\' && s[1];

		s += is_escape;
		if (*s != '\n')
			buf_addc(value, *s);
		if (is_escape)
			guarded = value->len;
	}
	trim_end(value, guarded);
	return s;
}

void unit_read_variables(const char *text, cJSON *variables)
{
	for (; *(text = text_skip_space(text)); text = shell_next_line(text)) {
		size_t len = strcspn(text, "=\n");
		struct buf name = { 0 }, value = { 0 };

		if (is_among(*text, "#;") || text[len] != '=')
			continue;
		buf_add(&name, text, len);
		trim_end(&name, 0);
		buf_addc(&name, '=');
		text = read_value(text + len + 1, &value);
		len = assignment_name(name.data);
		buf_truncate(&name, len);
		if (len)
			json_set_string(variables, name.data, buf_str(&value));
		buf_release(&name);
		buf_release(&value);
	}
}

void unit_write_variable(struct buf *out, const char *name, const char *value)
{
	buf_addf(out, "%s=\"", name);
	for (; *value; value++)
		buf_addf(out, "%s%c", is_among(*value, "\"\\`$") ? "\\" : "", *value);
	buf_adds(out, "\"\n");
}
