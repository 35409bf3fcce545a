/* The quoting of cmd.exe and of PowerShell, in which people paste curl commands too. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/shell.h"

/* Before a quote, each pair of backslashes stands for one. Returns what follows the run. */
static const char *backslashes(const char *s, struct buf *word)
{
	size_t run = strspn(s, "\\");
	bool guards = s[run] == '"';

	buf_add(word, s, guards ? run / 2 : run);
	if (guards && run % 2)
		buf_addc(word, s[run++]);
	return s + run;
}

void shell_windows_unescape(struct buf *word)
{
	struct buf plain = { 0 };

	for (const char *s = buf_str(word); *s;) {
		if (*s == '\\')
			s = backslashes(s, &plain);
		else
			buf_addc(&plain, *s++);
	}
	buf_release(word);
	*word = plain;
}

const char *shell_cmd_word(const char *s, struct buf *word)
{
	bool quoted = false;

	while (*s && (quoted || !is_space(*s))) {
		if (text_starts(s, "^\\^\\") || text_starts(s, "^\\^\"")) {
			/* Browsers double every backslash, whatever follows it. */
			buf_addc(word, s[3]);
			s += 4;
		} else if (text_starts(s, "^\n") || text_starts(s, "^\"")) {
			s += 1 + (s[1] == '\n');
		} else if (*s == '\\') {
			s = backslashes(s, word);
		} else if (*s == '"' && !(quoted && s[1] == '"')) {
			quoted = !quoted;
			s++;
		} else {
			s += (*s == '^' || *s == '"') && s[1];
			buf_addc(word, *s++);
		}
	}
	return quoted ? NULL : s;
}

/* Browsers spell all that is not ASCII as $([char]233). Returns what follows, or NULL. */
static const char *numbered_character(const char *s, struct buf *word)
{
	static const char opener[] = "$([char]";
	char *end;

	if (!text_starts(s, opener))
		return NULL;

	uint32_t unit = (uint32_t)strtoul(s + strlen(opener), &end, 10);

	if (*end != ')')
		return NULL;
	shell_add_unit(word, unit);
	return end + 1;
}

static const char *powershell_quoted(const char *s, char quote, struct buf *word)
{
	static const char letters[] = "nrt", values[] = "\n\r\t";

	while (*s && (*s != quote || s[1] == quote)) {
		const char *next = quote != '\'' ? numbered_character(s, word) : NULL;
		bool escapes = *s == quote || (quote != '\'' && *s == '`' && s[1]);
		const char *letter = escapes ? strchr(letters, s[1]) : NULL;

		if (!next)
			buf_add(word, letter ? &values[letter - letters] : s + escapes, 1);
		s = next ? next : s + 1 + escapes;
	}
	return *s ? s + 1 : NULL;
}

void shell_powershell_here_text(const char *text, struct buf *plain)
{
	powershell_quoted(text, '\0', plain);
}

const char *shell_powershell_word(const char *s, struct buf *word)
{
	static const char as_bytes[] = "([System.Text.Encoding]::UTF8.GetBytes(\"";

	if (text_starts(s, as_bytes))
		return powershell_quoted(s + strlen(as_bytes), '"', word);
	while (s && *s && !is_space(*s) && *s != ';') {
		if (*s == '"' || *s == '\'') {
			s = powershell_quoted(s + 1, *s, word);
		} else if (*s == '`' && (!s[1] || is_space(s[1]))) {
			s++;
		} else {
			s += *s == '`';
			buf_addc(word, *s++);
		}
	}
	return s && *s == ';' ? s + 1 : s;
}
