#include "config/word_list.h"

#include <stdlib.h>

#include "base/diff.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/server_command.h"

enum { DEEPEST_QUOTING = 6 };

struct editor {
	word_list_change *change;
	const void *arg;
	size_t skip;
	int depth;
	bool in_quotes; /* double ones, whose variables must keep their meaning */
};

/* Some tokens of a text. */
struct run {
	const char *text;
	const struct shell_token *tokens;
	size_t count;
};

static bool has_line_end(const char *start, const char *end)
{
	return memchr(start, '\n', (size_t)(end - start)) != NULL;
}

/* What stands before a token, from its last line end on if the comments are not wanted. */
static void add_gap(struct buf *out, const struct run *old, size_t i, bool with_comments)
{
	const struct shell_token *token = &old->tokens[i];
	const char *gap = i ? old->text + token[-1].end : " ";
	const char *end = i ? old->text + token->start : gap + 1;

	if (!with_comments && memchr(gap, '#', (size_t)(end - gap)))
		gap = text_find_last(gap, (size_t)(end - gap), "\n");
	if (out->len)
		buf_add(out, gap, (size_t)(end - gap));
}

/* The first of the dropped tokens before `kept` that starts a line; else `kept`. */
static size_t first_dropped_line(const struct run *old, size_t dropped, size_t kept)
{
	while (dropped && dropped < kept &&
	       !has_line_end(old->text + old->tokens[dropped - 1].end,
	                     old->text + old->tokens[dropped].start))
		dropped++;
	return dropped ? dropped : kept;
}

/* Where the last lines are dropped, their comment gives way to that of the line before. */
static const char *swap_comment(struct buf *out, const struct run *old, size_t line,
                                const char *rest)
{
	const char *own = old->text + old->tokens[line - 1].end;
	char next = rest[strspn(rest, " \t")];

	if (!is_among(next, "#\n"))
		return rest;
	if (own[strspn(own, " \t")] == '#')
		buf_add(out, own, strcspn(own, "\n"));
	return rest + strcspn(rest, "\n");
}

static void add_new_word(struct buf *out, const char *word, bool in_quotes)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, word);
	if (in_quotes)
		quote_in_double(out, quoted.data);
	else
		buf_adds(out, quoted.data);
	buf_release(&quoted);
}

/* Words that stay keep their quoting and layout; a new option is laid out like the last old one. */
static char *merge(const struct run *old, const struct strlist *words, bool in_quotes)
{
	const char *rest = old->text + old->tokens[old->count - 1].end;
	/* Words on a new line would take the comment away from the old one. */
	bool ends_in_comment = rest[strspn(rest, " \t")] == '#';
	size_t last_option = 0, placed = 0, i = 0, j = 0;
	struct strlist values = { 0 };
	struct buf out = { 0 };

	for (size_t k = 0; k < old->count; k++) {
		strlist_add(&values, old->tokens[k].value);
		if (*values.items[k] == '-' && !is_digit(values.items[k][1]))
			last_option = k;
	}

	char *steps = diff_steps(&values, words);

	for (const char *step = steps; *step; i += *step++ != '+') {
		if (*step == ' ') {
			/* A line that is dropped takes its comment along. */
			add_gap(&out, old, first_dropped_line(old, placed, i), true);
			buf_add(&out, old->text + old->tokens[i].start,
			        old->tokens[i].end - old->tokens[i].start);
			placed = i + 1;
			j++;
		} else if (*step == '+') {
			bool is_option = text_starts(words->items[j], "--") &&
			                 !(i == old->count && ends_in_comment);

			if (placed < i)
				add_gap(&out, old, placed, true);
			else
				add_gap(&out, old, is_option ? last_option : 0, false);
			add_new_word(&out, words->items[j++], in_quotes);
			placed = i;
		}
	}
	placed = first_dropped_line(old, placed, old->count);
	if (placed < old->count)
		rest = swap_comment(&out, old, placed, rest);
	/* A number that touches a redirection would be read as its descriptor. */
	if (out.len && is_digit(out.data[out.len - 1]) && is_among(*rest, "<>"))
		buf_addc(&out, ' ');
	xtake(&out.data,
	      xasprintf("%.*s%s%s", (int)old->tokens[0].start, old->text, buf_str(&out), rest));
	free(steps);
	strlist_release(&values);
	return out.data;
}

static char *edit_list(struct editor *e, const struct server_command *whole, size_t first,
                       size_t end)
{
	const struct shell_token *tokens = whole->script.tokens;
	struct server_command cmd = server_command_at(whole, first);
	struct run old = { whole->text, tokens + first, end - first };
	bool has_program =
		cmd.dialect || (*word_at(whole, first) != '-' && !tokens[first].in_array);
	struct word_list list = {
		.args = has_program ? MIN(cmd.args, end) - first : 0,
		.image = cmd.image == NONE ? 0 : cmd.image - first,
		.starts_server = cmd.dialect || (whole->end && cmd.first == whole->first &&
		                                 (!e->depth || cmd.end > cmd.args)),
	};

	for (size_t i = first; i < end; i++)
		strlist_add(&list.words, tokens[i].value);

	char *text = e->change(&list, e->arg) && !e->skip-- ? merge(&old, &list.words, e->in_quotes)
	                                                    : NULL;

	strlist_release(&list.words);
	return text;
}

static char *edit_text(struct editor *e, const char *text);

/* A script for `sh -c`, or a variable that holds options. */
static char *edit_quoted(struct editor *e, const char *text, const struct shell_token *token)
{
	const char *raw = text + token->start, *end = text + token->end;
	size_t name = assigned_name(raw) ? strcspn(raw, "=") + 1 : 0;
	bool keeps_quotes = token->expands && raw[name] == '"' && end[-1] == '"';

	if (e->in_quotes || e->depth == DEEPEST_QUOTING || (token->expands && !keeps_quotes) ||
	    !(token_holds_words(token) || (name && token->value[name] == '-')))
		return NULL;

	char *inner = keeps_quotes ? xstrndup(raw + name + 1, (size_t)(end - raw) - name - 2)
	                           : xstrdup(token->value + name);
	struct buf out = { 0 };

	e->depth++;
	e->in_quotes = keeps_quotes;
	xtake(&inner, edit_text(e, inner));
	e->in_quotes = false;
	e->depth--;
	if (!inner)
		return NULL;
	buf_add(&out, text, token->start + name);
	if (keeps_quotes) {
		buf_addf(&out, "\"%s\"", inner);
	} else if (raw[name] == '"') {
		buf_addc(&out, '"');
		quote_in_double(&out, inner);
		buf_addc(&out, '"');
	} else {
		quote_shell(&out, inner);
	}
	buf_adds(&out, end);
	free(inner);
	return buf_detach(&out);
}

/* A pattern of a `case` may spell an option, and must stay. */
static bool is_pattern(const struct server_command *whole, size_t end)
{
	const struct shell_token *after = &whole->script.tokens[end];

	return !after[-1].in_array && *after[-1].value == '-' &&
	       (end == 1 || after[-2].kind != TOKEN_WORD || text_equal(after[-2].value, "in")) &&
	       is_among(whole->text[after->start], ")|");
}

static char *edit_text(struct editor *e, const char *text)
{
	struct server_command whole = server_command_find(text);
	const struct shell_token *tokens = whole.script.tokens;
	char *changed = NULL;

	for (size_t first = 0, end; first < whole.script.count && !changed; first = end) {
		end = word_run_end(&whole.script, first);
		if (tokens[first].kind != TOKEN_WORD || is_pattern(&whole, end))
			continue;
		changed = edit_list(e, &whole, first, end);
		for (size_t i = first; i < end && !changed; i++)
			changed = edit_quoted(e, text, &tokens[i]);
	}
	script_release(&whole.script);
	return changed;
}

char *word_list_edit(const char *text, size_t skip, word_list_change *change, const void *arg)
{
	return edit_text(&(struct editor){ change, arg, skip }, text);
}
