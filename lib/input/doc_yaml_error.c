/* From libyaml's complaint to the line, the cause and a remedy. */
#include <yaml.h>

#include "base/text.h"
#include "input/doc.h"
#include "input/pasted_chars.h"

static const char *remedy(const yaml_parser_t *p, const char *line)
{
	size_t len = strcspn(line, "\n");

	if (memchr(line, '\t', strspn(line, " \t")))
		return "indent with spaces, not tabs";
	if (text_starts(line, "```"))
		return "keep only what is inside one Markdown fence";
	if (text_starts(line, "<<<<<<<") || text_starts(line, "======="))
		return "resolve the merge conflict";
	if (text_find(line, len, "\u00A0"))
		return "replace the no-break spaces with plain ones";
	if (text_find(line, len, "“") || text_find(line, len, "‘"))
		return "replace the curly quotes with straight ones";
	if (text_mentions(p->problem, "escape|hexdecimal"))
		return "use single quotes, in which a backslash stands for itself";
	if (text_mentions(p->context, "quoted scalar"))
		return "close the quote";
	if (text_mentions(p->context, "flow"))
		return "close the bracket, or put text that has one in quotes";
	return "check the indentation, and put text with ': ', '#' or a leading symbol in quotes";
}

static const char *line_start(const char *text, size_t index)
{
	const char *line = text;

	for (; index && strchr(line, '\n'); index--)
		line = strchr(line, '\n') + 1;
	return line;
}

/* A lookalike of ": " turns a key into text, and libyaml reports only the key after it. */
static int check_colon(const struct doc *doc, const yaml_parser_t *p, const char *text)
{
	const char *s;

	if (text_mentions(p->context, "simple key")) {
		s = line_start(text, p->context_mark.line);
	} else if (text_mentions(p->problem, "mapping values")) {
		s = line_start(text, p->problem_mark.line);
		while (s > text && is_space(s[-1]))
			s--;
		while (s > text && s[-1] != '\n')
			s--;
	} else {
		return 0;
	}
	s += strspn(s, " -");
	while (*s && !strchr(":# \n", *s) && !text_starts(s, "："))
		s++;

	int line = text_line_at(text, (size_t)(s - text));

	if (text_starts(s, "："))
		return doc_fail_at(doc, line, "this colon is a full-width one; type ': '");
	if (*s == ':' && pasted_space(s + 1))
		return doc_fail_at(doc, line,
		                   "a no-break space follows the colon; type a plain one");
	return 0;
}

int doc_explain_yaml(const struct doc *doc, const yaml_parser_t *p, const char *text, size_t len)
{
	const char *problem = p->problem ? p->problem : "it cannot be read";

	if (p->error == YAML_READER_ERROR)
		return doc_fail_at(doc, text_line_at(text, MIN(p->problem_offset, len)),
		                   "this is not YAML text: %s; save it as UTF-8", problem);
	if (check_colon(doc, p, text) < 0)
		return -1;
	error_input(doc->err, "%s:%zu:%zu: invalid YAML: %s", doc->path, p->problem_mark.line + 1,
	            p->problem_mark.column + 1, problem);
	if (p->context && p->context_mark.line != p->problem_mark.line)
		error_append(doc->err, " (%s from line %zu)", p->context, p->context_mark.line + 1);
	return error_append(doc->err, "; %s", remedy(p, line_start(text, p->problem_mark.line)));
}
