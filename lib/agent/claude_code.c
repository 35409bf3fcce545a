/*
 * A session of Claude Code: JSON Lines, each naming its parent, with a line for each block of a
 * reply. Recent releases record each request too; see claude_code_requests.c.
 */
#include <stdlib.h>

#include "agent/claude_code_requests.h"

/* A longer signature holds thinking of which the text is only a summary. */
enum { SEALED_SIGNATURE = 128 };

/* The reply that is being read. */
struct pending {
	int line; /* 0 if there is none */
	char *id;
	struct logged_request request;
	struct reply reply;
	struct entry *blocks, *results;
	bool hides_thinking, is_damaged;
};

struct session {
	struct reading *r;
	struct pending reply;
	struct id_table entries; /* by the uuid of the record at which each was the last */
	struct recorded_requests recorded;
	bool awaits_reply; /* to the latest of those */
	bool has_begun, is_sidechain, has_stop_reasons, follows_damage;
};

/* What shows that a reply is over. */
enum closer { BY_NEXT_REPLY, BY_TURN_END, BY_BREAK };

static bool is_record(const cJSON *record)
{
	return json_get(record, "isSidechain") && json_get(record, "uuid") &&
	       !json_at(record, "message.parts") && !json_get(record, "systemPayload");
}

/* Some releases write a reply's lines before its stop reason has come. */
static bool is_whole(const struct session *s, enum closer closer)
{
	const struct reply *reply = &s->reply.reply;

	if (s->reply.is_damaged)
		return false;
	if (reply->call_count)
		return true;
	if (reply->finish_reason)
		return closer != BY_BREAK || reply_finish(reply) != FINISH_CALLS;
	return closer == BY_TURN_END && !s->has_stop_reasons;
}

static void close_reply(struct session *s, enum closer closer)
{
	struct pending *p = &s->reply;

	if (p->hides_thinking)
		p->reply.usage.completion = 0;
	if (p->line && is_whole(s, closer)) {
		s->r->log->lacks_finishes |= !p->reply.finish_reason && !p->reply.call_count;
		judge_reply(s->r, &p->request, p->line, &p->reply);
	} else if (p->line) {
		s->r->log->unjudged++;
	}
	reply_release(&p->reply);
	free(p->id);
	*p = (struct pending){ 0 };
}

/* The request that is being answered: as it was recorded, or else as the messages imply. */
static struct logged_request take_request(struct session *s, const cJSON *record)
{
	const char *id = json_string(record, "requestRef");
	bool is_recorded = id ? text_equal(id, s->recorded.id) : s->awaits_reply;
	struct logged_request request = is_recorded ? s->recorded.request : s->r->request;

	if (!request.has_own_history)
		request.last = s->r->request.last;
	s->awaits_reply = false;
	return request;
}

static struct entry *add_message(struct session *s, cJSON *message)
{
	struct entry *entry = reading_add(s->r, message);

	recorded_requests_offer(&s->recorded, entry);
	return entry;
}

static struct entry *add_empty_message(struct session *s, const char *role)
{
	cJSON *message = message_new(role, NULL);

	json_set(message, "content", json_new_array());
	return add_message(s, message);
}

/* A call may be answered before the next block comes; and a gateway may give every reply one id. */
static bool continues_reply(const struct session *s, const cJSON *message)
{
	const struct pending *p = &s->reply;
	struct reply counts = { .protocol = p->reply.protocol };

	if (!p->line || !text_equal(p->id, json_string(message, "id")))
		return false;
	if (!p->results || !p->reply.finish_reason)
		return true;
	reply_absorb(&counts, message);

	bool is_same = counts.usage.prompt == p->reply.usage.prompt;

	reply_release(&counts);
	return is_same;
}

static void read_blocks(struct session *s, const cJSON *record, cJSON *message)
{
	struct pending *p = &s->reply;
	cJSON *blocks = json_array(message, "content");

	json_set_string(message, "type", "message");
	if (!json_get(message, "usage"))
		json_set(message, "usage", json_new_object());
	if (!continues_reply(s, message)) {
		close_reply(s, BY_NEXT_REPLY);
		reading_set_model(s->r, json_string_or(record, "requestedModel",
		                                       json_string(message, "model")));
		*p = (struct pending){ s->r->line, xstrdup(json_string(message, "id")),
			               take_request(s, record), .is_damaged = s->follows_damage };
		p->reply.protocol = protocol_named("messages");
		p->blocks = add_empty_message(s, "assistant");
	}
	reply_absorb(&p->reply, message);
	s->has_stop_reasons |= p->reply.finish_reason != NULL;
	s->follows_damage = false;
	json_foreach_safe(block, blocks) {
		p->hides_thinking |=
			has_type(block, "redacted_thinking") ||
			strlen(json_string_or(block, "signature", "")) > SEALED_SIGNATURE;
		entry_add_part(p->blocks, cJSON_DetachItemViaPointer(blocks, block));
	}
	s->r->request.last = p->results ? p->results : p->blocks;
}

/* Claude Code writes its own remarks as replies too. One about a reply's end is no further error.
 */
static void read_remark(struct session *s, const cJSON *record, const cJSON *message)
{
	bool explains_reply = reply_finish(&s->reply.reply) > FINISH_CALLS;
	struct logged_request implied = s->r->request;
	char *text = content_text(json_get(message, "content"));

	close_reply(s, BY_BREAK);
	if (!json_true(record, "isApiErrorMessage")) {
		add_message(s, message_new("assistant", text));
	} else if (!explains_reply) {
		s->r->request = take_request(s, record);
		judge_error(
			s->r, json_integer(record, "apiErrorStatus", 0),
			json_string_or(json_get(record, "apiErrorParams"), "server_message", text));
		s->r->request = implied;
	}
	free(text);
}

/* The results of several calls each name their own call as the parent, but are sent as one. */
static void read_results(struct session *s, cJSON *blocks)
{
	struct pending *p = &s->reply;

	if (!p->results) {
		s->r->request.last = p->blocks;
		p->results = add_empty_message(s, "user");
	}
	json_foreach_safe(block, blocks)
		entry_add_part(p->results, cJSON_DetachItemViaPointer(blocks, block));
	s->r->request.last = p->results;
}

/* A reply with no block has no line. Only the note with which Claude Code asks again shows it. */
static void read_empty_reply(struct session *s)
{
	struct logged_request request = take_request(s, NULL);

	judge_reply(s->r, &request, s->r->line, &(struct reply){ .has_choice = true });
}

static bool is_agents_own(const cJSON *record, const char *text)
{
	return json_true(record, "isMeta") || json_true(record, "isCompactSummary") ||
	       text_starts(text, "<local-command") || text_starts(text, "<command-name>") ||
	       text_starts(text, "<task-notification>");
}

static void read_user(struct session *s, cJSON *record)
{
	cJSON *message = json_get(record, "message"), *blocks = json_array(message, "content");
	bool has_results = has_type(json_first(blocks), "tool_result");

	if (has_results && s->reply.line) {
		read_results(s, blocks);
		return;
	}

	char *text = content_text(json_get(message, "content"));
	bool interrupts = text_starts(text, "[Request interrupted");
	bool is_own = is_agents_own(record, text);

	close_reply(s, interrupts ? BY_BREAK : BY_TURN_END);
	if (s->awaits_reply && !s->follows_damage && is_own &&
	    strstr(text, "response had no visible output"))
		read_empty_reply(s);
	s->r->log->unjudged += interrupts && s->awaits_reply;
	s->r->turn += !has_results && !interrupts && !is_own;
	s->awaits_reply = s->follows_damage = false;
	add_message(s, take_member(record, "message"));
	free(text);
}

static void read_linked(struct session *s, cJSON *record)
{
	struct reading *r = s->r;
	const char *parent = json_string(record, "parentUuid");
	cJSON *message = json_get(record, "message");

	if (id_table_has(&s->entries, parent) || cJSON_IsNull(json_get(record, "parentUuid")))
		r->request.last = id_table_get(&s->entries, parent);
	if (s->reply.results && r->request.last == s->reply.blocks)
		r->request.last = s->reply.results;
	if (text_is_one_of(json_string(record, "subtype"), "turn_duration stop_hook_summary"))
		close_reply(s, BY_TURN_END);
	else if (role_of(message) == ROLE_USER)
		read_user(s, record);
	else if (text_equal(json_string(message, "model"), "<synthetic>"))
		read_remark(s, record, message);
	else if (role_of(message) == ROLE_ASSISTANT)
		read_blocks(s, record, message);
	id_table_set(&s->entries, json_string(record, "uuid"), r->request.last);
}

/* A line that starts with its type, or has the user's role, was no block of a reply. */
static void read_damage(struct session *s, struct span line)
{
	if (text_starts(line.text, "{\"type\"") ||
	    text_find(line.text, line.len, "\"role\":\"user\""))
		return;
	s->reply.is_damaged = s->follows_damage = true;
}

static void read_record(struct session *s, cJSON *record)
{
	/* A sub-agent's lines count only in a file of its own. */
	if (!s->has_begun && json_get(record, "isSidechain")) {
		s->has_begun = true;
		s->is_sidechain = json_true(record, "isSidechain");
	}
	if (!record)
		read_damage(s, s->r->lost);
	else if (recorded_requests_read(&s->recorded, &s->r->log->history, record))
		s->awaits_reply = has_type(record, "api-request") && s->recorded.id;
	else if (json_string(record, "uuid") &&
	         json_true(record, "isSidechain") == s->is_sidechain &&
	         !id_table_has(&s->entries, json_string(record, "uuid")))
		read_linked(s, record);
}

static void read_log(struct reading *r)
{
	struct session s = { r };

	while (reading_next(r))
		read_record(&s, r->record);
	close_reply(&s, BY_BREAK);
	id_table_release(&s.entries);
	recorded_requests_release(&s.recorded);
}

const struct agent claude_code_agent = {
	.name = "claude-code",
	.protocol = "messages",
	.system_key = "system",
	.shell_tool = "Bash",
	.shell_argument = "command",
	.usual_fields = "{\"stream\": true, \"max_tokens\": 32000}",
	.mark = "\"isSidechain\"",
	.is_record = is_record,
	.read = read_log,
};
