#include "protocol/message.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/protocol.h"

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

cJSON *message_of_reply(const struct reply *reply)
{
	cJSON *message = message_new("assistant", buf_str(&reply->content));
	bool is_chat = reply_protocol(reply) == protocol_default();

	if (reply->reasoning_field)
		json_set_string(message, is_chat ? reply->reasoning_field : "reasoning_content",
		                reply->reasoning.data);
	if (reply->reasoning_item)
		json_set(message, "reasoning_item", json_copy(reply->reasoning_item));
	return message;
}

cJSON *message_request(cJSON *messages, cJSON *tools)
{
	cJSON *request = json_new_object();

	json_set(request, "messages", messages);
	if (tools)
		json_set(request, "tools", tools);
	protocol_mark(protocol_default(), request);
	return request;
}

const char *message_reasoning(const cJSON *message)
{
	const char *text = json_string_or(message, "reasoning", "");

	return *text ? text : json_string_or(message, "reasoning_content", "");
}

const cJSON *message_reasoning_item(const cJSON *message)
{
	return json_get(message, "reasoning_item");
}

cJSON *part_new(const char *type, const char *text)
{
	cJSON *part = json_new_object();

	json_set_string(part, "type", type);
	json_set_string(part, "text", text);
	return part;
}

void content_append(cJSON *holder, const char *key, const char *type, const char *text)
{
	if (json_array(holder, key)) {
		json_push(json_array(holder, key), part_new(type, text));
		return;
	}

	char *joined = xasprintf("%s%s", json_string_or(holder, key, ""), text);

	json_set_string(holder, key, joined);
	free(joined);
}

void message_add_paragraph(cJSON *message, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	if (*json_string_or(message, key, ""))
		content_append(message, key, "text", "\n\n");
	content_append(message, key, "text", text);
}

static void gather(cJSON *message, const char *key, cJSON *part)
{
	cJSON *parts = json_array(message, key);

	if (!parts) {
		parts = json_new_array();
		if (*json_string_or(message, key, ""))
			json_push(parts, part_new("text", json_string(message, key)));
		json_set(message, key, parts);
	}
	json_push(parts, part);
}

void message_gather(cJSON *message, const char *key, const char *text)
{
	if (text && *text)
		gather(message, key, part_new("text", text));
}

void message_gather_image(cJSON *message, const char *url)
{
	cJSON *part = json_new_object();

	json_set_string(part, "type", "image_url");
	json_set_path(part, "image_url.url", json_new_string(url));
	gather(message, "content", part);
}

void message_join(cJSON *message, const char *key)
{
	json_foreach(part, json_array(message, key))
		if (part_image(part))
			return;
	if (!json_array(message, key))
		return;

	char *text = content_text(json_get(message, key));

	json_set_string(message, key, text);
	free(text);
}

char *content_text(const cJSON *content)
{
	struct buf text = { 0 };

	buf_adds(&text, text_or(cJSON_GetStringValue(content), ""));
	json_foreach(part, cJSON_IsArray(content) ? content : NULL) {
		if (*json_string_or(part, "text", "")) {
			buf_separate(&text, "\n\n");
			buf_adds(&text, json_string(part, "text"));
		}
	}
	return buf_detach(&text);
}

const char *part_image(const cJSON *part)
{
	return json_string_or(part, "image_url", json_string(json_get(part, "image_url"), "url"));
}

const char *data_url_bytes(const char *url, char **type)
{
	const char *mark = text_starts(url, "data:") ? strstr(url, ";base64,") : NULL;

	if (!mark)
		return NULL;
	url += strlen("data:");
	*type = xstrndup(url, (size_t)(mark - url));
	return mark + strlen(";base64,");
}

char *arguments_as_text(const cJSON *arguments)
{
	return cJSON_IsString(arguments) ? xstrdup(arguments->valuestring)
	       : json_present(arguments) ? json_text(arguments)
	                                 : xstrdup("{}");
}

cJSON *arguments_as_object(const cJSON *arguments)
{
	char *text = arguments_as_text(arguments);
	cJSON *object = json_parse(text, strlen(text), JSON_LENIENT, NULL);

	free(text);
	if (cJSON_IsObject(object))
		return object;
	cJSON_Delete(object);
	return json_new_object();
}

cJSON *tool_new(const char *name, const char *description, const cJSON *schema)
{
	cJSON *tool = json_new_object();

	json_set_string(tool, "type", "function");
	json_set_path(tool, "function.name", json_new_string(name));
	if (description)
		json_set_path(tool, "function.description", json_new_string(description));
	if (schema)
		json_set_path(tool, "function.parameters", json_copy(schema));
	return tool;
}

cJSON *schema_format_new(const cJSON *schema)
{
	cJSON *format = json_new_object();

	json_set_string(format, "type", "json_schema");
	json_set_path(format, "json_schema.name", json_new_string("answer"));
	json_set_path(format, "json_schema.schema", json_copy(schema));
	return format;
}

cJSON *value_as_list(const cJSON *value)
{
	cJSON *list = json_copy(value);

	if (!cJSON_IsArray(list))
		json_wrap(list, NULL);
	return list;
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
