#include "input/script.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/shell.h"

enum { NESTING_MAX = 32 };

struct scanner {
	const char *p;
	bool expands, unclosed;
	int depth;
	const char *here_word; /* of a here-document whose lines are yet to come */
};

static void skip_piece(struct scanner *s, bool in_double_quotes);

static void skip_until(struct scanner *s, char closer)
{
	if (++s->depth > NESTING_MAX)
		s->p += strlen(s->p);
	while (*s->p && *s->p != closer) {
		if (closer == '\'')
			s->p++;
		else if (closer == ')' && *s->p == '#' && is_space(s->p[-1]))
			s->p += strcspn(s->p, "\n");
		else
			skip_piece(s, closer == '"');
	}
	s->depth--;
	s->unclosed |= !*s->p;
	s->p += *s->p != '\0';
}

/* One character, or one quoted or bracketed stretch. */
static void skip_piece(struct scanner *s, bool in_double_quotes)
{
	char c = *s->p++;

	s->expands |= c == '`' || (c == '$' && *s->p != '\'');
	if (c == '\\' && *s->p)
		s->p++;
	else if (c == '$' && (*s->p == '{' || *s->p == '('))
		skip_until(s, *s->p++ == '{' ? '}' : ')');
	else if (c == '`' || c == '"' || (c == '\'' && !in_double_quotes))
		skip_until(s, c);
	else if (c == '(' && !in_double_quotes)
		skip_until(s, ')');
}

static char *unquote(const char *raw, size_t len)
{
	char *text = xstrndup(raw, len);
	struct buf value = { 0 };

	/* White space inside $(...) does not end the word. */
	for (const char *p = shell_word(text, &value); p && *p; p = shell_word(p + 1, &value))
		buf_addc(&value, *p);
	free(text);
	return buf_detach(&value);
}

static char *word_value(const char *raw, size_t len)
{
	size_t name = 0;

	while (name < len && (is_alnum(raw[name]) || raw[name] == '_'))
		name++;

	const char *equals = raw + name + (raw[name] == '+'), *last = raw + len - 1;

	if (name && text_starts(equals, "=(") && last > equals && *last == ')')
		return xasprintf("%.*s= %.*s", (int)name, raw, (int)(last - equals - 2),
		                 equals + 2);
	return unquote(raw, len);
}

/* From the start of a here-document's lines to the line after its last. */
static void skip_here_document(struct scanner *s)
{
	char *closer = unquote(s->here_word, strcspn(s->here_word, " \t\n;&|<>"));

	for (bool closed = false; *s->p && !closed; s->p += *s->p != '\0') {
		const char *line = s->p + strspn(s->p, "\t");
		size_t len = strcspn(line, "\n");

		closed = len == strlen(closer) && text_starts(line, closer);
		s->p = line + len;
	}
	s->here_word = NULL;
	free(closer);
}

static const char *skip_blanks(const char *p)
{
	for (;;) {
		p += strspn(p, " \t\r");
		if (*p == '#')
			return p + strcspn(p, "\n");
		if (!text_starts(p, "\\\n"))
			return p;
		p += 2;
	}
}

static struct shell_token next_token(const char *text, struct scanner *s)
{
	const char *start = s->p = skip_blanks(s->p),
		   *after_digits = start + strspn(start, "0123456789");
	struct shell_token token = { TOKEN_WORD, (size_t)(start - text) };

	s->expands = false;
	if (*after_digits == '<' || *after_digits == '>' || text_starts(start, "&>")) {
		token.kind = TOKEN_REDIRECT;
		s->p = after_digits + strspn(after_digits, "<>&");
		if (s->p == start + 2 && text_starts(start, "<<"))
			s->here_word = skip_blanks(s->p + (*s->p == '-'));
	} else if (!*start || strchr("\n;&|()", *start)) {
		token.kind = TOKEN_BREAK;
		s->p += *start != '\0';
		if (*start == '\n' && s->here_word)
			skip_here_document(s);
	} else {
		while (*s->p && !is_space(*s->p) && !strchr(";&|()<>", *s->p) &&
		       !text_starts(s->p, "\\\n"))
			skip_piece(s, false);
		s->p += s->p == start;
	}
	token.end = (size_t)(s->p - text);
	token.value =
		token.kind == TOKEN_WORD ? word_value(start, token.end - token.start) : xstrdup("");
	token.expands = s->expands;
	return token;
}

struct script script_read(const char *text)
{
	struct script script = { 0 };
	struct scanner s = { text };
	struct shell_token token;

	do {
		token = next_token(text, &s);
		*PUSH(script.tokens, script.count) = token;
	} while (text[token.start]);
	script.unclosed = s.unclosed;
	return script;
}

void script_release(struct script *script)
{
	for (size_t i = 0; i < script->count; i++)
		free(script->tokens[i].value);
	free(script->tokens);
	*script = (struct script){ 0 };
}

bool token_holds_words(const struct shell_token *token)
{
	return strpbrk(token->value, " \n") && strlen(token->value) < token->end - token->start;
}

void script_words(const char *text, struct strlist *words)
{
	struct script script = script_read(text);

	for (size_t i = 0; i < script.count; i++)
		if (script.tokens[i].kind == TOKEN_WORD)
			strlist_add(words, script.tokens[i].value);
	script_release(&script);
}

size_t assignment_name(const char *word)
{
	size_t len = 0;

	while (is_alnum(word[len]) || word[len] == '_')
		len++;
	return word[len] == '=' && !is_digit(*word) ? len : 0;
}

bool script_uses_variable(const char *text, const char *name)
{
	for (const char *p = text; (p = strchr(p, '$')); p++) {
		const char *at = p + 1 + (p[1] == '{');

		if (text_starts(at, name) && !is_alnum(at[strlen(name)]) && at[strlen(name)] != '_')
			return true;
	}
	return false;
}
