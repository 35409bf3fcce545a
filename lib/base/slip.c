#include "base/slip.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum { PROMPT_MAX_BYTES = 200 };

const char slip_too_deep[] = "it nests deeper than 200 levels";

static size_t size_among(const char *s, const char *const *characters)
{
	for (; *s & 0x80 && *characters; characters++)
		if (text_starts(s, *characters))
			return strlen(*characters);
	return 0;
}

size_t slip_space(const char *s)
{
	return size_among(s,
	                  (const char *const[]){ "\u00A0", "\u2002", "\u2003", "\u2007", "\u2009",
	                                         "\u200B", "\u202F", "\u2060", "\uFEFF", NULL });
}

size_t slip_quote(const char *s)
{
	return size_among(s, (const char *const[]){ "“", "”", "‘", "’", "„", NULL });
}

size_t slip_dash(const char *s)
{
	return size_among(s, (const char *const[]){ "\u2010", "\u2011", "–", "—", "\u2212", NULL });
}

bool slip_has_space(const char *s)
{
	while (*s && !slip_space(s))
		s++;
	return *s != '\0';
}

const char *slip_skip_space(const char *s)
{
	while (slip_space(s = text_skip_space(s)))
		s += slip_space(s);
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

size_t slip_prompt(const char *line)
{
	const char *s = line, *sign;

	/* The name of a virtual environment. */
	if (*s == '(' && text_starts(s + strcspn(s, ") \n"), ") "))
		s += strcspn(s, " ") + 1;
	if (text_starts(s, "❯ "))
		s += strlen("❯");
	else if (*s && strchr("$%>", *s) && (!s[1] || is_space(s[1]) || slip_space(s + 1)))
		s += 1 + slip_space(s + 1);
	else if ((sign = sign_after_place(s)))
		s = sign + 1;
	else
		return 0;
	return (size_t)(s - line) + (*s == ' ');
}

/* A shell asks for the rest of a command with "> ", which may as well redirect its output. */
static bool has_continuation_prompts(const char *text)
{
	for (const char *p = text; (p = strstr(p, "\n>")); p++) {
		const char *rest = p + strspn(p + 1, "> ") + 1;

		if (*rest && strchr("-{}[", *rest))
			return true;
		if (*rest == '"' && text_starts(rest + 1 + strcspn(rest + 1, "\"\n"), "\":"))
			return true;
	}
	return false;
}

void slip_strip_prompts(struct buf *text)
{
	const char *first = text_skip_space(buf_str(text)), *end = buf_str(text) + text->len;

	if (!slip_prompt(first))
		return;

	bool continues = *first == '>' || has_continuation_prompts(first);
	char *to = text->data + (first - text->data);

	for (const char *line = first; line < end;) {
		if (continues && text_starts(line, ">> "))
			line += strlen(">> ");
		else if (continues || *line != '>')
			line += slip_prompt(line);

		size_t len = MIN(strcspn(line, "\n") + 1, (size_t)(end - line));

		memmove(to, line, len);
		to += len;
		line += len;
	}
	buf_truncate(text, (size_t)(to - text->data));
}

static void name_stranger(const char *s, struct slip *slip)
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
	if (slip_space(s))
		*slip = (struct slip){ 0, "it has a no-break space", "type a plain one", true };
	else if (slip_quote(s))
		*slip = (struct slip){ 0, "it has curly quotes", "type straight ones", true };
	else
		*slip = (struct slip){ 0, strangers[i].cause, strangers[i].remedy,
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

static size_t stop(struct slip *slip, size_t offset, const char *cause, const char *remedy)
{
	*slip = (struct slip){ offset, cause, remedy };
	return 0;
}

size_t slip_scan_json(const char *text, size_t len, struct slip *slip)
{
	size_t depth = 0, last = 0; /* where the last token started */

	*slip = (struct slip){ 0 };
	for (size_t i = 0, size; i < len; i += size) {
		char c = text[i];

		size = 1;
		if (is_space(c))
			continue;
		if (c == '{' || c == '[') {
			if (++depth > JSON_MAX_DEPTH)
				return stop(slip, i, slip_too_deep, "flatten it");
		} else if (c == '}' || c == ']') {
			if (text[last] == ',')
				return stop(slip, last, "a comma follows the last item",
				            "remove it");
			if (depth-- <= 1)
				return i + 1;
		} else if (c == '"') {
			size = json_extent(text + i, len - i);
			if (!size)
				return stop(slip, i, "a string is never closed", "save all of it");
		} else if (c != ':' && c != ',' && !(size = bare_value(text + i, len - i))) {
			name_stranger(text + i, slip);
			slip->offset = i;
			return 0;
		}
		last = i;
	}
	return stop(slip, last, "it ends before its last bracket", "save all of it");
}

struct slip slip_explain_json(const char *text, size_t len)
{
	struct json_error problem = { 0, "it is not what is wanted here" };
	struct slip slip;

	if (text_is_blank(text, len))
		return (struct slip){ 0, "it is empty", "save it again" };

	size_t extent = slip_scan_json(text, len, &slip);

	if (slip.cause)
		return slip;
	if (!text_is_blank(text + extent, len - extent))
		return (struct slip){ (size_t)(text_skip_space(text + extent) - text),
			              "more follows its last bracket",
			              "keep one value in the file" };
	cJSON_Delete(json_parse(text, len, JSON_LENIENT, &problem));
	return (struct slip){ MIN(problem.offset, len), problem.why,
		              text_mentions(problem.why, "than") ? "make it smaller" : "mend it" };
}
