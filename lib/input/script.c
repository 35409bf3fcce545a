#include "input/script.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/shell.h"

struct tokenizer {
	const char *text, *p;
	const char *here; /* the << of a here-document whose lines are yet to come */
	bool unclosed, in_array;
};

static const char *skip_blanks(const char *p, bool lines_too)
{
	for (;;) {
		p += strspn(p, lines_too ? " \t\r\n" : " \t\r");
		if (*p == '#')
			p += strcspn(p, "\n");
		else if (text_starts(p, "\\\n"))
			p += 2;
		else
			return p;
	}
}

static struct shell_token next_token(struct tokenizer *t)
{
	const char *start = skip_blanks(t->p, t->in_array),
		   *after_digits = start + strspn(start, "0123456789");
	struct shell_token token = { TOKEN_WORD, (size_t)(start - t->text) };
	struct shell_text word = { 0 };

	if (*after_digits == '<' || *after_digits == '>' || text_starts(start, "&>")) {
		token.kind = TOKEN_REDIRECT;
		t->p = after_digits + strspn(after_digits, "<>&");
		if (t->p == start + 2 && text_starts(start, "<<"))
			t->here = start;
	} else if (*start == '\n' && t->here) {
		token.kind = TOKEN_BREAK;
		t->p = shell_next_line(shell_here_end(t->here, start, false));
		t->here = NULL;
	} else if (!*start || strchr("\n;&|()", *start)) {
		token.kind = TOKEN_BREAK;
		t->p = start + (*start != '\0');
	} else {
		const char *end = shell_script_word(start, &word);

		t->unclosed |= !end;
		t->p = end ? MAX(end, start + 1) : start + strlen(start);
		token.in_array = t->in_array;
		token.opens_array =
			!t->in_array && *t->p == '(' && t->p[-1] == '=' && assigned_name(start);
		t->p += token.opens_array;
	}
	t->in_array = token.in_array || token.opens_array;
	token.end = (size_t)(t->p - t->text);
	token.value = buf_detach(&word.value);
	token.expands = word.variable_count > 0;
	return token;
}

struct script script_read(const char *text)
{
	struct script script = { 0 };
	struct tokenizer t = { text, text };
	struct shell_token token;

	do {
		token = next_token(&t);
		*PUSH(script.tokens, script.count) = token;
	} while (text[token.start]);
	script.unclosed = t.unclosed;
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

size_t word_run_end(const struct script *script, size_t first)
{
	const struct shell_token *t = &script->tokens[first];

	if (t->kind != TOKEN_WORD)
		return first + 1;
	while (!t->opens_array && t[1].kind == TOKEN_WORD)
		t++;
	return (size_t)(t - script->tokens) + 1;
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

size_t assigned_name(const char *word)
{
	size_t len = 0;

	while (is_alnum(word[len]) || word[len] == '_')
		len++;

	const char *sign = word + len;

	if (*sign == '[')
		sign += strcspn(sign, "] \t\n;&|()<>");
	sign += *sign == ']' && word[len] == '[';
	sign += *sign == '+';
	return *sign == '=' && !is_digit(*word) ? len : 0;
}

bool script_uses_variable(const char *text, const char *name)
{
	for (const char *p = text; (p = strchr(p, '$')); p++) {
		const char *used = p + 1 + (p[1] == '{');
		size_t len = strlen(name);

		if (text_starts(used, name) && !is_alnum(used[len]) && used[len] != '_')
			return true;
	}
	return false;
}
