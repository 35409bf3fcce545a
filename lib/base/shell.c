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
