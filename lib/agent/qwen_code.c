/*
 * A session of qwen-code: JSON Lines, each naming its parent, with messages in Gemini's form. No
 * finish reason is kept. Errors and empty replies show only in its records of telemetry.
 */
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/id_table.h"

/* With no more than the end of thinking and of the turn, a reply has nothing in it. */
enum { EMPTY_REPLY_TOKENS = 3 };

/* The latest reply, which is judged once it is known what the agent did next. */
struct pending {
	int line; /* 0 if there is none */
	struct logged_request request;
	const cJSON *message; /* NULL if only telemetry has told of it */
	struct usage usage;
};

struct session {
	struct reading *r;
	struct pending reply;
	struct id_table entries; /* by the uuid of the record at which each was the last */
	int64_t last_prompt;     /* in tokens, of the latest reply */
};

static bool is_record(const cJSON *record)
{
	return json_get(record, "parentUuid") &&
	       (json_at(record, "message.parts") || json_get(record, "systemPayload"));
}

static void add_result(struct reading *r, const cJSON *result)
{
	const cJSON *response = json_get(result, "response");
	const char *said = json_string_or(response, "output", json_string(response, "error"));
	char *text = said ? xstrdup(said) : arguments_as_text(response);

	reading_add(r, message_new_result(json_string_or(result, "id", ""), text));
	free(text);
}

static void add_image(cJSON *message, const cJSON *inline_data)
{
	const char *type = json_string(inline_data, "mimeType");

	if (!text_starts(type, "image/"))
		return;

	char *url = xasprintf("data:%s;base64,%s", type, json_string_or(inline_data, "data", ""));

	message_gather_image(message, url);
	free(url);
}

/* All of it but the results of calls. */
static cJSON *chat_message(const cJSON *content)
{
	bool is_reply = text_equal(json_string(content, "role"), "model");
	cJSON *message = message_new(is_reply ? "assistant" : "user", "");
	struct buf answer = { 0 }, thinking = { 0 };

	json_foreach(part, json_array(content, "parts"))
		buf_adds(json_true(part, "thought") ? &thinking : &answer,
		         json_string_or(part, "text", ""));
	json_set_string(message, "content", buf_str(&answer));
	if (thinking.len)
		json_set_string(message, "reasoning_content", thinking.data);
	json_foreach(part, json_array(content, "parts")) {
		const cJSON *call = json_get(part, "functionCall");
		char *arguments = call ? arguments_as_text(json_get(call, "args")) : NULL;

		if (call)
			message_add_call(message, json_string_or(call, "id", ""),
			                 json_string_or(call, "name", ""), arguments);
		add_image(message, json_get(part, "inlineData"));
		free(arguments);
	}
	buf_release(&answer);
	buf_release(&thinking);
	return message;
}

static void add_content(struct reading *r, const cJSON *content)
{
	const struct entry *before = r->request.last;
	cJSON *message = chat_message(content);

	json_foreach(part, json_array(content, "parts"))
		if (json_get(part, "functionResponse"))
			add_result(r, json_get(part, "functionResponse"));
	if (r->request.last == before || !text_equal(json_string(message, "content"), ""))
		reading_add(r, message);
	else
		cJSON_Delete(message);
}

/*
 * Caps are round numbers, but so is the odd healthy reply. The second sign is that no answer came,
 * or that the agent asked again without the user.
 */
static bool was_capped(const struct pending *reply, bool asks_again)
{
	int64_t tokens = reply->usage.completion;

	return tokens && (tokens % 500 == 0 || tokens % 512 == 0) &&
	       !json_get(reply->message, "tool_calls") &&
	       (asks_again || !*json_string_or(reply->message, "content", ""));
}

static void close_reply(struct session *s, bool asks_again)
{
	struct pending *p = &s->reply;
	cJSON *empty = message_new("assistant", "");

	if (p->line)
		judge_message(s->r, &p->request, p->line, p->message ? p->message : empty,
		              was_capped(p, asks_again) ? "length" : NULL, p->usage);
	cJSON_Delete(empty);
	*p = (struct pending){ 0 };
}

static bool awaits_reply(const struct reading *r)
{
	return r->request.last && role_of(r->request.last->message) != ROLE_ASSISTANT;
}

static void read_reply(struct session *s, const cJSON *record)
{
	struct reading *r = s->r;
	const cJSON *counts = json_get(record, "usageMetadata");
	cJSON *message = chat_message(json_get(record, "message"));
	struct usage usage = { usage_count(counts, "promptTokenCount"),
		               usage_count(counts, "candidatesTokenCount"),
		               usage_count(counts, "thoughtsTokenCount"),
		               usage_count(counts, "cachedContentTokenCount") };
	bool has_calls = json_get(message, "tool_calls");

	if (!s->reply.message)
		s->reply.line = 0;
	close_reply(s, true);
	/* It has sent the same request again, and dropped the first reply. */
	if (r->request.last && !awaits_reply(r) && usage.prompt == s->last_prompt)
		r->request.last = r->request.last->parent;
	reading_set_model(r, json_string(record, "model"));
	/* The counts come last in a stream, so without them it may have been interrupted. */
	if (!counts && s->last_prompt && !has_calls)
		r->log->unjudged++;
	else
		s->reply = (struct pending){ r->line, r->request, message, usage };
	s->last_prompt = usage.prompt ? usage.prompt : s->last_prompt;
	reading_add(r, message);
}

/* Sub-agents, summaries and titles have their events here too, under other kinds of id. */
static void read_event(struct session *s, const cJSON *event)
{
	const char *name = json_string(event, "event.name");
	const char *prompt = json_string_or(event, "prompt_id", "");
	int64_t tokens = usage_count(event, "output_token_count");

	if (!awaits_reply(s->r) || json_get(event, "subagent_name") ||
	    !(strstr(prompt, "########") || !prompt[strspn(prompt, "0123456789abcdef")]))
		return;
	close_reply(s, false);
	reading_set_model(s->r, json_string(event, "model"));
	if (text_ends(name, ".api_error")) {
		judge_error(s->r, json_integer(event, "status_code", 0),
		            json_string_or(event, "error_message", json_string(event, "error")));
	} else if (text_ends(name, ".api_response") && tokens && tokens <= EMPTY_REPLY_TOKENS &&
	           !json_get(event, "response_text")) {
		s->reply = (struct pending){ s->r->line, s->r->request,
			                     .usage = { usage_count(event, "input_token_count"),
			                                tokens } };
	}
}

static void read_record(struct session *s, const cJSON *record)
{
	struct reading *r = s->r;
	const char *type = json_string(record, "type"), *parent = json_string(record, "parentUuid");
	const cJSON *summary = json_at(record, "systemPayload.compressedHistory");

	if (text_is_one_of(type, "user tool_result"))
		close_reply(s, false);
	if (id_table_has(&s->entries, parent) || cJSON_IsNull(json_get(record, "parentUuid")))
		r->request.last = id_table_get(&s->entries, parent);
	r->turn += text_equal(type, "user") && !json_get(record, "subtype");
	if (text_equal(type, "assistant")) {
		read_reply(s, record);
	} else if (text_is_one_of(type, "user tool_result")) {
		add_content(r, json_get(record, "message"));
	} else if (cJSON_IsArray(summary)) {
		r->request.last = NULL;
		json_foreach(content, summary)
			add_content(r, content);
	} else {
		read_event(s, json_at(record, "systemPayload.uiEvent"));
	}
	id_table_set(&s->entries, json_string(record, "uuid"), r->request.last);
}

static void read_log(struct reading *r)
{
	struct session s = { r };

	r->log->lacks_finishes = true;
	while (reading_next(r)) {
		if (r->record)
			read_record(&s, r->record);
		else if (!s.reply.message)
			s.reply.line = 0; /* its own record may be the one that is lost */
	}
	close_reply(&s, false);
	id_table_release(&s.entries);
}

const struct agent qwen_code_agent = {
	.name = "qwen-code",
	.protocol = "chat",
	.shell_tool = "run_shell_command",
	.shell_argument = "command",
	.usual_fields = "{\"stream\": true, \"stream_options\": {\"include_usage\": true}}",
	.mark = "\"parentUuid\"",
	.is_record = is_record,
	.read = read_log,
};
