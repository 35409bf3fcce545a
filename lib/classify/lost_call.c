/* Tool calls that arrived as text, in the markup of any model family. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/detector.h"
#include "classify/prose.h"
#include "classify/written_call.h"
#include "protocol/markup.h"

enum { NAME_MAX_BYTES = 128, TAG_MAX_BYTES = 60, JSON_STARTS_TRIED = 64 };

/* Is there nothing here but tags, brackets and white space? */
static bool only_markup(struct span s)
{
	while ((s = span_trim(s)).len) {
		const char *end = *s.text == '<' ? memchr(s.text, '>', MIN(s.len, TAG_MAX_BYTES))
		                  : strchr("]>\"", *s.text) ? s.text
		                                            : NULL;

		if (!end)
			return false;
		s = span_from(s, end + 1);
	}
	return true;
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

/* Given what follows a tool's name: does that call, whole or broken off, end the text? */
static bool call_runs_to_end(struct span rest)
{
	const char *after;

	if (markup_find_last("call_closers", rest.text, rest.len, &after))
		return only_markup(span_from(rest, after));

	const char *argument = markup_find_last("argument_openers", rest.text, rest.len, &after);

	if (argument)
		return argument_runs_to_end(span_from(rest, argument));

	const char *brace = memchr(rest.text, '{', MIN(rest.len, TAG_MAX_BYTES));

	if (!brace)
		return only_markup(rest);
	rest = span_from(rest, brace);

	size_t extent = json_extent(rest.text, rest.len);

	return !extent || only_markup(span_from(rest, brace + extent));
}

static struct span name_before(struct span text, const char *end)
{
	struct span before = span_trim((struct span){ text.text, (size_t)(end - text.text) });
	size_t len = 0;

	/* Kimi writes functions.NAME:INDEX. */
	while (len < before.len && is_digit(before.text[before.len - len - 1]))
		len++;
	if (len && len < before.len && before.text[before.len - len - 1] == ':')
		before.len -= len + 1;
	for (len = 0; len < before.len && is_tool_name_char(before.text[before.len - len - 1]);)
		len++;

	struct span name = span_from(before, before.text + before.len - len);

	return span_starts(name, "functions.") ? span_from(name, name.text + strlen("functions."))
	                                       : name;
}

static struct span name_after(struct span rest)
{
	struct span name = { span_trim(rest).text, 0 };

	while (name.text + name.len < rest.text + rest.len &&
	       is_tool_name_char(name.text[name.len]))
		name.len++;
	return name;
}

/* Markup goes on with more markup or with JSON; a sentence that mentions it goes on with words. */
static bool markup_follows(struct span rest)
{
	while (rest.len && (is_space(*rest.text) || *rest.text == '"' || *rest.text == '>'))
		rest = span_from(rest, rest.text + 1);
	return !rest.len || strchr("<{[:", *rest.text) || span_starts(rest, "```") ||
	       span_starts(rest, "json");
}

static bool line_is_set_off(struct span text, const char *at)
{
	while (at > text.text && at[-1] != '\n')
		at--;
	return span_starts(span_from(text, at), "    ") || span_starts(span_from(text, at), "> ");
}

/* In code, or in an indented or quoted block that lasts to the end of the text. */
static bool is_quoted(struct span text, const char *at)
{
	return prose_is_code(text, at) ||
	       (line_is_set_off(text, at) && line_is_set_off(text, text.text + text.len));
}

/* The tool named by a call in one of data/markup.yaml's formats, if the text ends in that call. */
static char *marked_call(struct span text, const cJSON *format)
{
	const char *mark = json_string(format, "mark");
	const char *at = json_true(format, "repeats") ? text_find(text.text, text.len, mark)
	                                              : text_find_last(text.text, text.len, mark);

	if (!at)
		return NULL;

	struct span name = json_true(format, "name_first")
	                           ? name_before(text, at)
	                           : name_after(span_from(text, at + strlen(mark)));
	struct span rest = span_from(text, name.text + name.len);

	if (!name.len || name.len > NAME_MAX_BYTES || !markup_follows(rest) ||
	    !span_starts(rest, json_string_or(format, "then", "")) || !call_runs_to_end(rest) ||
	    is_quoted(text, at))
		return NULL;
	return xstrndup(name.text, name.len);
}

static char *json_call_name(const cJSON *node)
{
	const cJSON *call = tool_function(cJSON_IsArray(node) ? json_last(node) : node);

	/* With a description it is a tool's definition. */
	if (json_get(call, "description") ||
	    !(json_get(call, "arguments") || json_get(call, "parameters")))
		return NULL;
	return xstrdup(json_string(call, "name"));
}

/* After a tag the JSON need not be valid, or even complete: that is often why it was lost. */
static char *tagged_json_call(struct span text)
{
	const char *tag = text_find_last(text.text, text.len, "<tool_call>");

	if (!tag || is_quoted(text, tag))
		return NULL;

	struct span rest = span_trim(span_from(text, tag + strlen("<tool_call>")));
	const char *key =
		span_starts(rest, "{") ? text_find(rest.text, rest.len, "\"name\"") : NULL;

	if (!key || !call_runs_to_end(rest))
		return NULL;
	key += strlen("\"name\"");

	struct span name = name_after(span_from(rest, key + strspn(key, ": \"")));

	return name.len ? xstrndup(name.text, name.len) : NULL;
}

/* A call as JSON that starts a line or follows a tag: Hermes, Llama 3, older Mistral. */
static char *bare_json_call(struct span text)
{
	int tries = JSON_STARTS_TRIED;

	for (const char *p = text.text + text.len; p-- > text.text && tries;) {
		if ((*p != '{' && *p != '[') ||
		    (p > text.text && !strchr("\n>]", p[-1]) &&
		     !span_ends((struct span){ text.text, (size_t)(p - text.text) },
		                "[TOOL_CALLS] ")))
			continue;
		tries--;

		struct span rest = span_from(text, p);
		size_t extent = json_extent(rest.text, rest.len);

		if (!extent || !only_markup(span_from(rest, p + extent)) || is_quoted(text, p))
			continue;

		cJSON *node = json_parse(p, extent, JSON_LENIENT, NULL);
		char *name = json_call_name(node);

		cJSON_Delete(node);
		if (name)
			return name;
	}
	return NULL;
}

/* Llama 4's [name(key="value")]. Without the tool's declaration this could be any code. */
static char *python_call(struct span text, const cJSON *request)
{
	if (!span_starts(text, "[") || !span_ends(text, ")]"))
		return NULL;

	struct span name = name_after(span_from(text, text.text + 1));

	return request && name.text[name.len] == '(' ? xstrndup(name.text, name.len) : NULL;
}

/* Keeps the name, and returns true, if it is a tool that counts. */
static bool take_if_declared(char *name, const cJSON *request, char **out)
{
	if (name && (!request || request_find_tool(request, name))) {
		*out = name;
		return true;
	}
	free(name);
	return false;
}

/* The tool whose call ends the text, to be freed; or NULL. With a request, only its tools count. */
static char *trailing_call(struct span text, const cJSON *request)
{
	char *name = NULL;

	text = span_trim(text);
	json_foreach(format, markup_list("calls"))
		if (take_if_declared(marked_call(text, format), request, &name))
			return name;
	if (take_if_declared(tagged_json_call(text), request, &name) ||
	    take_if_declared(bare_json_call(text), request, &name) ||
	    take_if_declared(python_call(text, request), request, &name))
		return name;
	return NULL;
}

static bool report(char *name, struct finding *f, enum field where)
{
	if (!name)
		return false;
	found(f, where, "no call was parsed, but the %s ends in a call to '%s'", field_name(where),
	      name);
	free(name);
	return true;
}

bool detect_call_in_thinking(const struct subject *s, struct finding *f)
{
	struct span thinking = span_trim(s->parts.thinking);

	if (!s->stopped || s->called)
		return false;
	if (report(trailing_call(thinking, s->answered ? s->request : NULL), f, FIELD_THINKING))
		return true;
	return !s->answered &&
	       (span_ends(thinking, "\n<tool_call>") || span_ends(thinking, "</tool_call>")) &&
	       found(f, FIELD_THINKING, "no call was parsed, but the thinking ends in call markup");
}

/* The inside of a code fence, if that is all there is. */
static struct span unfence(struct span text)
{
	text = span_trim(text);

	const char *start = memchr(text.text, '\n', text.len), *end = text.text + text.len - 3;

	if (!span_starts(text, "```") || !span_ends(text, "```") || !start || start > end)
		return text;

	struct span inside = { start, (size_t)(end - start) };

	return text_find(inside.text, inside.len, "\n```") ? text : inside;
}

bool detect_call_in_answer(const struct subject *s, struct finding *f)
{
	return s->stopped && !s->called && (!s->request || s->asked.offers_tools) &&
	       report(trailing_call(unfence(s->parts.answer), s->request), f, FIELD_ANSWER);
}
