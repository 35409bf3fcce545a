/* Removing what comes around pasted text: prompts, Markdown's fences and its quote marks. */
#include "input/pasted.h"

#include <string.h>

#include "base/text.h"
#include "input/pasted_chars.h"
#include "input/shell.h"

enum { PROMPT_MAX_BYTES = 200 };

/* The sign that ends a prompt such as "me@box:~/src$", "PS C:\src>" or "C:\src>"; or NULL. */
static const char *sign_after_place(const char *s)
{
	bool is_windows = text_starts(s, "PS>") || text_starts(s, "PS ") ||
	                  (is_alpha(*s) && text_starts(s + 1, ":\\"));
	const char *user_end = s + (*s == '[');

	while (is_alnum(*user_end) || is_among(*user_end, "._-"))
		user_end++;
	if (!is_windows && *user_end != '@')
		return NULL;
	for (const char *p = s;
	     p < s + PROMPT_MAX_BYTES && *p && *p != '\n' && !text_starts(p, " -"); p++)
		if (is_windows ? *p == '>' : strchr("$#%>", *p) && (!p[1] || is_space(p[1])))
			return p;
	return NULL;
}

size_t pasted_prompt(const char *line)
{
	const char *s = line, *sign;

	/* The name of a virtual environment. */
	if (*s == '(' && text_starts(s + strcspn(s, ") \n"), ") "))
		s += strcspn(s, " ") + 1;
	if (text_starts(s, "❯ "))
		s += strlen("❯");
	else if (is_among(*s, "$%>") && (!s[1] || is_space(s[1]) || pasted_space(s + 1)))
		s += 1 + pasted_space(s + 1);
	else if ((sign = sign_after_place(s)))
		s = sign + 1;
	else
		return 0;
	return (size_t)(s - line) + (*s == ' ');
}

/* Past the line and all that continues it. */
static const char *command_end(const char *line)
{
	const char *end = shell_past_line(line);

	while (*end == '>' || (*end && end - line > 1 && end[-2] == '\\'))
		end = shell_past_line(end);
	return end;
}

static size_t continuation_prompt(const char *line)
{
	return text_starts(line, ">> ") ? strlen(">> ") : *line == '>' ? pasted_prompt(line) : 0;
}

/* A shell asks for each further line with "> ", but a lone one may as well redirect output. */
static bool has_continuation_prompts(const char *first, const char *end)
{
	const char *second = shell_next_line(first);

	for (const char *line = second; line < end; line = shell_next_line(line))
		if (!continuation_prompt(line))
			return false;
	return *first == '>' || shell_next_line(second) < end || shell_past_line(first) > second ||
	       strspn(second + continuation_prompt(second), "->'{");
}

static char *move_line(char *to, const char **from)
{
	size_t len = (size_t)(shell_next_line(*from) - *from);

	memmove(to, *from, len);
	*from += len;
	return to + len;
}

void pasted_strip_prompts(struct buf *text, size_t from)
{
	const char *line = text_skip_space(buf_str(text) + from);

	if (!pasted_prompt(line))
		return;

	char *to = text->data + (line - text->data);

	while (*line) {
		size_t prompt = pasted_prompt(line);
		const char *end = command_end(line + prompt);
		bool continues = prompt && has_continuation_prompts(line, end);

		line += prompt;
		to = move_line(to, &line);
		while (line < end) {
			line += continues ? continuation_prompt(line) : 0;
			to = move_line(to, &line);
		}
	}
	buf_truncate(text, (size_t)(to - text->data));
}

/* The "> " of a Markdown quote, if every line that is not blank has it. */
static void strip_quote_marks(struct buf *text)
{
	const char *line = text_skip_space(buf_str(text));

	for (const char *p = line; *p; p = text_skip_space(shell_next_line(p)))
		if (*p != '>')
			return;
	if (!*line)
		return;

	char *to = text->data + (line - text->data);

	while (*line) {
		line += pasted_prompt(line);
		to = move_line(to, &line);
	}
	buf_truncate(text, (size_t)(to - text->data));
}

static char *next_line(char *line)
{
	return line + (shell_next_line(line) - line);
}

static char *next_unquoted_line(char *line)
{
	return line + (shell_past_line(line) - line);
}

static void blank_out(char *from, const char *to)
{
	for (; from < to; from++)
		*from = *from == '\n' ? '\n' : ' ';
}

/* A fence that is indented or quoted belongs to some text in the document. */
static char *find_fence(char *line)
{
	if (!strstr(line, "```") && !strstr(line, "~~~"))
		return NULL;
	for (; *line; line = next_unquoted_line(line))
		if (text_starts(line, "```") || text_starts(line, "~~~"))
			return line;
	return NULL;
}

/* Several fences stay, since any may be meant; so does one in a script, which may print it. */
static void remove_fence(struct buf *text)
{
	char *open = find_fence(text->data + strspn(text->data, " \t\n"));
	char *close = open ? find_fence(next_line(open)) : NULL;

	if (!open || (close && find_fence(next_line(close))) || text_starts(text->data, "#!"))
		return;
	/* A copy may have caught only the closing one, which names no language. */
	if (!close && open > text_skip_space(text->data) && !is_alpha(open[strlen("```")]))
		close = open;
	else
		blank_out(text->data, next_line(open));
	if (close)
		buf_truncate(text, (size_t)(close - text->data));
}

/* "$ cat file", and the prompt that came back after it. */
static void remove_listing(struct buf *text)
{
	static const char *const commands[] = { "cat ", "type ", "Get-Content " };
	char *first = text->data + strspn(text->data, " \t\n"), *last = first;
	size_t prompt = pasted_prompt(first), i = 0;

	while (i < ARRAY_LEN(commands) && !text_starts(first + prompt, commands[i]))
		i++;
	if (!prompt || i == ARRAY_LEN(commands) ||
	    strcspn(first + prompt, "<>;&\n") < strcspn(first + prompt, "\n"))
		return;
	blank_out(first, next_line(first));
	for (char *line = first; *line; line = next_unquoted_line(line))
		last = is_space(*line) ? last : line;
	if (*last != '>' && pasted_prompt(last))
		buf_truncate(text, (size_t)(last - text->data));
}

void pasted_unwrap(struct buf *text)
{
	if (!text->len)
		return;
	remove_fence(text);
	strip_quote_marks(text);
	/* Any other ">" redirects output. */
	if (*text_skip_space(text->data) != '>') {
		remove_listing(text);
		pasted_strip_prompts(text, 0);
	}
	for (char *p = text->data; text_starts(p += strspn(p, " \t\n"), "//");)
		blank_out(p, next_line(p));
}
