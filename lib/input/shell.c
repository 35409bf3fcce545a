#include "input/shell.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The length of a backslash that only continues the line, with any blanks pasted after it. */
static size_t continuation(const char *s)
{
	size_t len = *s == '\\' ? 1 + strspn(s + 1, " \t\r") : 0;

	return len && (s[len] == '\n' || !s[len]) ? len + (s[len] == '\n') : 0;
}

const char *shell_skip(const char *text)
{
	for (text = text_skip_space(text); continuation(text);)
		text = text_skip_space(text + continuation(text));
	return text;
}

static const char *single_quoted(const char *s, struct buf *word)
{
	const char *end = strchr(s, '\'');

	if (end)
		buf_add(word, s, (size_t)(end - s));
	return end ? end + 1 : NULL;
}

/* Up to the quote; a here-document has none. */
static const char *expanding(const char *s, char quote, struct buf *word)
{
	for (; *s && *s != quote; s++) {
		if (*s == '\\' && s[1] && (s[1] == quote || strchr("\\$`\n", s[1])) && *++s == '\n')
			continue;
		buf_addc(word, *s);
	}
	return *s ? s + 1 : NULL;
}

void shell_here_text(const char *text, struct buf *plain)
{
	expanding(text, '\0', plain);
}

void shell_add_unit(struct buf *word, uint32_t unit)
{
	const unsigned char *end = (const unsigned char *)buf_str(word) + word->len;

	/* The first half of a pair has been added in the three bytes of a lone one. */
	if (unit >> 10 == 0xDC00 >> 10 && word->len >= 3 && end[-3] == 0xED &&
	    end[-2] >> 4 == 0xA) {
		unit = 0x10000 +
		       ((end[-2] & 0xFU) << 16 | (end[-1] & 0x3FU) << 10 | (unit & 0x3FF));
		buf_truncate(word, word->len - 3);
	}
	utf8_add(word, unit <= 0x10FFFF ? unit : UTF8_INVALID);
}

/* Returns the last character of the escape that follows a backslash. */
static const char *c_escape(const char *s, struct buf *word)
{
	static const char letters[] = "nrt\\'\"", values[] = "\n\r\t\\'\"";
	const char *letter = strchr(letters, *s), *first = s + !is_digit(*s);
	const char *allowed = first == s ? "01234567" : "0123456789abcdefABCDEF";
	size_t most = first == s ? 3 : *s == 'x' ? 2 : *s == 'u' ? 4 : *s == 'U' ? 8 : 0, len = 0;
	char digits[9] = "";

	while (len < most && first[len] && strchr(allowed, first[len]))
		len++;
	memcpy(digits, first, len);

	uint32_t value = (uint32_t)strtoul(digits, NULL, first == s ? 8 : 16);

	if (letter)
		buf_addc(word, values[letter - letters]);
	else if (!len)
		buf_add(word, s - 1, 2);
	else if (to_lower(*s) == 'u')
		shell_add_unit(word, value);
	else
		buf_addc(word, (char)value);
	return len ? first + len - 1 : s;
}

/* Browsers write these in "Copy as cURL". */
static const char *dollar_quoted(const char *s, struct buf *word)
{
	for (; *s && *s != '\''; s++) {
		if (*s == '\\' && s[1])
			s = c_escape(s + 1, word);
		else
			buf_addc(word, *s);
	}
	return *s ? s + 1 : NULL;
}

const char *shell_word(const char *text, struct buf *word)
{
	while (text && *text && !is_space(*text)) {
		if (continuation(text)) {
			text += continuation(text);
		} else if (*text == '\'') {
			text = single_quoted(text + 1, word);
		} else if (*text == '"') {
			text = expanding(text + 1, '"', word);
		} else if (text_starts(text, "$'")) {
			text = dollar_quoted(text + 2, word);
		} else {
			text += *text == '\\';
			buf_addc(word, *text++);
		}
	}
	return text;
}

const char *shell_next_line(const char *s)
{
	s += strcspn(s, "\n");
	return s + (*s == '\n');
}

static size_t name_length(const char *s)
{
	size_t len = 0;

	while (is_alnum(s[len]) || s[len] == '_' || s[len] == '-')
		len++;
	return len;
}

const char *shell_here_end(const char *s, bool *expands)
{
	if (!text_starts(s, "<<"))
		return NULL;
	s += strlen("<<");
	s += *s == '-';
	s += strspn(s, " \t");

	const char *name = s + (*s && strchr("'\"\\", *s)), *line = shell_next_line(s);
	size_t len = name_length(name);

	if (!len || is_digit(*s))
		return NULL;
	*expands = name == s;
	for (; *line; line = shell_next_line(line)) {
		const char *word = line + strspn(line, "> \t");

		if (strncmp(word, name, len) == 0 &&
		    strchr("\r\n", word[len + strspn(word + len, " ")]))
			break;
	}
	return line;
}

/* The end of the quoted text that starts at s; NULL if there is none, as in "it's". */
static const char *closing_quote(const char *s, char before)
{
	bool escapes = *s == '"' || before == '$';

	if ((*s != '"' && *s != '\'') || (is_alnum(before) && (is_alpha(s[1]) || is_space(s[1]))))
		return NULL;
	for (const char *p = s + 1; *p; p += 1 + (escapes && *p == '\\' && p[1]))
		if (*p == *s)
			return p;
	return NULL;
}

const char *shell_past_line(const char *line)
{
	const char *s = line, *here_end = NULL, *close;
	bool expands;

	for (char before = ' '; *s && *s != '\n'; before = *s++) {
		if (*s == '#' && is_space(before))
			break;
		if (*s == '\\' && s[1] && s[1] != '\n')
			s++;
		else if ((close = closing_quote(s, before)))
			s = close;
		else if (*s == '<' && before != '<' && !here_end)
			here_end = shell_here_end(s, &expands);
	}
	return shell_next_line(here_end && here_end > s ? here_end : s);
}
