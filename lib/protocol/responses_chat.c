/* Responses: its requests as those of chat completions, and the reverse. */
#include <stdlib.h>

#include "protocol/responses.h"

/* Chat nests a tool, a choice of one or a format under its type; Responses has it flat. */
static cJSON *flatten(const cJSON *value)
{
	const char *type = json_string_or(value, "type", "");
	cJSON *flat = json_copy(value);

	if (cJSON_IsObject(json_get(value, type))) {
		json_remove(flat, type);
		json_merge(flat, json_get(value, type));
	}
	return flat;
}

static cJSON *nest(const cJSON *value)
{
	cJSON *nested = json_copy(value);

	if (responses_item_is(value, "function json_schema")) {
		json_remove(nested, "type");
		json_wrap(nested, json_string(value, "type"));
		json_set_string(nested, "type", json_string(value, "type"));
	}
	return nested;
}

static cJSON *tools_to_own(const cJSON *tools)
{
	cJSON *own = json_new_array();

	json_foreach(tool, tools)
		json_push(own, flatten(tool));
	return own;
}

/* Open servers pass over tools that are no functions, so those are left out. */
static void add_functions(cJSON *chat, const cJSON *tools)
{
	json_foreach(tool, tools) {
		if (responses_item_is(tool, "function"))
			json_push(chat, json_get(tool, "function") ? json_copy(tool) : nest(tool));
		add_functions(chat, json_array(tool, "tools"));
	}
}

static cJSON *tools_to_chat(const cJSON *tools)
{
	cJSON *chat = json_new_array();

	add_functions(chat, tools);
	return chat;
}

const struct spelling responses_spellings[] = {
	{ "tools", "tools", tools_to_own, tools_to_chat },
	{ "tool_choice", "tool_choice", flatten, nest },
	{ "max_tokens", "max_output_tokens" },
	{ "max_completion_tokens", "max_output_tokens" },
	{ "reasoning_effort", "reasoning.effort" },
	{ "response_format", "text.format", flatten, nest },
	{ "stream_options" },
	{ NULL },
};

static void add_content(cJSON *message, const cJSON *content)
{
	message_gather(message, "content", cJSON_GetStringValue(content));
	json_foreach(part, cJSON_IsArray(content) ? content : NULL) {
		message_gather(message, "content", part_text(part));
		if (part_image(part))
			message_gather_image(message, part_image(part));
	}
}

/* The assistant's turn to which the next item belongs. Reasoning begins one. */
static cJSON *turn_for(cJSON *messages, bool is_reasoning)
{
	cJSON *last = json_last(messages);
	bool has_spoken = json_array(last, "content") || json_get(last, "tool_calls");

	return role_of(last) == ROLE_ASSISTANT && !(is_reasoning && has_spoken)
	               ? last
	               : json_push(messages, message_new("assistant", ""));
}

static void add_reasoning(cJSON *message, const cJSON *item)
{
	const cJSON *content = json_get(item, "content");
	char *text = content_text(json_first(content) ? content : json_get(item, "summary"));

	message_gather(message, "reasoning_content", text);
	free(text);
}

/* A call that takes no JSON has its input under that key. */
static void add_call(cJSON *message, const cJSON *item)
{
	struct past_call call = responses_protocol.call(item);
	const cJSON *input = json_get(item, json_get(item, "action") ? "action" : "input");
	cJSON *wrapped = json_new_object();

	if (input)
		json_set(wrapped, "input", json_copy(input));

	char *arguments = arguments_as_text(call.arguments ? call.arguments : wrapped);

	message_add_call(message, call.id, call.name, arguments);
	free(arguments);
	cJSON_Delete(wrapped);
}

static void add_item(cJSON *messages, const cJSON *item)
{
	const char *answers = responses_protocol.result_id(item);
	const cJSON *content = json_get(item, "content");
	enum role role = role_of(item);
	cJSON *last = json_last(messages);

	if (responses_item_is(item, "reasoning"))
		add_reasoning(turn_for(messages, true), item);
	else if (responses_item_is(item, RESPONSES_CALLS))
		add_call(turn_for(messages, false), item);
	else if (answers)
		add_content(json_push(messages, message_new_result(answers, "")),
		            json_get(item, "output"));
	else if (role == ROLE_ASSISTANT)
		add_content(turn_for(messages, false), content);
	else if (role == ROLE_SYSTEM && role_of(last) == ROLE_SYSTEM)
		add_content(last, content);
	else if (role)
		add_content(json_push(messages, message_new(role_name(role), "")), content);
}

cJSON *responses_history_to_chat(const cJSON *request)
{
	cJSON *messages = json_new_array();

	if (*json_string_or(request, "instructions", ""))
		add_content(json_push(messages, message_new("system", "")),
		            json_get(request, "instructions"));
	if (json_string(request, "input"))
		json_push(messages, message_new("user", json_string(request, "input")));
	json_foreach(item, json_array(request, "input"))
		add_item(messages, item);
	return messages;
}

static cJSON *item_new(const char *type, const char *id)
{
	cJSON *item = json_new_object();

	json_set_string(item, "type", type);
	if (id)
		json_set_string(item, "id", id);
	return item;
}

cJSON *responses_reasoning_item(const char *id, const char *text, const char *fields)
{
	cJSON *item = item_new("reasoning", id),
	      *summary = json_set(item, "summary", json_new_array());

	if (text_is_one_of("summary", fields))
		json_push(summary, part_new("summary_text", text));
	if (text_is_one_of("content", fields))
		json_push_to(item, "content", part_new("reasoning_text", text));
	if (text_is_one_of("encrypted_content", fields))
		json_set_string(item, "encrypted_content", text);
	return item;
}

cJSON *responses_answer_item(const char *id, const char *text)
{
	cJSON *item = item_new("message", id);

	json_set_string(item, "role", "assistant");
	json_set_string(item, "status", "completed");
	json_set(json_push_to(item, "content", part_new("output_text", text)), "annotations",
	         json_new_array());
	return item;
}

cJSON *responses_call_item(const char *call_id, const char *name, const char *arguments)
{
	cJSON *item = item_new("function_call", NULL);

	json_set_string(item, "call_id", call_id);
	json_set_string(item, "name", name);
	json_set_string(item, "arguments", arguments);
	return item;
}

static cJSON *own_content(const cJSON *content)
{
	if (!cJSON_IsArray(content))
		return json_new_string(text_or(cJSON_GetStringValue(content), ""));

	cJSON *parts = json_new_array();

	json_foreach(part, content) {
		if (part_image(part)) {
			cJSON *image = json_push(parts, item_new("input_image", NULL));

			json_set_string(image, "image_url", part_image(part));
			json_set_string(image, "detail", "auto");
		} else {
			json_push(parts, part_text(part) ? part_new("input_text", part_text(part))
			                                 : json_copy(part));
		}
	}
	return parts;
}

/* No one shape of reasoning suits every server, so an item that this one wrote goes back as it is.
 */
static void add_turn(cJSON *input, const cJSON *message, int number, const char *reasoning_in)
{
	char *text = content_text(json_get(message, "content"));
	char *reasoning_id = xasprintf("rs_%d", number), *answer_id = xasprintf("msg_%d", number);

	if (message_reasoning_item(message))
		json_push(input, json_copy(message_reasoning_item(message)));
	else if (*message_reasoning(message))
		json_push(input, responses_reasoning_item(reasoning_id, message_reasoning(message),
		                                          text_or(reasoning_in, "content")));
	if (*text || !json_first(json_array(message, "tool_calls")))
		json_push(input, responses_answer_item(answer_id, text));
	json_foreach(call, json_array(message, "tool_calls")) {
		char *arguments = arguments_as_text(json_get(tool_function(call), "arguments"));

		json_push(input, responses_call_item(json_string_or(call, "id", ""),
		                                     tool_name(call), arguments));
		free(arguments);
	}
	free(answer_id);
	free(reasoning_id);
	free(text);
}

void responses_history_from_chat(cJSON *request, const cJSON *messages, const char *reasoning_in)
{
	cJSON *input = json_new_array();
	int number = 0;

	json_foreach(message, messages) {
		const cJSON *content = json_get(message, "content");
		enum role role = role_of(message);

		if (!number++ && role == ROLE_SYSTEM) {
			char *text = content_text(content);

			json_set_string(request, "instructions", text);
			free(text);
		} else if (role == ROLE_ASSISTANT) {
			add_turn(input, message, number, reasoning_in);
		} else if (role == ROLE_TOOL) {
			cJSON *item = json_push(input, item_new("function_call_output", NULL));

			json_set_string(item, "call_id",
			                json_string_or(message, "tool_call_id", ""));
			json_set(item, "output", own_content(content));
		} else {
			cJSON *item = json_push(input, item_new("message", NULL));

			json_set_string(item, "role", json_string(message, "role"));
			json_set(item, "content", own_content(content));
		}
	}
	json_set(request, "input", input);
	/* Trials would fill the server's store of responses. */
	if (!json_get(request, "store"))
		json_set_bool(request, "store", false);
}
