#include "protocol/reply_part.h"

#include "base/text.h"

static cJSON *frame_around(cJSON *choice)
{
	cJSON *frame = json_new_object();

	json_push_to(frame, "choices", choice);
	return frame;
}

cJSON *reply_from_choice(const cJSON *choice)
{
	bool is_whole = json_at(choice, "message.role") || json_at(choice, "message.content");

	if (!json_get(choice, "finish_reason") ||
	    !(is_whole || cJSON_IsObject(json_get(choice, "delta"))))
		return NULL;

	cJSON *copy = json_copy(choice);

	if (is_whole)
		json_remove(copy, "index");
	return frame_around(copy);
}

cJSON *reply_from_message(const cJSON *message)
{
	const cJSON *content = json_get(message, "content");

	/* A list of blocks may hold calls in another protocol's form. */
	if (!text_equal(json_string(message, "role"), "assistant") || json_first(content) ||
	    !(content || json_array(message, "tool_calls")))
		return NULL;

	cJSON *choice = json_new_object(), *copy = json_set(choice, "message", json_copy(message));

	if (json_string(message, "thinking"))
		json_set_string(copy, "reasoning", json_string(message, "thinking"));
	return frame_around(choice);
}

bool is_langchain_message(const cJSON *node)
{
	return json_get(node, "content") && json_get(node, "response_metadata");
}

static void add_calls(cJSON *message, const cJSON *calls)
{
	json_foreach(given, calls) {
		cJSON *call = json_push_to(message, "tool_calls", json_copy(given));

		json_set_path(call, "function.name", json_new_string(json_string(given, "name")));
		if (json_get(given, "args"))
			json_set_path(call, "function.arguments",
			              json_copy(json_get(given, "args")));
	}
}

/* In chat's words. LangChain passes on those of whichever route it used. */
static const char *langchain_finish(const cJSON *metadata, bool has_calls)
{
	const char *reason =
		json_string_or(metadata, "stop_reason", json_string(metadata, "done_reason"));

	if (text_is_one_of(reason, "stop end_turn stop_sequence tool_use"))
		reason = has_calls ? "tool_calls" : "stop";
	return json_string_or(metadata, "finish_reason", reason);
}

/* Its counts are left out: it may have dropped the reasoning that they include. */
cJSON *reply_from_langchain(const cJSON *given, bool after_chunk)
{
	const cJSON *metadata = json_get(given, "response_metadata");
	const cJSON *pieces = json_array(given, "tool_call_chunks");
	const char *id = json_string(given, "id");
	const char *finish = langchain_finish(metadata, json_at(given, "tool_calls.0"));

	/* Only a model's message has a finish reason, or the id of a run. */
	if (!is_langchain_message(given) ||
	    !(finish || text_starts(id, "run-") || text_starts(id, "lc_run-")))
		return NULL;

	bool is_chunk = after_chunk || !finish;
	cJSON *choice = json_new_object(), *frame = frame_around(choice);
	cJSON *message = json_set(choice, is_chunk ? "delta" : "message", json_new_object());
	const char *thinking =
		json_string(json_get(given, "additional_kwargs"), "reasoning_content");

	json_set_string(choice, "finish_reason", finish);
	json_set(message, "content", json_copy(json_get(given, "content")));
	json_set_string(message, "reasoning_content", thinking);
	add_calls(message, is_chunk ? pieces : json_array(given, "tool_calls"));
	add_calls(message, is_chunk ? NULL : json_array(given, "invalid_tool_calls"));
	if (finish || thinking || json_first(pieces) || json_first(json_get(given, "content")) ||
	    *json_string_or(given, "content", ""))
		return frame;
	/* Chunks with nothing in them follow the last. */
	cJSON_Delete(frame);
	return NULL;
}
