/*
 * A rollout of Codex: JSON Lines, with the items of Responses among events. Nothing marks where a
 * reply starts or ends; its token counts come after its items, or in early releases before them.
 */
#include <stdlib.h>

#include "agent/agent.h"

/* Where a compaction does not list what it keeps, that is the newest of the user's messages. */
enum { MOST_RETAINED = 256, RETAINED_BYTES = 80000 };

/* The reply that is being read. */
struct pending {
	int line; /* 0 if there is none */
	struct logged_request request;
	cJSON *items, *usage;
	bool has_calls, has_results, is_counted_last, is_damaged;
};

struct session {
	struct reading *r;
	struct pending reply;
	int64_t total_tokens; /* a count that repeats this is of no new reply */
	char *prompt_event; /* releases differ in which one tells of a prompt, and some have both */
	const struct entry **turn_starts;
	size_t turn_count;
};

static bool is_record(const cJSON *record)
{
	return json_get(record, "timestamp") && cJSON_IsObject(json_get(record, "payload")) &&
	       has_type(record, "session_meta response_item event_msg turn_context compacted");
}

static void open_reply(struct session *s)
{
	if (!s->reply.line)
		s->reply = (struct pending){ s->r->line, s->r->request, json_new_array() };
}

static void drop_reply(struct session *s)
{
	cJSON_Delete(s->reply.items);
	cJSON_Delete(s->reply.usage);
	s->reply = (struct pending){ 0 };
}

/* Items are stored as they finish, so a reply with no sign of its end may be only a part of one. */
static void close_reply(struct session *s, bool turn_completed)
{
	struct pending *p = &s->reply;

	if (p->line && !p->is_damaged && (p->usage || p->has_calls || turn_completed)) {
		cJSON *frame = json_new_object();
		struct reply reply = { 0 };

		json_set_string(frame, "object", "response");
		json_set_string(frame, "status", "completed");
		json_set(frame, "output", p->items);
		if (p->usage)
			json_set(frame, "usage", p->usage);
		p->items = p->usage = NULL;
		reply_absorb(&reply, frame);
		judge_reply(s->r, &p->request, p->line, &reply);
		cJSON_Delete(frame);
	} else if (json_first(p->items) || p->usage) {
		s->r->log->unjudged++;
	}
	drop_reply(s);
}

static void add_item(struct reading *r, cJSON *item)
{
	json_remove(item, "internal_chat_message_metadata_passthrough");
	/* The others, such as snapshots of the workspace, are for Codex itself. */
	if (protocol_named("responses")->message(item).role)
		reading_add(r, item);
	else
		cJSON_Delete(item);
}

static void read_item(struct session *s, cJSON *item)
{
	const struct protocol *responses = protocol_named("responses");
	enum role role = responses->message(item).role;
	struct pending *p = &s->reply;

	if (role == ROLE_ASSISTANT) {
		/* A call may be answered before the rest of its reply has come. */
		if (p->is_counted_last || (p->has_results && (p->usage || !s->total_tokens)))
			close_reply(s, false);
		open_reply(s);
		json_push(p->items, json_copy(item));
		p->has_calls |= responses->call(item).name != NULL;
	} else if (role == ROLE_TOOL) {
		p->has_results = p->line;
	} else if (role) {
		close_reply(s, false);
	}
	add_item(s->r, item);
}

static void read_count(struct session *s, const cJSON *info)
{
	const cJSON *last = json_get(info, "last_token_usage");
	int64_t total = json_integer(json_get(info, "total_token_usage"), "total_tokens", 0);
	struct pending *p = &s->reply;

	if (!usage_count(last, "input_tokens") || total == s->total_tokens)
		return;
	s->total_tokens = total;
	if (p->usage && (p->is_counted_last || p->has_results || !json_first(p->items)))
		close_reply(s, false);
	open_reply(s);
	cJSON_Delete(p->usage);
	p->usage = json_copy(last);
	json_set_path(p->usage, "output_tokens_details.reasoning_tokens",
	              cJSON_CreateNumber((double)usage_count(last, "reasoning_output_tokens")));
	p->is_counted_last = json_first(p->items);
}

static void start_turn(struct session *s, const char *event)
{
	const struct entry *last = s->r->request.last;

	if (!s->prompt_event)
		s->prompt_event = xstrdup(event);
	if (!text_equal(event, s->prompt_event))
		return;
	s->r->turn++;
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(s->turn_starts, s->turn_count) =
		last && role_of(last->message) == ROLE_USER ? last->parent : last;
}

static void roll_back(struct session *s, int64_t turns)
{
	close_reply(s, false);
	for (; turns > 0 && s->turn_count; turns--)
		s->r->request.last = s->turn_starts[--s->turn_count];
}

/* Of a 500, Codex keeps only the kind, with words of its own. */
static void read_error(struct session *s, const cJSON *error)
{
	bool is_500 = text_equal(json_string(error, "codex_error_info"), "internal_server_error");

	if (!s->reply.usage && !s->reply.has_calls)
		drop_reply(s);
	close_reply(s, false);
	judge_error(s->r, is_500 ? 500 : 0, is_500 ? NULL : json_string(error, "message"));
}

static void read_event(struct session *s, const cJSON *event)
{
	if (has_type(event, "token_count"))
		read_count(s, json_get(event, "info"));
	else if (has_type(event, "user_message") ||
	         has_type(json_get(event, "item"), "UserMessage"))
		start_turn(s, json_string_or(event, "type", ""));
	else if (has_type(event, "task_complete") && json_present(json_get(event, "error")))
		read_error(s, json_get(event, "error"));
	else if (has_type(event, "task_complete task_started turn_aborted"))
		close_reply(s, has_type(event, "task_complete"));
	else if (has_type(event, "thread_rolled_back"))
		roll_back(s, json_integer(event, "num_turns", 0));
}

static void keep_prompts(struct reading *r)
{
	const struct entry *retained[MOST_RETAINED];
	size_t count = 0, bytes = 0;

	for (const struct entry *e = r->request.last; e && count < MOST_RETAINED; e = e->parent)
		if (role_of(e->message) == ROLE_USER && (bytes += e->bytes) <= RETAINED_BYTES)
			retained[count++] = e;
	r->request.last = NULL;
	while (count)
		r->request.last =
			history_repeat(&r->log->history, r->request.last, retained[--count]);
}

static void compact(struct session *s, cJSON *payload)
{
	cJSON *items = json_array(payload, "replacement_history");

	/* The reply that has just come is the summary, and no step of the task. */
	if (!s->reply.has_calls)
		drop_reply(s);
	close_reply(s, false);
	if (!items) {
		keep_prompts(s->r);
		reading_add(s->r, message_new("user", json_string_or(payload, "message", "")));
		return;
	}
	s->r->request.last = NULL;
	json_foreach_safe(item, items)
		add_item(s->r, cJSON_DetachItemViaPointer(items, item));
}

static void read_record(struct session *s, cJSON *record)
{
	struct reading *r = s->r;
	cJSON *payload = json_get(record, "payload");

	if (!record) {
		/* It may have been an item of this reply, or the only one of the next. */
		if (s->reply.is_counted_last)
			close_reply(s, false);
		open_reply(s);
		s->reply.is_damaged = true;
	} else if (has_type(record, "response_item") && cJSON_IsObject(payload)) {
		read_item(s, take_member(record, "payload"));
	} else if (has_type(record, "event_msg")) {
		read_event(s, payload);
	} else if (has_type(record, "compacted")) {
		compact(s, payload);
	} else if (has_type(record, "turn_context")) {
		close_reply(s, false);
		reading_set_model(r, json_string(payload, "model"));
	} else if (json_string(json_get(payload, "base_instructions"), "text")) {
		r->request.system =
			history_keep(&r->log->history,
		                     take_member(json_get(payload, "base_instructions"), "text"));
	}
}

static void read_log(struct reading *r)
{
	struct session s = { r };

	while (reading_next(r))
		read_record(&s, r->record);
	close_reply(&s, false);
	free(s.prompt_event);
	free(s.turn_starts);
}

const struct agent codex_agent = {
	.name = "codex",
	.protocol = "responses",
	.system_key = "instructions",
	.shell_tool = "exec_command",
	.shell_argument = "cmd",
	.usual_fields = "{\"stream\": true, \"store\": false}",
	.mark = "\"payload\"",
	.is_record = is_record,
	.read = read_log,
};
