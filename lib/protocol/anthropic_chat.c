/* Messages: its requests as those of chat completions, and the reverse. */
#include <stdlib.h>

#include "protocol/anthropic.h"

static cJSON *typed(const char *type)
{
	cJSON *object = json_new_object();

	json_set_string(object, "type", type);
	return object;
}

static cJSON *tools_to_own(const cJSON *tools)
{
	cJSON *own = json_new_array();

	json_foreach(tool, tools) {
		const char *description = json_string(tool_function(tool), "description");
		cJSON *entry = json_push(own, json_new_object());

		json_set_string(entry, "name", tool_name(tool));
		if (description)
			json_set_string(entry, "description", description);
		json_set(entry, "input_schema",
		         tool_schema(tool) ? json_copy(tool_schema(tool)) : typed("object"));
	}
	return own;
}

static cJSON *tools_to_chat(const cJSON *tools)
{
	cJSON *chat = json_new_array();

	json_foreach(tool, tools)
		json_push(chat, tool_new(tool_name(tool), json_string(tool, "description"),
		                         tool_schema(tool)));
	return chat;
}

static cJSON *choice_to_own(const cJSON *choice)
{
	const char *word = cJSON_GetStringValue(choice);

	if (word)
		return typed(text_equal(word, "required") ? "any" : word);
	if (!json_get(choice, "function"))
		return json_copy(choice);

	cJSON *named = typed("tool");

	json_set_string(named, "name", tool_name(choice));
	return named;
}

static cJSON *choice_to_chat(const cJSON *choice)
{
	const char *type = json_string_or(choice, "type", "auto");

	return text_equal(type, "tool")
	               ? tool_new(tool_name(choice), NULL, NULL)
	               : json_new_string(text_equal(type, "any") ? "required" : type);
}

/* Its other kind of thinking needs a budget, which would change what is tested. */
static cJSON *effort_to_own(const cJSON *effort)
{
	return json_new_string(text_equal(cJSON_GetStringValue(effort), "none") ? "disabled"
	                                                                        : "adaptive");
}

static cJSON *effort_to_chat(const cJSON *type)
{
	return text_equal(cJSON_GetStringValue(type), "disabled") ? json_new_string("none") : NULL;
}

static cJSON *format_to_own(const cJSON *format)
{
	const cJSON *schema = json_at(format, "json_schema.schema");

	if (anthropic_block_is(format, "text"))
		return NULL;

	cJSON *own = typed("json_schema");

	json_set(own, "schema", schema ? json_copy(schema) : typed("object"));
	return own;
}

static cJSON *format_to_chat(const cJSON *format)
{
	return json_get(format, "schema") ? schema_format_new(json_get(format, "schema")) : NULL;
}

const struct spelling anthropic_spellings[] = {
	{ "tools", "tools", tools_to_own, tools_to_chat },
	{ "tool_choice", "tool_choice", choice_to_own, choice_to_chat },
	{ "max_tokens", "max_tokens" },
	{ "max_completion_tokens", "max_tokens" },
	{ "stop", "stop_sequences", value_as_list },
	{ "reasoning_effort", "thinking.type", effort_to_own, effort_to_chat,
	  .stands_alone = true },
	{ "response_format", "output_config.format", format_to_own, format_to_chat },
	{ "parallel_tool_calls" },
	{ "stream_options" },
	{ NULL },
};

static void add_image(cJSON *message, const cJSON *source)
{
	char *url =
		json_string(source, "data")
			? xasprintf("data:%s;base64,%s", json_string_or(source, "media_type", ""),
	                            json_string(source, "data"))
			: xstrdup(json_string_or(source, "url", ""));

	message_gather_image(message, url);
	free(url);
}

/* Everything but results. */
static void add_content(cJSON *message, const cJSON *content)
{
	message_gather(message, "content", cJSON_GetStringValue(content));
	json_foreach(block, cJSON_IsArray(content) ? content : NULL) {
		struct past_call call = anthropic_protocol.call(block);
		char *arguments = call.name ? arguments_as_text(call.arguments) : NULL;

		message_gather(message, "content", part_text(block));
		message_gather(message, "reasoning_content", json_string(block, "thinking"));
		if (anthropic_block_is(block, "image"))
			add_image(message, json_get(block, "source"));
		if (call.name)
			message_add_call(message, call.id, call.name, arguments);
		free(arguments);
	}
}

static void add_message(cJSON *messages, const char *role, const cJSON *content)
{
	cJSON *message = message_new(role, "");
	bool has_results = false;

	json_foreach(block, cJSON_IsArray(content) ? content : NULL) {
		const char *id = anthropic_protocol.result_id(block);

		if (id)
			add_content(json_push(messages, message_new_result(id, "")),
			            json_get(block, "content"));
		has_results |= id != NULL;
	}
	add_content(message, content);
	if (has_results && text_equal(json_string(message, "content"), ""))
		cJSON_Delete(message);
	else
		json_push(messages, message);
}

cJSON *anthropic_history_to_chat(const cJSON *request)
{
	cJSON *messages = json_new_array();

	if (json_present(json_get(request, "system")))
		add_message(messages, "system", json_get(request, "system"));
	json_foreach(message, json_array(request, "messages"))
		add_message(messages, json_string_or(message, "role", "user"),
		            json_get(message, "content"));
	return messages;
}

cJSON *anthropic_thinking_block(const char *text, const char *signature)
{
	cJSON *block = typed("thinking");

	json_set_string(block, "thinking", text);
	json_set_string(block, "signature", signature);
	return block;
}

cJSON *anthropic_call_block(const char *id, const char *name, cJSON *input)
{
	cJSON *block = typed("tool_use");

	json_set_string(block, "id", id);
	json_set_string(block, "name", name);
	json_set(block, "input", input);
	return block;
}

static cJSON *image_block(const char *url)
{
	char *type = NULL;
	const char *bytes = data_url_bytes(url, &type);
	cJSON *block = typed("image"),
	      *source = json_set(block, "source", typed(bytes ? "base64" : "url"));

	if (bytes)
		json_set_string(source, "media_type", type);
	json_set_string(source, bytes ? "data" : "url", text_or(bytes, url));
	free(type);
	return block;
}

static cJSON *own_content(const cJSON *content)
{
	if (!cJSON_IsArray(content))
		return json_new_string(text_or(cJSON_GetStringValue(content), ""));

	cJSON *blocks = json_new_array();

	json_foreach(part, content)
		json_push(blocks,
		          part_image(part) ? image_block(part_image(part)) : json_copy(part));
	return blocks;
}

static cJSON *turn_blocks(const cJSON *message)
{
	cJSON *blocks = json_new_array();
	char *text = content_text(json_get(message, "content"));
	const char *signature = json_string_or(message_reasoning_item(message), "signature", "");

	if (*message_reasoning(message))
		json_push(blocks, anthropic_thinking_block(message_reasoning(message), signature));
	if (*text || !json_first(json_array(message, "tool_calls")))
		json_push(blocks, part_new("text", text));
	json_foreach(call, json_array(message, "tool_calls"))
		json_push(blocks,
		          anthropic_call_block(
				  json_string_or(call, "id", ""), tool_name(call),
				  arguments_as_object(json_get(tool_function(call), "arguments"))));
	free(text);
	return blocks;
}

static cJSON *push_message(cJSON *history, const char *role, cJSON *content)
{
	cJSON *message = json_push(history, message_new(role, ""));

	return json_set(message, "content", content);
}

void anthropic_history_from_chat(cJSON *request, const cJSON *messages, const char *reasoning_in)
{
	cJSON *history = json_new_array(), *results = NULL;

	(void)reasoning_in;
	json_foreach(message, messages) {
		const cJSON *content = json_get(message, "content");
		enum role role = role_of(message);

		if (role != ROLE_TOOL)
			results = NULL;
		/* Its history has no system role, so a late one joins the first. */
		if (role == ROLE_SYSTEM) {
			char *text = content_text(content);

			message_gather(request, "system", text);
			free(text);
		} else if (role == ROLE_TOOL) {
			cJSON *block = typed("tool_result");

			json_set_string(block, "tool_use_id",
			                json_string_or(message, "tool_call_id", ""));
			json_set(block, "content", own_content(content));
			if (!results)
				results = push_message(history, "user", json_new_array());
			json_push(results, block);
		} else {
			push_message(history, json_string(message, "role"),
			             role == ROLE_ASSISTANT ? turn_blocks(message)
			                                    : own_content(content));
		}
	}
	message_join(request, "system");
	json_set(request, "messages", history);
}
