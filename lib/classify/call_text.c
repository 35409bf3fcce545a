#include "classify/call_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/written_call.h"
#include "protocol/markup.h"
#include "protocol/request.h"

enum { NAME_MAX_BYTES = 128, TAG_MAX_BYTES = 60 };

/* Names */

struct span call_name_before(struct span text, const char *end)
{
	struct span before = span_trim(span_until(text, end));
	size_t len = 0;

	/* Kimi writes functions.NAME:INDEX. */
	while (len < before.len && is_digit(before.text[before.len - len - 1]))
		len++;
	if (len && len < before.len && before.text[before.len - len - 1] == ':')
		before.len -= len + 1;
	for (len = 0; len < before.len && is_tool_name_char(before.text[before.len - len - 1]);)
		len++;
	return span_from(before, before.text + before.len - len);
}

struct span call_name_after(struct span rest)
{
	struct span name = { span_trim(rest).text, 0 };

	while (name.text + name.len < rest.text + rest.len && name.len <= NAME_MAX_BYTES &&
	       is_tool_name_char(name.text[name.len]))
		name.len++;
	return name;
}

/* Takes header words off its end until the request declares it. */
static char *declared_stem(struct span word, const cJSON *request)
{
	for (size_t cut = 1; cut && word.len; word.len -= cut) {
		char *name = xstrndup(word.text, word.len);

		if (request_find_tool(request, name))
			return name;
		free(name);
		cut = markup_ending("header_words", word.text, word.len);
	}
	return NULL;
}

/* Before a dot stands a namespace, or the sentence that a stripped token had set apart. */
char *call_tool_named(struct span word, const cJSON *request)
{
	if (!word.len || word.len > NAME_MAX_BYTES)
		return NULL;
	if (!request) {
		const char *dot = text_find_last(word.text, word.len - 1, ".");

		word = dot ? span_from(word, dot + 1) : word;
		return xstrndup(word.text, word.len);
	}
	for (;;) {
		char *name = declared_stem(word, request);
		const char *dot = memchr(word.text, '.', word.len);

		if (name || !dot)
			return name;
		word = span_from(word, dot + 1);
	}
}

/* What follows a name */

/* The length of the tag that starts the text; the last one may be broken off. */
static size_t tag_length(struct span s)
{
	if (!span_starts(s, "<"))
		return 0;

	const char *end = memchr(s.text, '>', MIN(s.len, TAG_MAX_BYTES));

	if (end)
		return (size_t)(end - s.text) + 1;
	return s.len < TAG_MAX_BYTES && !memchr(s.text, ' ', s.len) ? s.len : 0;
}

bool only_markup(struct span s)
{
	while ((s = span_trim(s)).len) {
		size_t len = strchr("]>\"", *s.text) ? 1 : tag_length(s);

		if (!len)
			return false;
		s = span_from(s, s.text + len);
	}
	return true;
}

/* The length of a piece of a header, other than a tag, that starts the text; or 0. */
static size_t header_piece(struct span s)
{
	if (!s.len)
		return 0;
	if (is_space(*s.text) || is_digit(*s.text) || *s.text == '"' || *s.text == '>')
		return 1;
	if (s.len > 1 && *s.text == ':' && is_digit(s.text[1]))
		return 2;
	return markup_starting("header_words", s.text, s.len);
}

static struct span skip_header(struct span s, bool tags_too)
{
	size_t len;

	while ((len = MAX(header_piece(s), tags_too ? tag_length(s) : 0)))
		s = span_from(s, s.text + len);
	return s;
}

bool call_markup_follows(struct span rest)
{
	rest = skip_header(rest, false);
	return !rest.len || strchr("<{[", *rest.text) ||
	       markup_starting("argument_openers", rest.text, rest.len);
}

/* A value that never closes was broken off; words after one that does are an explanation. */
static bool argument_runs_to_end(struct span argument)
{
	const char *close = text_find_last(argument.text, argument.len, "parameter>");

	if (!close)
		close = text_find_last(argument.text, argument.len, "/arg_value>");
	if (!close)
		return true;

	struct span after = span_trim(span_from(argument, strchr(close, '>') + 1));

	return !after.len || *after.text == '<';
}

bool call_runs_to_end(struct span rest)
{
	const char *after;

	if (markup_find_last("call_closers", rest.text, rest.len, &after))
		return only_markup(span_from(rest, after));

	const char *argument = markup_find_last("argument_openers", rest.text, rest.len, &after);

	if (argument)
		return argument_runs_to_end(span_from(rest, argument));

	const char *brace = memchr(rest.text, '{', MIN(rest.len, TAG_MAX_BYTES));

	if (!brace)
		return only_markup(skip_header(rest, true));

	bool fenced = text_find(rest.text, (size_t)(brace - rest.text), "```") != NULL;

	rest = span_from(rest, brace);

	size_t extent = json_extent(rest.text, rest.len);
	struct span tail = span_trim(span_from(rest, brace + extent));

	if (fenced && span_starts(tail, "```"))
		tail = span_from(tail, tail.text + strlen("```"));
	/* Gemma's keys have no quotes, nor its stripped strings, in which a brace proves nothing.
	 */
	return !extent || only_markup(tail) || (is_alpha(brace[1]) && span_ends(tail, "}"));
}

/* What stands before a call */

static bool line_is_set_off(struct span text, const char *at)
{
	while (at > text.text && at[-1] != '\n')
		at--;
	return span_starts(span_from(text, at), "    ") || span_starts(span_from(text, at), "> ");
}

bool call_is_quoted(struct span text, const char *at)
{
	return prose_is_code(text, at) ||
	       (line_is_set_off(text, at) && line_is_set_off(text, text.text + text.len));
}

bool call_stands_apart(struct span text, const char *at)
{
	struct span before = span_until(text, at);

	if (span_ends(before, ":") || span_ends(before, "：") || span_ends(before, "```"))
		return true;
	while (span_ends(before, " "))
		before.len--;
	if (span_ends(before, "\n"))
		return at - (before.text + before.len) <= 1;
	return !before.len || strchr("?>}", before.text[before.len - 1]) ||
	       span_ends(before, "};") || markup_ending("full_stops", before.text, before.len);
}
