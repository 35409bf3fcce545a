/* Ollama's own route. Its messages are nearly those of chat completions; its settings are not. */
#include "protocol/ollama.h"

#include <stdlib.h>

#include "base/text.h"
#include "protocol/chat.h"
#include "protocol/join_rules.h"

/* Requests */

#define CHAT_FIELDS                                                                                \
	"max_tokens max_completion_tokens stream_options tool_choice reasoning_effort n seed "     \
	"response_format temperature top_p stop presence_penalty frequency_penalty "               \
	"chat_template_kwargs"

/* People also send its fields to the OpenAI route, which ignores them. */
static bool is_request(const cJSON *json)
{
	const cJSON *messages = json_array(json, "messages");
	bool has_sign = false;

	json_foreach(field, messages ? json : NULL) {
		if (text_is_one_of(field->string, CHAT_FIELDS))
			return false;
		has_sign |= text_is_one_of(field->string, "options think keep_alive format");
	}
	json_foreach(message, messages) {
		if (json_array(message, "content") ||
		    cJSON_IsString(json_at(message, "tool_calls.0.function.arguments")))
			return false;
		has_sign |= json_string(message, "thinking") || json_array(message, "images") ||
		            json_get(message, "tool_name");
	}
	return has_sign;
}

static struct message read_message(cJSON *node)
{
	struct message m = chat_read_message(node);

	m.has_reasoning = *json_string_or(node, "thinking", "") != '\0';
	return m;
}

static void drop_reasoning(cJSON *history, cJSON *message)
{
	(void)history;
	json_remove(message, "thinking");
}

/* Translation */

static cJSON *effort_to_own(const cJSON *effort)
{
	return text_equal(cJSON_GetStringValue(effort), "none") ? cJSON_CreateFalse()
	                                                        : json_copy(effort);
}

static cJSON *effort_to_chat(const cJSON *think)
{
	return cJSON_IsFalse(think)    ? json_new_string("none")
	       : cJSON_IsString(think) ? json_copy(think)
	                               : NULL;
}

static cJSON *format_to_own(const cJSON *format)
{
	const cJSON *schema = json_at(format, "json_schema.schema");

	return schema                                                   ? json_copy(schema)
	       : text_equal(json_string(format, "type"), "json_object") ? json_new_string("json")
	                                                                : NULL;
}

static cJSON *format_to_chat(const cJSON *format)
{
	if (cJSON_IsObject(format))
		return schema_format_new(format);
	if (!text_equal(cJSON_GetStringValue(format), "json"))
		return NULL;

	cJSON *any = json_new_object();

	json_set_string(any, "type", "json_object");
	return any;
}

/* -1 and -2 stand for no cap. */
static cJSON *cap_to_chat(const cJSON *cap)
{
	return cJSON_GetNumberValue(cap) > 0 ? json_copy(cap) : NULL;
}

static const struct spelling spellings[] = {
	{ "max_tokens", "options.num_predict", NULL, cap_to_chat },
	{ "max_completion_tokens", "options.num_predict" },
	{ "temperature", "options.temperature" },
	{ "top_p", "options.top_p" },
	{ "top_k", "options.top_k" },
	{ "min_p", "options.min_p" },
	{ "typical_p", "options.typical_p" },
	{ "seed", "options.seed" },
	{ "stop", "options.stop", value_as_list },
	{ "presence_penalty", "options.presence_penalty" },
	{ "frequency_penalty", "options.frequency_penalty" },
	{ "repeat_penalty", "options.repeat_penalty" },
	{ "repetition_penalty", "options.repeat_penalty" },
	{ "repeat_last_n", "options.repeat_last_n" },
	{ "reasoning_effort", "think", effort_to_own, effort_to_chat },
	{ "response_format", "format", format_to_own, format_to_chat },
	{ "tool_choice" },
	{ "parallel_tool_calls" },
	{ "stream_options" },
	{ NULL },
};

/* Its calls need have no ids. Then the results answer them in order. */
static cJSON *history_to_chat(const cJSON *request)
{
	cJSON *messages = json_new_array(), *unanswered = NULL;
	int calls = 0;

	json_foreach(own, json_array(request, "messages")) {
		cJSON *message =
			json_push(messages, message_new(json_string_or(own, "role", "user"), ""));

		message_gather(message, "content", json_string(own, "content"));
		message_add_paragraph(message, "reasoning_content", json_string(own, "thinking"));
		json_foreach(image, json_array(own, "images")) {
			char *url = xasprintf("data:image/png;base64,%s",
			                      text_or(cJSON_GetStringValue(image), ""));

			message_gather_image(message, url);
			free(url);
		}
		json_foreach(call, json_array(own, "tool_calls")) {
			char *id = xasprintf("call%05d", ++calls);
			char *arguments =
				arguments_as_text(json_get(tool_function(call), "arguments"));

			message_add_call(message, json_string_or(call, "id", id), tool_name(call),
			                 arguments);
			free(arguments);
			free(id);
		}
		if (role_of(own) != ROLE_TOOL) {
			unanswered = json_first(json_get(message, "tool_calls"));
			continue;
		}
		json_set_string(
			message, "tool_call_id",
			json_string_or(own, "tool_call_id", json_string_or(unanswered, "id", "")));
		unanswered = unanswered ? unanswered->next : NULL;
	}
	return messages;
}

cJSON *ollama_call(const char *id, const char *name, cJSON *arguments)
{
	cJSON *call = json_new_object();

	if (id)
		json_set_string(call, "id", id);
	json_set_path(call, "function.name", json_new_string(name));
	json_set_path(call, "function.arguments", arguments);
	return call;
}

static cJSON *own_message(const cJSON *message, const cJSON *calls_before)
{
	const char *answers = chat_result_id(message);
	char *text = content_text(json_get(message, "content"));
	cJSON *own = message_new(role_of(message) ? role_name(role_of(message))
	                                          : json_string(message, "role"),
	                         text);

	message_add_paragraph(own, "thinking", message_reasoning(message));
	json_foreach(part, json_array(message, "content")) {
		char *type = NULL;
		const char *bytes = data_url_bytes(part_image(part), &type);

		if (bytes)
			json_push_to(own, "images", json_new_string(bytes));
		free(type);
	}
	json_foreach(call, json_array(message, "tool_calls"))
		json_push_to(own, "tool_calls",
		             ollama_call(json_string(call, "id"), tool_name(call),
		                         arguments_as_object(
						 json_get(tool_function(call), "arguments"))));
	if (answers)
		json_set_string(own, "tool_call_id", answers);
	json_foreach(call, calls_before)
		if (text_equal(json_string(call, "id"), answers))
			json_set_string(own, "tool_name", tool_name(call));
	free(text);
	return own;
}

static void history_from_chat(cJSON *request, const cJSON *messages, const char *reasoning_in)
{
	cJSON *history = json_set(request, "messages", json_new_array());
	const cJSON *calls = NULL;

	(void)reasoning_in;
	json_foreach(message, messages) {
		json_push(history, own_message(message, calls));
		if (role_of(message) != ROLE_TOOL)
			calls = json_array(message, "tool_calls");
	}
}

/* Replies */

static enum frame_kind frame_kind(const cJSON *json)
{
	const cJSON *done = json_get(json, "done");

	if (!cJSON_IsBool(done) || !cJSON_IsObject(json_get(json, "message")))
		return FRAME_NONE;
	return cJSON_IsTrue(done) ? FRAME_LAST : FRAME_CHUNK;
}

static void absorb(struct reply *reply, const cJSON *frame)
{
	const cJSON *message = json_get(frame, "message");
	enum frame_kind kind = frame_kind(frame);

	if (!kind)
		return;
	reply->has_choice = true;
	reply_append_reasoning(reply, "thinking", json_string(message, "thinking"));
	reply_append(reply, &reply->content, json_string(message, "content"));
	json_foreach(given, json_array(message, "tool_calls")) {
		struct call *call = reply_add_call(reply, (int64_t)reply->call_count,
		                                   json_string(given, "id"), tool_name(given));

		if (call)
			reply_append_json(reply, &call->arguments,
			                  json_get(tool_function(given), "arguments"));
	}
	if (kind != FRAME_LAST)
		return;
	reply->done = true;
	reply_set_word(&reply->finish_reason, json_string_or(frame, "done_reason", "stop"));
	reply->usage = (struct usage){ .prompt = usage_count(frame, "prompt_eval_count"),
		                       .completion = usage_count(frame, "eval_count") };
}

/* Nothing sets a stream's first line apart. But its last has no text, as a whole reply does. */
static bool starts_next(const struct reply *reply, const cJSON *chunk)
{
	const cJSON *message = json_get(chunk, "message");

	return reply->pieces == 1 && frame_kind(chunk) == FRAME_LAST &&
	       (*json_string_or(message, "content", "") ||
	        *json_string_or(message, "thinking", ""));
}

static bool may_open_stream(const char *line, size_t len)
{
	(void)line;
	(void)len;
	return false;
}

static cJSON *strip_tokens(cJSON *frame)
{
	json_remove(frame, "logprobs");
	return frame;
}

const struct protocol ollama_protocol = {
	.name = "ollama",
	.title = "Ollama chat",
	.route = "/api/chat",
	.at_root = true,
	.streams_lines = true,
	.streams_by_default = true,

	.is_request = is_request,
	.history_key = "messages",
	.context_field = "options.num_ctx",
	.message = read_message,
	.call = chat_read_call,
	.result_id = chat_result_id,
	.prose_keys = "content thinking description",
	.arguments_key = "arguments",

	.spellings = spellings,
	.own_fields = "messages keep_alive truncate shift",
	.history_to_chat = history_to_chat,
	.history_from_chat = history_from_chat,

	.add_message = chat_add_message,
	.add_system_text = chat_add_system_text,
	.append_text = chat_append_text,
	.drop_reasoning = drop_reasoning,
	.drop_media = chat_drop_media,

	.frame_kind = frame_kind,
	.absorb = absorb,
	.starts_next = starts_next,
	.finish = chat_finish,
	.strip_tokens = strip_tokens,
	.last_event = "\"done\": true",
	.reply_key = "\"done_reason\"",
	.finish_key = "done_reason",
	.may_open_stream = may_open_stream,

	.join = &ollama_join_rules,
};
