/* Tool calls that arrived as text, in the markup of any model family. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/call_text.h"
#include "classify/detector.h"
#include "classify/format.h"
#include "protocol/markup.h"

/* The name beside the mark that stands here, if all around it fits the format; else it is empty. */
static struct span name_at_mark(struct span text, const char *at, const cJSON *format)
{
	const char *after = at + strlen(json_string(format, "mark"));
	struct span name = json_true(format, "name_first")
	                           ? call_name_before(text, at)
	                           : call_name_after(span_from(text, after));
	struct span rest = span_from(text, name.text + name.len);

	if (!name.len || !span_starts(rest, json_string_or(format, "then", "")) ||
	    (json_true(format, "is_word") && (name.text != after || !call_stands_apart(text, at))))
		name.len = 0;
	return name;
}

/* The tool named by a call in one of data/markup.yaml's formats, if the text ends in that call. */
static char *marked_call(const struct call_search *search, const cJSON *format)
{
	struct span text = search->text;
	const char *mark = json_string(format, "mark"), *at = text.text + text.len;
	int tries = CALL_STARTS_TRIED;
	char *tool = NULL;

	while (!tool && tries && (at = text_find_last(text.text, (size_t)(at - text.text), mark))) {
		struct span name = name_at_mark(text, at, format);
		struct span rest = span_from(text, name.text + name.len);

		if (!name.len)
			continue;
		tries--;
		if (call_markup_follows(rest) && call_runs_to_end(rest) &&
		    !call_is_quoted(text, at))
			tool = call_tool_named(name, search->request);
	}
	return tool;
}

/* The tool whose call ends the text, to be freed; or NULL. */
static char *trailing_call(struct call_search search)
{
	search.text = span_trim(search.text);
	json_foreach(format, markup_list("calls")) {
		char *name = marked_call(&search, format);

		if (name)
			return name;
	}
	return bare_call(&search);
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

/* Given what follows a call's opener: is it a header that breaks off, or a call to any name? */
static bool is_rest_of_call(struct span rest)
{
	struct span name = call_name_after(rest);

	rest = span_from(rest, name.text + name.len);
	if (!rest.len)
		return !span_ends(name, ".");
	return (call_markup_follows(rest) && call_runs_to_end(rest)) ||
	       (rest.text[strcspn(rest.text, " \n")] == '\0' && !span_ends(rest, "."));
}

/* A call whose tool cannot be told: it breaks off too early, or has an id or code for a name. */
static bool report_opener(const struct subject *s, struct span text, struct finding *f,
                          enum field where)
{
	text = span_trim(text);

	const char *after, *at = markup_find_last("call_openers", text.text, text.len, &after);

	if (!at || call_is_quoted(text, at))
		return false;

	struct span opener = { at, (size_t)(after - at) }, rest = span_from(text, after);
	bool is_used = call_stands_apart(text, at) || is_alpha(at[-1]);
	bool is_code = markup_starting("code_openers", at, opener.len) && !is_space(*after);

	return is_used && (is_code || is_rest_of_call(rest)) &&
	       !was_asked_about(&s->conversation, opener) &&
	       found(f, where, "no call was parsed, but the %s ends in one that '%.*s' opens",
	             field_name(where), (int)opener.len, at);
}

bool detect_call_in_thinking(const struct subject *s, struct finding *f)
{
	struct span thinking = span_trim(s->parts.thinking);

	if (!s->stopped || s->called)
		return false;

	char *name = trailing_call((struct call_search){ thinking, s->request });

	/* Where nothing else came, a call to any tool explains the silence. */
	if (!name && s->request && !s->answered)
		name = trailing_call((struct call_search){ thinking });
	if (report(name, f, FIELD_THINKING))
		return true;
	if (s->answered)
		return false;
	return report_opener(s, thinking, f, FIELD_THINKING) ||
	       ((span_ends(thinking, "\n<tool_call>") || span_ends(thinking, "</tool_call>")) &&
	        found(f, FIELD_THINKING,
	              "no call was parsed, but the thinking ends in call markup"));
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
	struct span answer = span_trim(s->parts.answer), inside = unfence(answer);

	if (!s->stopped || s->called || (s->request && !s->asked.offers_tools))
		return false;

	char *name = trailing_call((struct call_search){ answer, s->request });

	if (!name && inside.len < answer.len)
		name = trailing_call((struct call_search){ inside, s->request, !s->request });
	return report(name, f, FIELD_ANSWER) || report_opener(s, answer, f, FIELD_ANSWER);
}

char *call_left_in_answer(const struct subject *s)
{
	return s->stopped && s->request && !format_asked(s->request).is_json
	               ? trailing_call((struct call_search){ s->parts.answer, s->request })
	               : NULL;
}
