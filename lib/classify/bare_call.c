/* Calls with no mark beside the name: JSON, Python, and what stripping special tokens leaves. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/call_text.h"
#include "protocol/markup.h"
#include "protocol/request.h"

enum { HEAD_BYTES = 200, SHORTEST_UNDECLARED_NAME = 3 };

/* JSON */

static char *whole_json_call(struct span json, const cJSON *request)
{
	cJSON *node = json_parse(json.text, json.len, JSON_LENIENT, NULL);
	const cJSON *call = tool_function(cJSON_IsArray(node) ? json_last(node) : node);
	const char *name = json_string_or(call, "name", "");
	/* With a description it is a tool's definition. */
	bool is_call = !json_get(call, "description") &&
	               (json_get(call, "arguments") || json_get(call, "parameters"));
	char *tool = is_call ? call_tool_named((struct span){ name, strlen(name) }, request) : NULL;

	cJSON_Delete(node);
	return tool;
}

/* The value of the first "name" in JSON that need not be valid, or even complete. */
static struct span name_in(struct span json)
{
	const char *key = text_find(json.text, json.len, "\"name\"");

	if (!key)
		return (struct span){ json.text, 0 };
	json = span_from(json, key + strlen("\"name\""));
	while (json.len && strchr(": \"", *json.text))
		json = span_from(json, json.text + 1);
	return call_name_after(json);
}

/* Known by its head, in which the arguments come straight after the name. */
static char *broken_json_call(struct span json, const cJSON *request)
{
	struct span head = { json.text, MIN(json.len, HEAD_BYTES) }, name = name_in(head);
	const char *next = name.text + name.len;

	next += strspn(next, "\", \n");
	return text_starts(next, "arguments\"") || text_starts(next, "parameters\"")
	               ? call_tool_named(name, request)
	               : NULL;
}

/* After a tag, any JSON with a name will do: its flaws are often why it was lost. */
static char *tagged_json_call(const struct call_search *search)
{
	struct span text = search->text;
	const char *tag = text_find_last(text.text, text.len, "<tool_call>");

	if (!tag || call_is_quoted(text, tag))
		return NULL;

	struct span rest = span_trim(span_from(text, tag + strlen("<tool_call>")));

	return span_starts(rest, "{") && call_runs_to_end(rest)
	               ? call_tool_named(name_in(rest), search->request)
	               : NULL;
}

/* Hermes, Llama 3 and older Mistral. */
static char *json_call(const struct call_search *search)
{
	struct span text = search->text;
	int tries = CALL_STARTS_TRIED;
	char *name = NULL;

	for (const char *p = text.text + text.len; p-- > text.text && tries && !name;) {
		if ((*p != '{' && *p != '[') || (p > text.text && p[-1] == ':') ||
		    !(call_stands_apart(text, p) || p[-1] == ']'))
			continue;
		tries--;

		struct span rest = span_from(text, p);
		size_t extent = json_extent(rest.text, rest.len);

		if ((extent && !only_markup(span_from(rest, p + extent))) ||
		    call_is_quoted(text, p))
			continue;
		name = extent ? whole_json_call((struct span){ p, extent }, search->request) : NULL;
		name = name ? name : broken_json_call(rest, search->request);
	}
	return name;
}

/* A name and its JSON, once the tokens around them are gone: Mistral and DeepSeek V3.1. */

static bool opens_json_object(const char *brace)
{
	const char *key = text_skip_space(brace + 1);
	const char *end = *key == '"' ? strchr(key + 1, '"') : NULL;

	return *key == '}' || (*key == '"' && (!end || !end[1] || end[1] == ':'));
}

static char *stripped_call(const struct call_search *search)
{
	struct span text = search->text;
	int tries = CALL_STARTS_TRIED;
	char *name = NULL;

	for (const char *p = text.text + text.len; --p > text.text && tries && !name;) {
		if (*p != '{' || is_space(p[-1]) || !opens_json_object(p))
			continue;

		struct span word = call_name_before(text, p);
		const char *dot = text_find_last(word.text, word.len, ".");
		struct span own = dot ? span_from(word, dot + 1) : word;

		/* Undeclared, Name{} is as likely a value in Go or C++. */
		if (!own.len || !call_stands_apart(text, own.text) ||
		    (!search->request && (own.len < SHORTEST_UNDECLARED_NAME ||
		                          (p[1] == '}' && own.text != text.text))))
			continue;
		tries--;
		if (call_runs_to_end(span_from(text, p)) && !call_is_quoted(text, p))
			name = call_tool_named(word, search->request);
	}
	return name;
}

/* GLM's tags leave the name and a key with at most a line break between. Only the tool can tell. */
static char *stripped_keys_call(const struct call_search *search)
{
	struct span text = search->text;
	const char *gap = text_find_last(text.text, text.len, "\n\n");
	struct span last = gap ? span_trim(span_from(text, gap)) : text;

	json_foreach(tool, search->request ? request_view(search->request).tools : NULL) {
		const char *name = tool_name(tool);

		if (!*name || !span_starts(last, name))
			continue;

		const char *key = last.text + strlen(name);

		key += *key == '\n';
		json_foreach(needed, json_array(tool_schema(tool), "required"))
			if (cJSON_IsString(needed) && text_starts(key, needed->valuestring) &&
			    !strchr(" :", key[strlen(needed->valuestring)]) &&
			    !call_is_quoted(text, last.text))
				return xstrdup(name);
	}
	return NULL;
}

/* Python: Llama 3.2 and 4, and Gemma 3 */

/* Do the brackets that open here stay open to the end of the text, or close just there? */
static bool brackets_run_to_end(struct span s)
{
	int depth = 0;
	char quote = 0;

	for (size_t i = 0; i < s.len; i++) {
		char c = s.text[i];

		if (quote && c == '\\')
			i++;
		else if (quote ? c == quote : c == '"' || c == '\'')
			quote = quote ? '\0' : c;
		else if (!quote && strchr("([{", c))
			depth++;
		else if (!quote && strchr(")]}", c) && !--depth)
			return only_markup(span_from(s, s.text + i + 1));
	}
	return true;
}

static bool starts_with_keyword(struct span arguments)
{
	struct span key = call_name_after(arguments);
	const char *next = key.text + key.len;

	return key.len && next[0] == '=' && next[1] != '=';
}

/* A list of calls, or one that is all of the text or follows a tag. */
static char *python_call(const struct call_search *search)
{
	struct span text = search->text;
	int tries = CALL_STARTS_TRIED;
	char *name = NULL;

	for (const char *p = text.text + text.len; --p > text.text && tries && !name;) {
		if (*p != '(' || is_space(p[-1]))
			continue;

		struct span word = call_name_before(text, p);
		struct span before = span_trim(span_until(text, word.text));
		bool listed = span_ends(before, "["), tagged = span_ends(before, "|>");
		bool keyed = starts_with_keyword(span_from(text, p + 1));
		const char *start = listed ? before.text + before.len - 1 : word.text;

		if (!word.len || !(listed ? call_stands_apart(text, start) : tagged || !before.len))
			continue;
		/* Undeclared, it must look like no other code; a capital makes it an object's repr.
		 */
		if (search->request
		            ? !listed && !keyed && p[1] != ')'
		            : !tagged && !(listed && (keyed || p[1] == ')') && *word.text >= 'a'))
			continue;
		tries--;
		word.len -= span_ends(word, ".call") ? strlen(".call") : 0;
		if (brackets_run_to_end(span_from(text, start)) && !call_is_quoted(text, start))
			name = call_tool_named(word, search->request);
	}
	return name;
}

/* A last code fence whose language says that it holds a call, in Python or in JSON. */
static char *fenced_call(const struct call_search *search)
{
	struct span text = search->text;
	const char *after, *fence = markup_find_last("call_fences", text.text, text.len, &after);

	if (!fence || *after != '\n' || (fence > text.text && fence[-1] == '`') ||
	    (fence > text.text && call_is_quoted(span_until(text, fence), fence - 1)))
		return NULL;

	struct span inside = span_trim(span_from(text, after));
	const char *close = text_find(inside.text, inside.len, "\n```");

	if (close && !only_markup(span_from(inside, close + strlen("\n```"))))
		return NULL;
	if (span_starts(inside, "{") || span_starts(inside, "[{"))
		return call_tool_named(name_in(inside), search->request);
	if (span_starts(inside, "print("))
		inside = span_from(inside, inside.text + strlen("print("));
	inside = span_from(inside, inside.text + span_starts(inside, "["));
	return call_tool_named(call_name_after(inside), search->request);
}

char *bare_call(const struct call_search *search)
{
	static const struct {
		char *(*find)(const struct call_search *search);
		bool looks_like_code;
	} forms[] = {
		{ tagged_json_call },    { json_call },         { fenced_call },
		{ stripped_call, true }, { python_call, true }, { stripped_keys_call, true },
	};
	char *name = NULL;

	for (size_t i = 0; i < ARRAY_LEN(forms) && search->text.len && !name; i++)
		if (!forms[i].looks_like_code || !search->may_be_code)
			name = forms[i].find(search);
	return name;
}
