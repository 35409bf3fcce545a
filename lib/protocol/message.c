#include "protocol/message.h"

#include <stdlib.h>

#include "base/text.h"

cJSON *message_new(const char *role, const char *content)
{
	cJSON *message = json_new_object();

	json_set_string(message, "role", role);
	json_set_string(message, "content", content);
	return message;
}

void message_add_call(cJSON *message, const char *id, const char *name, const char *arguments)
{
	cJSON *call = json_push_to(message, "tool_calls", json_new_object());

	json_set_string(call, "id", id);
	json_set_string(call, "type", "function");
	json_set_path(call, "function.name", json_new_string(name));
	json_set_path(call, "function.arguments", json_new_string(arguments));
}

cJSON *message_new_result(const char *call_id, const char *content)
{
	cJSON *message = message_new("tool", content);

	json_set_string(message, "tool_call_id", call_id);
	return message;
}

void message_place_reasoning(cJSON *message, const char *fields)
{
	static const char *const names[] = { "reasoning", "reasoning_content" };

	if (!fields)
		return;

	char *text = xstrdup(json_string_or(message, names[0], json_string(message, names[1])));

	for (size_t i = 0; text && i < ARRAY_LEN(names); i++) {
		if (text_is_one_of(names[i], fields))
			json_set_string(message, names[i], text);
		else
			json_remove(message, names[i]);
	}
	free(text);
}
