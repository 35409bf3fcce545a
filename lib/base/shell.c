#include "base/shell.h"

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

static const char *double_quoted(const char *s, struct buf *word)
{
	for (; *s && *s != '"'; s++) {
		if (*s == '\\' && s[1] && strchr("\"\\$`\n", s[1]) && *++s == '\n')
			continue;
		buf_addc(word, *s);
	}
	return *s ? s + 1 : NULL;
}

/* Returns the last character of the escape that follows a backslash. */
static const char *c_escape(const char *s, struct buf *word)
{
	static const char letters[] = "nrt\\'\"", values[] = "\n\r\t\\'\"";
	const char *letter = strchr(letters, *s);
	size_t most = *s == 'x' ? 2 : *s == 'u' ? 4 : 0, len = 0;
	char digits[5] = "";

	while (len < most && s[len + 1] && strchr("0123456789abcdefABCDEF", s[len + 1]))
		len++;
	memcpy(digits, s + 1, len);
	if (letter)
		buf_addc(word, values[letter - letters]);
	else if (!len)
		buf_add(word, s - 1, 2);
	else if (*s == 'x')
		buf_addc(word, (char)strtol(digits, NULL, 16));
	else
		utf8_add(word, (uint32_t)strtol(digits, NULL, 16));
	return s + len;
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
			text = double_quoted(text + 1, word);
		} else if (text_starts(text, "$'")) {
			text = dollar_quoted(text + 2, word);
		} else {
			text += *text == '\\';
			buf_addc(word, *text++);
		}
	}
	return text;
}
