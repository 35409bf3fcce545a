#include "agent/inferred_tools.h"

#include "protocol/translate.h"

enum { MOST_TOOLS = 256, MOST_ARGUMENTS = 64, NAME_MAX_BYTES = 64 };

/* What a parser has garbled was never declared. */
static bool is_plain_name(const char *name)
{
	size_t len = 0;

	while (is_alnum(name[len]) || is_among(name[len], "_-."))
		len++;
	return len && len <= NAME_MAX_BYTES && !name[len];
}

/* The member of that name, which is made if there is room; or NULL. */
static cJSON *member_for(cJSON *object, const char *name, int most)
{
	cJSON *member = json_get(object, name);

	if (member || !object || !is_plain_name(name) || cJSON_GetArraySize(object) >= most)
		return member;
	return json_set(object, name, json_new_object());
}

void inferred_tools_note(cJSON *calls_seen, const struct reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		const struct call *call = &reply->calls[i];

		if (call->is_freeform)
			continue;

		cJSON *known = member_for(calls_seen, buf_str(&call->name), MOST_TOOLS);
		cJSON *arguments = json_parse(buf_str(&call->arguments), call->arguments.len,
		                              JSON_LENIENT, NULL);

		json_foreach(argument, cJSON_IsObject(arguments) ? arguments : NULL) {
			cJSON *schema = cJSON_IsNull(argument) ? NULL
			                                       : member_for(known, argument->string,
			                                                    MOST_ARGUMENTS);

			/* A parser that fails to convert a value leaves it as a string. */
			if (schema &&
			    text_equal(json_string_or(schema, "type", "string"), "string"))
				json_set_string(schema, "type",
				                cJSON_IsNumber(argument)
				                        ? "number"
				                        : json_type_name(argument));
		}
		cJSON_Delete(arguments);
	}
}

cJSON *inferred_tools(const struct agent *agent, const cJSON *calls_seen)
{
	cJSON *all = calls_seen ? json_copy(calls_seen) : json_new_object();
	cJSON *fields = json_new_object();
	cJSON *shell = member_for(all, agent->shell_tool, MOST_TOOLS + 1);

	if (!json_first(shell))
		json_set_string(member_for(shell, agent->shell_argument, 1), "type", "string");
	json_foreach(arguments, all) {
		cJSON *schema = json_new_object();

		json_set_string(schema, "type", "object");
		json_set(schema, "properties", json_copy(arguments));
		json_set_string(schema, "$comment", INFERRED_SCHEMA);
		json_push_to(fields, "tools", tool_new(arguments->string, "", schema));
		cJSON_Delete(schema);
	}

	cJSON *own = protocol_respell(protocol_named(agent->protocol), fields);
	cJSON *tools = take_member(own, "tools");

	cJSON_Delete(own);
	cJSON_Delete(fields);
	cJSON_Delete(all);
	return tools;
}
