/* Tool calls that were parsed, but that an agent could not run. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/detector.h"
#include "classify/schema.h"
#include "protocol/request.h"

typedef bool call_check(const struct subject *s, const struct call *call, struct finding *f);

static bool any_call(const struct subject *s, struct finding *f, call_check *is_bad)
{
	for (size_t i = 0; s->finished && i < s->reply->call_count; i++)
		if (!s->reply->calls[i].is_freeform && is_bad(s, &s->reply->calls[i], f))
			return true;
	return false;
}

static bool is_blank(const struct buf *text)
{
	return text_is_blank(buf_str(text), text->len);
}

static const cJSON *schema_of(const struct subject *s, const struct call *call)
{
	return tool_schema(request_find_tool(s->request, buf_str(&call->name)));
}

static bool is_badly_streamed(const struct subject *s, const struct call *call, struct finding *f)
{
	const char *text = text_skip_space(buf_str(&call->arguments));
	size_t first = *text == '{' ? json_extent(text, strlen(text)) : 0;

	(void)s;
	if (!call->name.len)
		return found(f, FIELD_CALL, "a call is never named");
	return first && *text_skip_space(text + first) == '{' &&
	       found(f, FIELD_CALL, "the arguments of '%s' were sent twice", call->name.data);
}

bool detect_bad_call_stream(const struct subject *s, struct finding *f)
{
	if (s->reply->two_ids_at_one_index)
		return found(f, FIELD_CALL, "two call ids came at one index");
	return s->reply->streamed && any_call(s, f, is_badly_streamed);
}

static bool is_misnamed(const struct subject *s, const struct call *call, struct finding *f)
{
	const char *name = buf_str(&call->name);

	if (request_find_tool(s->request, name))
		return false;
	if (!*name)
		return found(f, FIELD_CALL, "a call has no name");
	if (strpbrk(name, "<>{}[]|\"=\n "))
		return found(f, FIELD_CALL, "the name '%s' has markup in it", name);
	return s->request && found(f, FIELD_CALL, "no tool named '%s' was declared", name);
}

bool detect_bad_call_name(const struct subject *s, struct finding *f)
{
	return any_call(s, f, is_misnamed);
}

static bool is_not_json(const struct subject *s, const struct call *call, struct finding *f)
{
	struct json_error problem;

	if (is_blank(&call->arguments))
		return json_first(json_array(schema_of(s, call), "required")) &&
		       found(f, FIELD_CALL, "the arguments of '%s' are empty",
		             buf_str(&call->name));

	cJSON *arguments =
		json_parse(call->arguments.data, call->arguments.len, JSON_STRICT, &problem);
	bool parsed = arguments != NULL;

	cJSON_Delete(arguments);
	return !parsed && found(f, FIELD_CALL, "the arguments of '%s' are not JSON: %s",
	                        buf_str(&call->name), problem.why);
}

bool detect_bad_call_json(const struct subject *s, struct finding *f)
{
	return any_call(s, f, is_not_json);
}

static bool breaks_schema(const struct subject *s, const struct call *call, struct finding *f)
{
	cJSON *arguments =
		json_parse(buf_str(&call->arguments), call->arguments.len, JSON_STRICT, NULL);
	struct buf why = { 0 };
	bool bad = arguments && !cJSON_IsObject(arguments);

	if (bad)
		buf_addf(&why, "the arguments are a JSON %s, not an object",
		         json_type_name(arguments));
	else if (arguments)
		bad = !schema_allows(schema_of(s, call), arguments, &why);
	if (bad)
		found(f, FIELD_CALL, "in '%s', %s", buf_str(&call->name), buf_str(&why));
	buf_release(&why);
	cJSON_Delete(arguments);
	return bad;
}

bool detect_bad_call_args(const struct subject *s, struct finding *f)
{
	return any_call(s, f, breaks_schema) ||
	       (s->finished && s->facts->wrong_arguments &&
	        found(f, FIELD_CALL, "%s", s->facts->wrong_arguments));
}

bool detect_finish_mismatch(const struct subject *s, struct finding *f)
{
	return s->finished && !s->called && s->finish == FINISH_CALLS &&
	       found(f, last_field(s), "%s is '%s', but no call came", finish_key(s),
	             s->reply->finish_reason);
}

static bool is_not_chosen(const struct subject *s, const struct call *call, struct finding *f)
{
	const char *name = buf_str(&call->name), *chosen = s->asked.required_tool;

	if (request_choice_allows(s->facts->request, name))
		return false;
	if (*chosen)
		return found(f, FIELD_CALL, "tool_choice names '%s', but '%s' was called", chosen,
		             name);
	return found(f, FIELD_CALL, "tool_choice %s, but '%s' was called",
	             s->asked.offers_tools ? "allows only other tools" : "is none", name);
}

bool detect_tool_choice_ignored(const struct subject *s, struct finding *f)
{
	if (s->called || s->asked.offers_tools || !json_first(s->asked.tools))
		return any_call(s, f, is_not_chosen);

	/* Under "none" a server may show the model its tools, and merely not parse the call. */
	char *name = call_left_in_answer(s);
	bool ignored =
		name && found(f, FIELD_ANSWER,
	                      "tool_choice is none, but the answer ends in a call to '%s'", name);

	free(name);
	return ignored;
}
