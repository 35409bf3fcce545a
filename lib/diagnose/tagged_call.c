#include "diagnose/tagged_call.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "chat/request.h"
#include "classify/schema.h"

#define FUNCTION "<function="
#define FUNCTION_END "</function>"
#define PARAMETER "<parameter="
#define PARAMETER_END "</parameter>"

static bool suits(const cJSON *schema, const cJSON *value)
{
	struct buf why = { 0 };
	bool allowed = schema_allows(schema, value, &why);

	buf_release(&why);
	return allowed;
}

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

/* The template puts a line break on either side, and writes all but strings as JSON. */
static cJSON *read_value(const char *start, const char *end, const cJSON *schema)
{
	start += start < end && *start == '\n';
	end -= start < end && end[-1] == '\n';

	char *text = xstrndup(start, (size_t)(end - start));
	cJSON *string = json_new_string(text);
	cJSON *other = suits(schema, string) && !json_get(schema, "$ref")
	                       ? NULL
	                       : json_parse(text, strlen(text), JSON_STRICT, NULL);

	free(text);
	if (!other)
		return string;
	cJSON_Delete(string);
	return other;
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

		json_set(
			arguments, name,
			read_value(value + 1, end, json_get(json_get(schema, "properties"), name)));
		free(name);
		next = strchr(end, '>');
	}
	*at = next;
	if (text_starts(next, FUNCTION_END))
		return arguments;
	cJSON_Delete(arguments);
	return NULL;
}

static enum tags compare_call(const char **at, const struct call *call, const cJSON *request)
{
	const cJSON *tool = request_find_tool(request, buf_str(&call->name));
	const cJSON *schema = json_get(tool, "parameters");
	cJSON *written = read_arguments(at, schema);
	cJSON *received =
		json_parse(buf_str(&call->arguments), call->arguments.len, JSON_STRICT, NULL);
	enum tags result = !written || !received           ? TAGS_UNCLEAR
	                   : json_equal(written, received) ? TAGS_KEPT
	                   : suits(schema, written)        ? TAGS_SPOILED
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
		if (one == TAGS_SPOILED)
			all = one;
	}
	/* With a call left over, they may have been paired wrongly. */
	return strstr(text, FUNCTION) ? TAGS_UNCLEAR : all;
}
