#include "why/tagged_call.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/schema.h"
#include "classify/written_call.h"
#include "protocol/request.h"

#define FUNCTION "<function="
#define FUNCTION_END "</function>"
#define PARAMETER "<parameter="
#define PARAMETER_END "</parameter>"

/* A value is not escaped, so a closing tag counts only where the markup goes on. */
static const char *value_end(const char *value)
{
	for (const char *at = value; (at = strstr(at, PARAMETER_END)); at++) {
		const char *next = text_skip_space(at + strlen(PARAMETER_END));

		if (text_starts(next, PARAMETER) || text_starts(next, FUNCTION_END))
			return at;
	}
	return NULL;
}

void tagged_calls_strip(struct buf *out, const char *text)
{
	const char *key, *value, *end;

	while ((key = strstr(text, PARAMETER)) && (value = strchr(key, '>')) &&
	       (end = value_end(value))) {
		/* Prose may mention the tag, and one that starts a line shows a value left open. */
		bool is_value = text_find(text, (size_t)(key - text), FUNCTION) ||
		                text_starts(text, PARAMETER_END);

		is_value = is_value && !text_find(value, (size_t)(end - value), "\n" PARAMETER);
		buf_add(out, text, (size_t)(value - text));
		if (is_value)
			buf_adds(out, ">");
		text = is_value ? end : value;
	}
	buf_adds(out, text);
}

/* Reads the call whose opening tag is at *at, and moves past it. NULL if it is malformed. */
static cJSON *read_arguments(const char **at, const cJSON *schema)
{
	const char *next = strchr(*at, '>');
	cJSON *arguments = json_new_object();

	while (next && text_starts(next = text_skip_space(next + 1), PARAMETER)) {
		const char *key = next + strlen(PARAMETER), *value = strchr(key, '>');
		const char *end = value ? value_end(value) : NULL;

		if (!end)
			break;

		char *name = xstrndup(key, (size_t)(value - key));
		struct span text = { value + 1, (size_t)(end - value - 1) };
		bool is_sure;

		json_set(arguments, name,
		         written_value(written_value_unwrap(text), schema, name, &is_sure));
		free(name);
		next = strchr(end, '>');
	}
	*at = next;
	if (text_starts(next, FUNCTION_END))
		return arguments;
	cJSON_Delete(arguments);
	return NULL;
}

/* Does the root itself give each parameter's type? */
static bool is_plain(const cJSON *root)
{
	json_foreach(keyword, root)
		if (text_is_one_of(keyword->string, "$ref allOf anyOf oneOf patternProperties"))
			return false;
	return json_get(root, "properties");
}

static enum tags compare_call(const char **at, const struct call *call, const cJSON *request)
{
	const cJSON *tool = request_find_tool(request, buf_str(&call->name));
	const cJSON *schema = json_get(tool, "parameters");

	if (!is_plain(schema))
		return TAGS_UNCLEAR;

	cJSON *written = read_arguments(at, schema);
	cJSON *received =
		json_parse(buf_str(&call->arguments), call->arguments.len, JSON_STRICT, NULL);
	enum tags result = !written || !received                  ? TAGS_UNCLEAR
	                   : json_equal(written, received)        ? TAGS_KEPT
	                   : schema_allows(schema, written, NULL) ? TAGS_CHANGED
	                                                          : TAGS_UNCLEAR;

	cJSON_Delete(written);
	cJSON_Delete(received);
	return result;
}

enum tags tagged_calls_compare(const char *text, const struct reply *reply, const cJSON *request)
{
	enum tags all = reply->call_count ? TAGS_KEPT : TAGS_UNCLEAR;

	for (size_t i = 0; i < reply->call_count; i++) {
		text = strstr(text, FUNCTION);

		enum tags one =
			text ? compare_call(&text, &reply->calls[i], request) : TAGS_UNCLEAR;

		if (one == TAGS_UNCLEAR)
			return one;
		if (one == TAGS_CHANGED)
			all = one;
	}
	/* With markup left over, calls may have been paired wrongly, or a value cut short. */
	return strstr(text, FUNCTION) || strstr(text, PARAMETER_END) ? TAGS_UNCLEAR : all;
}
