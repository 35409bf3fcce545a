#include "input/pasted.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "input/shell.h"

enum { PROMPT_MAX_BYTES = 200 };

const char slip_too_deep[] = "it nests deeper than 200 levels";

static size_t size_among(const char *s, const char *const *characters)
{
	for (; *s & 0x80 && *characters; characters++)
		if (text_starts(s, *characters))
			return strlen(*characters);
	return 0;
}

size_t pasted_space(const char *s)
{
	return size_among(s,
	                  (const char *const[]){ "\u00A0", "\u2002", "\u2003", "\u2007", "\u2009",
	                                         "\u200B", "\u202F", "\u2060", "\uFEFF", NULL });
}

size_t pasted_quote(const char *s)
{
	return size_among(s, (const char *const[]){ "“", "”", "‘", "’", "„", NULL });
}

size_t pasted_dash(const char *s)
{
	return size_among(s, (const char *const[]){ "\u2010", "\u2011", "–", "—", "\u2212", NULL });
}

bool pasted_has_space(const char *s)
{
	while (*s && !pasted_space(s))
		s++;
	return *s != '\0';
}

const char *pasted_skip_space(const char *s)
{
	while (pasted_space(s = text_skip_space(s)))
		s += pasted_space(s);
	return s;
}

/* The sign that ends a prompt such as "me@box:~/src$", "PS C:\src>" or "C:\src>"; or NULL. */
static const char *sign_after_place(const char *s)
{
	bool is_windows = text_starts(s, "PS>") || text_starts(s, "PS ") ||
	                  (is_alpha(*s) && text_starts(s + 1, ":\\"));
	const char *at = s + (*s == '[');

	while (is_alnum(*at) || (*at && strchr("._-", *at)))
		at++;
	if (!is_windows && *at != '@')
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
	else if (*s && strchr("$%>", *s) && (!s[1] || is_space(s[1]) || pasted_space(s + 1)))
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

void pasted_strip_prompts(struct buf *text)
{
	const char *line = text_skip_space(buf_str(text));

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

void pasted_strip_quote_marks(struct buf *text)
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

static void name_stranger(const char *s, struct paste_error *mistake)
{
	static const struct {
		const char *start, *cause, *remedy;
		bool by_pasting;
	} strangers[] = {
		{ "\033", "it has a terminal's colour codes", "save it without colour", true },
		{ "<<<<<<<", "it has a merge conflict", "resolve that" },
		{ ">", "its lines start with '>'", "remove those", true },
		{ "'", "it has single quotes, as Python prints", "save it with json.dumps()" },
		{ "True", "it has Python's True", "write true" },
		{ "False", "it has Python's False", "write false" },
		{ "None", "it has Python's None", "write null" },
		{ "//", "it has a comment", "remove that" },
		{ "/*", "it has a comment", "remove that" },
		{ "#", "it has a comment", "remove that" },
		{ "...", "a part is left out at '...'", "save all of it" },
		{ "…", "a part is left out at '…'", "save all of it" },
		{ "$", "it has a shell variable", "put the value in its place" },
		{ "", "it has text outside quotes", "look for a missing quote, or a cut line" },
	};
	size_t i = 0;

	while (!text_starts(s, strangers[i].start))
		i++;
	if (pasted_space(s))
		*mistake = (struct paste_error){ 0, "it has a no-break space", "type a plain one",
			                         true };
	else if (pasted_quote(s))
		*mistake = (struct paste_error){ 0, "it has curly quotes", "type straight ones",
			                         true };
	else
		*mistake = (struct paste_error){ 0, strangers[i].cause, strangers[i].remedy,
			                         strangers[i].by_pasting };
}

/* The size of the number or the word at s, or 0. Python writes NaN and Infinity. */
static size_t bare_value(const char *s, size_t len)
{
	static const char *const words[] = {
		"null", "true", "false", "NaN", "Infinity", "-Infinity"
	};
	size_t size = json_number_length(s, len);

	for (size_t i = 0; !size && i < ARRAY_LEN(words); i++)
		if (len >= strlen(words[i]) && text_starts(s, words[i]))
			size = strlen(words[i]);
	return size;
}

static size_t stop(struct paste_error *mistake, size_t offset, const char *cause,
                   const char *remedy)
{
	*mistake = (struct paste_error){ offset, cause, remedy };
	return 0;
}

size_t pasted_scan_json(const char *text, size_t len, struct paste_error *mistake)
{
	size_t depth = 0, last = 0; /* where the last token started */

	*mistake = (struct paste_error){ 0 };
	for (size_t i = 0, size; i < len; i += size) {
		char c = text[i];

		size = 1;
		if (is_space(c))
			continue;
		if (c == '{' || c == '[') {
			if (++depth > JSON_MAX_DEPTH)
				return stop(mistake, i, slip_too_deep, "flatten it");
		} else if (c == '}' || c == ']') {
			if (text[last] == ',')
				return stop(mistake, last, "a comma follows the last item",
				            "remove it");
			if (depth-- <= 1)
				return i + 1;
		} else if (c == '"') {
			size = json_extent(text + i, len - i);
			if (!size)
				return stop(mistake, i, "a string is never closed",
				            "save all of it");
		} else if (c != ':' && c != ',' && !(size = bare_value(text + i, len - i))) {
			name_stranger(text + i, mistake);
			mistake->offset = i;
			return 0;
		}
		last = i;
	}
	return stop(mistake, last, "it ends before its last bracket", "save all of it");
}

struct paste_error pasted_explain_json(const char *text, size_t len,
                                       const struct json_error *problem)
{
	size_t offset = MIN(problem->offset, len);
	struct paste_error mistake;

	if (text_is_blank(text, len))
		return (struct paste_error){ 0, "it is empty", "save it again" };
	if (text_mentions(problem->why, "than"))
		return (struct paste_error){ offset, problem->why, "make it smaller" };

	size_t extent = pasted_scan_json(text, len, &mistake);

	if (mistake.cause)
		return mistake;
	if (!text_is_blank(text + extent, len - extent))
		return (struct paste_error){ (size_t)(text_skip_space(text + extent) - text),
			                     "more follows its last bracket",
			                     "keep one value in the file" };
	return (struct paste_error){ offset, problem->why, "mend it" };
}
