#include "patch/lines.h"

#include <stdlib.h>

#include "input/script.h"

const char *line_start(const char *text, const char *p)
{
	while (p > text && p[-1] != '\n')
		p--;
	return p;
}

const char *line_end(const char *p)
{
	return p + strcspn(p, "\n");
}

const char *line_next(const char *p)
{
	p = line_end(p);
	return p + (*p != '\0');
}

const char *line_at(const char *text, int number)
{
	while (--number > 0)
		text = line_next(text);
	return text;
}

const char *block_end(const char *line)
{
	const char *end = line_next(line);

	for (const char *next = end; *next; next = line_next(next)) {
		int deeper = line_indent(next) - line_indent(line);

		if (*skip_blanks(next) == '\n')
			continue;
		/* A list may stand level with its key. */
		if (deeper < 0 || (!deeper && !text_starts(skip_blanks(next), "- ")))
			break;
		end = line_next(next);
	}
	return end;
}

static const char *back_over(const char *text, const char *p, const char *characters)
{
	while (p > text && is_among(p[-1], characters))
		p--;
	return p;
}

static const char *back_over_name(const char *text, const char *p)
{
	while (p > text && (is_alnum(p[-1]) || p[-1] == '_'))
		p--;
	return p;
}

static bool follows(const char *text, const char *p, const char *before)
{
	return (size_t)(p - text) >= strlen(before) && text_starts(p - strlen(before), before);
}

char *text_splice(const char *text, const char *start, const char *end, const char *with)
{
	return xasprintf("%.*s%s%s", (int)(start - text), text, with, end);
}

static bool ends_line(const char *p)
{
	p = skip_blanks(p);
	return !*p || is_among(*p, "#\n");
}

/* Is the rest of the line a backslash, perhaps after a `# comment`? */
static bool only_continues(const char *p)
{
	p = skip_blanks(p);
	if (text_starts(p, "`#") && p[1 + strcspn(p + 1, "`\n")] == '`')
		p = skip_blanks(strchr(p + 1, '`') + 1);
	return *p == '\\' && *skip_blanks(p + 1) == '\n';
}

/* The last token before a place, and the first after it, leaving out line breaks. To be freed. */
static char *neighbour(const char *text, const char *place, bool is_after)
{
	struct script script = script_read(text);
	char *word = xstrdup("");

	for (const struct shell_token *t = script.tokens; t < script.tokens + script.count; t++) {
		if (text[t->start] == '\n' || (text + t->start >= place) != is_after)
			continue;
		xtake(&word, xstrndup(text + t->start, t->end - t->start));
		if (is_after)
			break;
	}
	script_release(&script);
	return word;
}

/* Is this a test that does nothing else, and then `ending`? */
static bool is_guard(const char *start, const char *end, const char *ending)
{
	char *guard = xstrndup(start, (size_t)(back_over(start, end, " \t\n") - start));
	const char *test = guard + (text_starts(guard, "if ") ? strlen("if ") : 0);
	bool is = (*test == '[' || text_starts(test, "((") || text_starts(test, "test ")) &&
	          (test != guard) == text_equal(ending, "then") && text_ends(guard, ending) &&
	          !strpbrk(guard, "\n#`") && !strstr(guard, "$(") && !strstr(guard, ":=");
	const char *semicolon = strchr(guard, ';');

	is = is && (!semicolon || text_equal(skip_blanks(semicolon + 1), ending));
	free(guard);
	return is;
}

char *cut_statement(const char *text, const char *start, const char *end)
{
	const char *line = line_start(text, start), *before = back_over(text, start, " \t\n");
	const char *guard = skip_blanks(line_start(text, before));
	const char *closer = end + strspn(end, " \t\n;");

	if (*skip_blanks(end) == '#')
		closer = text_skip_space(line_end(end));
	if (is_guard(guard, before, "then") && text_starts(closer, "fi") && ends_line(closer + 2))
		return cut_statement(text, guard, closer + 2);
	if (is_guard(guard, before, "&&") && ends_line(end))
		return cut_statement(text, guard, end);

	char *last = neighbour(text, start, false), *next = neighbour(text, end, true);
	bool is_needed = (text_is_one_of(last, "then else do { (") &&
	                  text_is_one_of(next, "fi else elif done } )")) ||
	                 follows(text, before, "&&") || follows(text, before, "|") ||
	                 follows(text, before, "\\");

	free(last);
	free(next);
	if (is_needed || skip_blanks(line) != start || !ends_line(end))
		return text_splice(text, start, end, ":");
	return text_splice(text, line, line_next(end), "");
}

/* The length of the statement that starts here if it does nothing; else 0. */
static size_t idle_length(const char *p)
{
	int name = (int)assigned_name(p);
	struct strlist forms = { 0 };
	size_t len = 0;

	strlist_split(&forms, "export|Environment=|Environment=\"\"|-|set -- \"$@\"", '|');
	strlist_addf(&forms, "%.*s=\"$%.*s\"", name, p, name, p);
	strlist_addf(&forms, "%.*s=\"${%.*s}\"", name, p, name, p);
	strlist_addf(&forms, "%.*s=(\"${%.*s[@]}\")", name, p, name, p);
	strlist_addf(&forms, "%.*s+=\"\"", name, p);
	strlist_addf(&forms, "%.*s+=''", name, p);
	for (size_t i = 0; i < forms.count; i++)
		if (text_starts(p, forms.items[i]) &&
		    (ends_line(p + strlen(forms.items[i])) || p[strlen(forms.items[i])] == ';'))
			len = strlen(forms.items[i]);
	strlist_release(&forms);
	return len;
}

/* Frees the text, in which something was cut at that offset. */
static char *cut_leftover(char *text, size_t offset)
{
	const char *place = text + offset, *before = back_over(text, place, " \t\n");
	const char *after = text_skip_space(place);
	char *tidy = NULL;

	if (follows(text, before, "+=(") && *after == ')')
		tidy = cut_statement(text, back_over_name(text, before - strlen("+=(")), after + 1);
	for (const char *line = line_start(text, place), *p = line; !tidy && p < place; p++) {
		size_t len = p == line || is_space(p[-1]) ? idle_length(p) : 0;

		if (len && p + len >= place)
			tidy = cut_statement(text, p, p + len);
	}
	if (tidy)
		xtake(&text, tidy);
	return text;
}

/* Takes in what encloses only these words: quotes, ${NAME:+...}, or docker's -e or -v. */
static void widen(const char *text, const char **start, const char **end)
{
	if (*start > text + 1 && is_among(**end, "\"'") && (*start)[-1] == **end &&
	    is_space((*start)[-2])) {
		--*start;
		++*end;
	}
	if (follows(text, *start, ":+") && **end == '}' &&
	    follows(text, back_over_name(text, *start - 2), "${")) {
		*start = back_over_name(text, *start - 2) - 2;
		++*end;
	}
	for (const char *const *option = (const char *[]){ "-e ", "--env ", "--env=", NULL };
	     *option && **start != '-'; option++)
		if (follows(text, *start, *option))
			*start -= strlen(*option);
}

char *cut_words(const char *text, const char *start, const char *end)
{
	widen(text, &start, &end);

	const char *line = line_start(text, start), *before = back_over(text, start, " \t");
	const char *above = line > text ? back_over(text, line - 1, " \t") : text;
	bool is_first = before == line, is_continued = is_first && follows(text, above, "\\");
	bool is_alone = is_first && !is_continued && ends_line(end);

	if (is_alone && assignment_name(start))
		return cut_statement(text, start, end);
	if (is_alone || (is_first && only_continues(end))) {
		start = line;
		end = line_next(end);
	} else if (is_continued && (ends_line(end) || is_among(*skip_blanks(end), "&|;<>"))) {
		start = back_over(text, above - 1, " \t");
		end = ends_line(end) ? line_end(end) : end;
	} else if (!is_first && before < start) {
		start = before;
	} else if (!ends_line(end)) {
		end = skip_blanks(end);
	}
	return cut_leftover(text_splice(text, start, end, ""), (size_t)(start - text));
}
