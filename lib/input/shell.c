/* The lexer for POSIX shells: the only code that knows their quotes and here-documents. */
#include "input/shell.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { NESTING_MAX = 32 };

struct lexer {
	const char *p;
	struct shell_text *out;
	bool in_script; /* substitutions and brackets nest */
	bool unclosed;
	int depth;
};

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

void shell_note_variable(struct shell_text *text, const char *typed)
{
	if (text->variable_count < SHELL_MAX_VARIABLES)
		text->variables[text->variable_count++] = typed;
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

static void copy(struct lexer *l, size_t len)
{
	buf_add(&l->out->value, l->p, len);
	l->p += len;
}

/* Browsers write $'...' in "Copy as cURL". */
static void read_dollar_quoted(struct lexer *l)
{
	for (l->p += strlen("$'"); *l->p && *l->p != '\'';) {
		if (*l->p == '\\' && l->p[1])
			l->p = c_escape(l->p + 1, &l->out->value) + 1;
		else
			copy(l, 1);
	}
	l->unclosed |= !*l->p;
	l->p += *l->p != '\0';
}

static void read_single_quoted(struct lexer *l, bool keep_quotes)
{
	const char *close = strchr(l->p + 1, '\'');

	if (close)
		buf_add(&l->out->value, l->p + !keep_quotes,
		        (size_t)(close - l->p + (keep_quotes ? 1 : -1)));
	l->unclosed |= !close;
	l->p = close ? close + 1 : l->p + strlen(l->p);
}

/* Where it guards only some characters, a backslash before any other is text. */
static void read_backslash(struct lexer *l, const char *guarded)
{
	size_t blanks = guarded ? 0 : continuation(l->p);

	if (l->p[1] == '\n') {
		l->p += 2;
	} else if (blanks) {
		/* Between a script's words, the line end must stay to be a token. */
		l->p += l->in_script && !l->depth ? MIN(blanks, 2) : blanks;
	} else if (!guarded || is_among(l->p[1], guarded)) {
		l->p++;
		copy(l, 1);
	} else {
		copy(l, l->p[1] ? 2 : 1);
	}
}

bool shell_starts_variable(const char *s)
{
	return *s == '`' || (*s == '$' && (is_alnum(s[1]) || is_among(s[1], "_{(@*#?!$")));
}

static void read_plain(struct lexer *l)
{
	if (shell_starts_variable(l->p))
		shell_note_variable(l->out, l->p);
	copy(l, 1);
}

static void read_piece(struct lexer *l, char closer, bool quoted);

/* A bracket stays in the value, and a double quote does not. */
static void read_until(struct lexer *l, char closer, bool quoted)
{
	if (++l->depth > NESTING_MAX)
		l->p += strlen(l->p);
	while (*l->p && *l->p != closer) {
		if (closer == ')' && *l->p == '#' && is_space(l->p[-1]))
			copy(l, strcspn(l->p, "\n"));
		else
			read_piece(l, closer, quoted);
	}
	l->depth--;
	if (!*l->p)
		l->unclosed = true;
	else if (closer == '"')
		l->p++;
	else
		copy(l, 1);
}

/*
 * One character, or one quoted or bracketed stretch. closer ends the innermost stretch. quoted is
 * set after an odd number of double quotes, however they nest.
 */
static void read_piece(struct lexer *l, char closer, bool quoted)
{
	char c = *l->p;

	if (c == '\\') {
		read_backslash(l, quoted ? "\\$`\"" : NULL);
	} else if (c == '"') {
		l->p++;
		read_until(l, '"', !quoted);
	} else if (c == '\'' && closer != '"') {
		read_single_quoted(l, quoted);
	} else if (c == '$' && l->p[1] == '\'' && closer != '"' && !quoted) {
		read_dollar_quoted(l);
	} else {
		read_plain(l);
		if (l->in_script && c == '$' && (*l->p == '{' || *l->p == '(')) {
			copy(l, 1);
			read_until(l, l->p[-1] == '{' ? '}' : ')', quoted);
		} else if (l->in_script && (c == '`' || (c == '(' && closer != '"'))) {
			read_until(l, c == '(' ? ')' : c, quoted);
		}
	}
}

const char *shell_piece(const char *text, bool quoted, struct buf *value)
{
	struct shell_text out = { 0 };
	struct lexer l = { text, &out, true, .depth = 1 };

	read_piece(&l, '\0', quoted);
	if (value)
		buf_add(value, buf_str(&out.value), out.value.len);
	buf_release(&out.value);
	return l.p;
}

static const char *read_word(const char *text, bool in_script, struct shell_text *word)
{
	struct lexer l = { text, word, in_script };

	while (*l.p && !is_space(*l.p) &&
	       !(in_script && (strchr(";&|()<>", *l.p) || text_starts(l.p, "\\\n"))))
		read_piece(&l, '\0', false);
	return l.unclosed ? NULL : l.p;
}

const char *shell_posix_word(const char *text, struct shell_text *word)
{
	return read_word(text, false, word);
}

const char *shell_script_word(const char *text, struct shell_text *word)
{
	return read_word(text, true, word);
}

const char *shell_word(const char *text, struct buf *word)
{
	struct shell_text out = { *word };

	text = shell_posix_word(text, &out);
	*word = out.value;
	return text;
}

void shell_here_text(const char *text, const char *end, struct shell_text *out)
{
	for (struct lexer l = { text, out }; l.p < end;) {
		if (*l.p == '\\')
			read_backslash(&l, "\\$`");
		else
			read_plain(&l);
	}
}

const char *shell_next_line(const char *s)
{
	s += strcspn(s, "\n");
	return s + (*s == '\n');
}

static const char *here_word(const char *s)
{
	s += strlen("<<");
	s += *s == '-';
	return s + strspn(s, " \t");
}

bool shell_here_expands(const char *s)
{
	return !is_among(*here_word(s), "'\"\\");
}

const char *shell_here_end(const char *s, const char *after, bool pasted)
{
	const char *word = text_starts(s, "<<") ? here_word(s) : NULL, *line;

	/* In pasted text, any other start is likelier to be a shift, YAML's merge key or prose. */
	if (!word || (pasted && !is_alpha(*word) && !is_among(*word, "_'\"\\")))
		return NULL;

	char *typed = xstrndup(word, strcspn(word, " \t\n;&|<>)"));
	struct buf closer = { 0 };

	shell_word(typed, &closer);
	for (line = shell_next_line(after); *line; line = shell_next_line(line)) {
		const char *rest = line + strspn(line, pasted ? "> \t" : "\t");

		if (!text_starts(rest, buf_str(&closer)))
			continue;
		rest += closer.len;
		if (strchr("\n", rest[pasted ? strspn(rest, " \r") : 0]))
			break;
	}
	buf_release(&closer);
	free(typed);
	return line;
}

/* The last byte of the quoted text that starts at s, or s if there is none, as in "it's". */
static const char *skip_quoted(const char *s, char before)
{
	struct shell_text ignored = { 0 };
	struct lexer l = { s - (before == '$' && *s == '\''), &ignored };

	if (is_alnum(before) && (is_alpha(s[1]) || is_space(s[1])))
		return s;
	read_piece(&l, '\0', false);
	buf_release(&ignored.value);
	return l.unclosed ? s : l.p - 1;
}

const char *shell_past_line(const char *line)
{
	const char *s = line, *here_end = NULL;

	for (char before = ' '; *s && *s != '\n'; before = *s++) {
		if (*s == '#' && is_space(before))
			break;
		if (*s == '\\' && s[1] && s[1] != '\n')
			s++;
		else if (*s == '"' || *s == '\'')
			s = skip_quoted(s, before);
		else if (*s == '<' && before != '<' && !here_end)
			here_end = shell_here_end(s, s, true);
	}
	return shell_next_line(here_end && here_end > s ? here_end : s);
}
