/* A file of qwen-code's --openai-logging: one whole request, with its reply or its error. */
#include <stdlib.h>

#include "agent/agent.h"

/* Other programs log such objects too, but several to a file, or without the last two keys. */
static const char *find_list(const char *text, size_t len)
{
	const char *start = text_skip_space(text);
	size_t rest = len - (size_t)(start - text);

	if (*start != '{' || !text_starts(text_skip_space(start + 1), "\"timestamp\""))
		return NULL;

	cJSON *record = json_parse(start, rest, JSON_LENIENT, NULL);
	const cJSON *response = json_get(record, "response");
	bool is_own = cJSON_IsArray(json_at(record, "request.messages")) &&
	              json_get(record, "error") &&
	              (cJSON_IsNull(response) || json_array(response, "choices"));

	cJSON_Delete(record);
	return is_own ? start : NULL;
}

/* The agent opens a session with a message of its own, about the machine and the project. */
static bool is_prompt(const cJSON *message)
{
	char *text = content_text(json_get(message, "content"));
	bool is_opening = text_starts(text, "This is the Qwen Code");

	free(text);
	return role_of(message) == ROLE_USER && !is_opening;
}

static void read_exchange(struct reading *r, cJSON *record)
{
	struct history *history = &r->log->history;
	cJSON *request = history_keep(history, take_member(record, "request"));
	cJSON *messages = take_member(request, "messages");
	const cJSON *response = json_get(record, "response"), *error = json_get(record, "error");
	struct reply reply = { 0 };

	r->request = (struct logged_request){
		.fields = request,
		.tools = history_keep(history, take_member(request, "tools")),
		.has_own_setup = true,
		.has_own_history = true,
	};
	json_foreach_safe(message, messages) {
		r->turn += is_prompt(message);
		if (cJSON_IsObject(message))
			reading_add(r, cJSON_DetachItemViaPointer(messages, message));
	}
	cJSON_Delete(messages);
	if (json_present(error) || !json_present(response)) {
		judge_error(r, 0, json_string(error, "message"));
		return;
	}
	reply_absorb(&reply, response);
	judge_reply(r, &r->request, r->line, &reply);
}

static void read_log(struct reading *r)
{
	while (reading_next(r))
		if (cJSON_IsObject(json_get(r->record, "request")))
			read_exchange(r, r->record);
}

const struct agent qwen_code_request_agent = {
	.name = "qwen-code",
	.protocol = "chat",
	.shell_tool = "run_shell_command",
	.shell_argument = "command",
	.find_list = find_list,
	.read = read_log,
};
