#include "protocol/request.h"

#include "base/text.h"

int64_t request_max_tokens(const cJSON *request)
{
	static const char *const names[] = { "max_completion_tokens", "max_tokens", "n_predict" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (json_integer(request, names[i], 0) > 0)
			return json_integer(request, names[i], 0);
	return 0;
}

int64_t request_choices(const cJSON *request)
{
	/* The second is llama.cpp's own name. */
	return MAX(json_integer(request, "n", json_integer(request, "n_cmpl", 1)), 1);
}

bool request_thinking_off(const cJSON *request)
{
	static const char *const switches[] = {
		"chat_template_kwargs.enable_thinking",
		"chat_template_kwargs.thinking",
		"reasoning.enabled",
	};

	for (size_t i = 0; i < ARRAY_LEN(switches); i++)
		if (cJSON_IsFalse(json_at(request, switches[i])))
			return true;
	return text_equal(json_string(request, "reasoning_effort"), "none") ||
	       text_equal(json_string(json_get(request, "reasoning"), "effort"), "none");
}

bool request_hides_reasoning(const cJSON *request)
{
	return cJSON_IsFalse(json_get(request, "include_reasoning")) ||
	       cJSON_IsTrue(json_at(request, "reasoning.exclude"));
}

static const cJSON *declared_tools(const cJSON *request)
{
	const cJSON *tools = json_array(request, "tools");

	return tools ? tools : json_array(request, "functions");
}

/* Servers keep adding kinds of media, so it is the few kinds of text that are named. */
static void drop_media(cJSON *message)
{
	json_remove(message, "images");
	json_remove(message, "audio");
	json_foreach(part, json_array(message, "content")) {
		for (cJSON *field = cJSON_IsObject(part) ? part->child : NULL, *next; field;
		     field = next) {
			next = field->next;
			if (!text_is_one_of(field->string,
			                    "type text thinking refusal content name input"))
				cJSON_Delete(cJSON_DetachItemViaPointer(part, field));
		}
		drop_media(part);
	}
}

cJSON *request_without_media(const cJSON *request)
{
	cJSON *copy = json_copy(request);

	json_foreach(message, json_array(copy, "messages"))
		drop_media(message);
	return copy;
}

size_t request_prompt_bytes(const cJSON *request)
{
	cJSON *plain = request_without_media(request);
	const cJSON *parts[] = { json_get(plain, "messages"), declared_tools(plain) };
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (parts[i])
			json_write(&text, parts[i]);

	size_t bytes = text.len;

	buf_release(&text);
	cJSON_Delete(plain);
	return bytes;
}

const cJSON *request_tools(const cJSON *request)
{
	const cJSON *tools = declared_tools(request);

	return json_first(tools) && !text_equal(json_string(request, "tool_choice"), "none") ? tools
	                                                                                     : NULL;
}

bool request_requires_call(const cJSON *request)
{
	const cJSON *choice = json_get(request, "tool_choice");

	return text_equal(cJSON_GetStringValue(choice), "required") || json_get(choice, "function");
}

const cJSON *tool_function(const cJSON *tool)
{
	const cJSON *function = json_get(tool, "function");

	return function ? function : tool;
}

const char *tool_name(const cJSON *tool)
{
	return json_string_or(tool_function(tool), "name", "");
}

const cJSON *request_find_tool(const cJSON *request, const char *name)
{
	json_foreach(tool, declared_tools(request))
		if (text_equal(tool_name(tool), name))
			return tool_function(tool);
	return NULL;
}

bool message_is(const cJSON *message, const char *role)
{
	return text_equal(json_string(message, "role"), role);
}

cJSON *message_new(const char *role, const char *content)
{
	cJSON *message = json_new_object();

	json_set_string(message, "role", role);
	json_set_string(message, "content", content);
	return message;
}

void message_text(struct buf *out, const cJSON *message)
{
	buf_adds(out, json_string_or(message, "content", ""));
	json_foreach(part, json_array(message, "content"))
		buf_adds(out, json_string_or(part, "text", ""));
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
