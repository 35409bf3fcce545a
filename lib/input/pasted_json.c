/* Saying why text that was meant as JSON is not, in the terms of the person who saved it. */
#include "base/json_scan.h"
#include "base/text.h"
#include "input/pasted.h"
#include "input/pasted_chars.h"

const char pasted_too_deep[] = "it nests deeper than 200 levels";
const char pasted_odd_space[] = "it has a no-break space";

bool pasted_opens_object(const char *s)
{
	if (*s != '{')
		return false;
	s = pasted_skip_space(s + 1);
	return is_among(*s, "\"'\033") || pasted_quote(s) || text_starts(s - 1, "\n>");
}

static struct paste_error explain_stray(const char *text, size_t offset)
{
	static const struct {
		const char *start, *cause, *remedy;
		bool by_pasting;
	} strays[] = {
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
	const char *s = text + offset;
	size_t i = 0;

	if (pasted_space(s))
		return (struct paste_error){ offset, pasted_odd_space, "type a plain one", true };
	if (pasted_quote(s))
		return (struct paste_error){ offset, "it has curly quotes", "type straight ones",
			                     true };
	while (!text_starts(s, strays[i].start))
		i++;
	return (struct paste_error){ offset, strays[i].cause, strays[i].remedy,
		                     strays[i].by_pasting };
}

static size_t stop(struct paste_error *mistake, size_t offset, const char *cause,
                   const char *remedy)
{
	*mistake = (struct paste_error){ offset, cause, remedy };
	return 0;
}

size_t pasted_scan_json(const char *text, size_t len, struct paste_error *mistake)
{
	struct json_scanner s = { text, len };
	size_t last = 0; /* where the token before this one started */

	*mistake = (struct paste_error){ 0 };
	for (enum json_token token; (token = json_next_token(&s)) != JSON_END; last = s.start) {
		if (s.depth > JSON_MAX_DEPTH)
			return stop(mistake, s.start, pasted_too_deep, "flatten it");
		if (token == JSON_CUT_STRING)
			return stop(mistake, s.start, "a string is never closed", "save all of it");
		if (token == JSON_CLOSE && text[last] == ',')
			return stop(mistake, last, "a comma follows the last item", "remove it");
		if (token == JSON_CLOSE && s.depth <= 0)
			return s.end;
		if (token & (JSON_STRAY | JSON_BAD_NUMBER)) {
			*mistake = explain_stray(text, s.start);
			return 0;
		}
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
	if (problem->is_limit)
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
