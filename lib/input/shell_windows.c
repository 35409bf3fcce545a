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

/* cmd.exe leaves an unset name alone, so "%s%d" and "%E2%80" are text. */
static bool starts_cmd_variable(const char *s)
{
	size_t len = *s == '%' ? strspn(s + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") : 0;

	return len > 2 && s[1 + len] == '%';
}

const char *shell_cmd_word(const char *s, struct shell_text *word)
{
	bool quoted = false;

	while (*s && (quoted || !is_space(*s))) {
		if (text_starts(s, "^\\^\\") || text_starts(s, "^\\^\"")) {
			/* Browsers double every backslash, whatever follows it. */
			buf_addc(&word->value, s[3]);
			s += 4;
		} else if (text_starts(s, "^\n") || text_starts(s, "^\"")) {
			s += 1 + (s[1] == '\n');
		} else if (*s == '\\') {
			s = backslashes(s, &word->value);
		} else if (*s == '"' && !(quoted && s[1] == '"')) {
			quoted = !quoted;
			s++;
		} else {
			if (starts_cmd_variable(s))
				shell_note_variable(word, s);
			s += (*s == '^' || *s == '"') && s[1];
			buf_addc(&word->value, *s++);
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

/* One character or escape, outside single quotes. Returns what follows it. */
static const char *powershell_expanding(const char *s, struct shell_text *out)
{
	static const char letters[] = "nrt", values[] = "\n\r\t";
	const char *next = numbered_character(s, &out->value);
	bool escapes = *s == '`' && s[1];
	const char *letter = escapes ? strchr(letters, s[1]) : NULL;

	if (next)
		return next;
	if (*s == '$' && (is_alnum(s[1]) || is_among(s[1], "_{(?")))
		shell_note_variable(out, s);
	buf_add(&out->value, letter ? &values[letter - letters] : s + escapes, 1);
	return s + 1 + escapes;
}

static const char *powershell_quoted(const char *s, char quote, struct shell_text *word)
{
	while (*s && (*s != quote || s[1] == quote)) {
		s += *s == quote;
		if (quote == '"')
			s = powershell_expanding(s, word);
		else
			buf_addc(&word->value, *s++);
	}
	return *s ? s + 1 : NULL;
}

void shell_powershell_here_text(const char *text, const char *end, struct shell_text *out)
{
	while (text < end)
		text = powershell_expanding(text, out);
}

const char *shell_powershell_word(const char *s, struct shell_text *word)
{
	while (s && *s && !is_space(*s) && *s != ';') {
		if (*s == '"' || *s == '\'')
			s = powershell_quoted(s + 1, *s, word);
		else if (*s == '`' && (!s[1] || is_space(s[1])))
			s++;
		else
			s = powershell_expanding(s, word);
	}
	return s;
}
