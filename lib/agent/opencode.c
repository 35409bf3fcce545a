/*
 * What `opencode export` prints: one object, with a list of messages that are made of parts. An
 * assistant's message has a step for each attempt at a reply, and its calls hold their results.
 */
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/id_table.h"

enum { MOST_RETAINED = 1000 };

struct session {
	struct reading *r;
	struct id_table before;   /* a message's id: the entry that it follows */
	const struct entry *tail; /* the last entry before the pending compaction */
	char *first_retained;     /* the id of the first message that outlasts it */
	bool repeats_prompt;      /* the one that overflowed is sent again after the summary */
};

static const char *after_key(const char *s, const char *before, const char *key)
{
	s = s ? text_skip_space(s) : NULL;
	if (!text_starts(s, before) || !text_starts(s = text_skip_space(s + strlen(before)), key))
		return NULL;
	s = text_skip_space(s + strlen(key));
	return *s == ':' ? text_skip_space(s + 1) : NULL;
}

/* The list is read message by message, since an export through a pipe is often cut short. */
static const char *find_list(const char *text, size_t len)
{
	const char *start = text_starts(text, "Exporting session") ? strchr(text, '{') : text;
	const char *info = after_key(start, "{", "\"info\"");
	const char *list = info ? after_key(info + json_extent(info, len - (size_t)(info - text)),
	                                    ",", "\"messages\"")
	                        : NULL;

	return list && *list == '[' && text_find(info, (size_t)(list - info), "\"ses_") ? list + 1
	                                                                                : NULL;
}

static void read_user(struct session *s, const cJSON *parts)
{
	cJSON *message = message_new("user", "");
	struct buf text = { 0 };
	bool is_prompt = false, overflowed = false;

	json_foreach(part, parts) {
		if (has_type(part, "text") && !json_true(part, "ignored")) {
			buf_separate(&text, "\n\n");
			buf_adds(&text, json_string_or(part, "text", ""));
			is_prompt |= !json_true(part, "synthetic");
		} else if (has_type(part, "compaction")) {
			buf_adds(&text, "Sum up the work until now.");
			s->tail = s->r->request.last;
			overflowed = json_true(part, "overflow");
			xreplace(&s->first_retained, json_string(part, "tail_start_id"));
		}
	}
	json_set_string(message, "content", buf_str(&text));
	json_foreach(part, parts)
		if (text_starts(json_string(part, "mime"), "image/") && json_string(part, "url"))
			message_gather_image(message, json_string(part, "url"));
	s->r->turn += is_prompt && !s->repeats_prompt;
	s->repeats_prompt = overflowed;
	reading_add(s->r, message);
	buf_release(&text);
}

static const char *result_of(const cJSON *state)
{
	if (json_at(state, "time.compacted"))
		return "[cleared]";
	return json_string_or(state, "output", json_string_or(state, "error", "[interrupted]"));
}

/* In chat's words; NULL if the server gave none, or opencode did not know it. */
static const char *finish_of(const cJSON *step_finish, const cJSON *info)
{
	const char *reason = json_string_or(step_finish, "reason", json_string(info, "finish"));

	return text_equal(reason, "tool-calls")        ? "tool_calls"
	       : text_equal(reason, "content-filter")  ? "content_filter"
	       : text_is_one_of(reason, "stop length") ? reason
	                                               : NULL;
}

static struct usage usage_of(const cJSON *tokens)
{
	int64_t cached = usage_count(json_get(tokens, "cache"), "read");

	return (struct usage){
		.prompt = usage_count(tokens, "input") + cached +
		          usage_count(json_get(tokens, "cache"), "write"),
		.completion = usage_count(tokens, "output"),
		.reasoning = usage_count(tokens, "reasoning"),
		.cached = cached,
	};
}

/* The parts of one attempt, from first to just before end. */
struct step {
	const cJSON *first, *end;
	const cJSON *finish; /* NULL if it broke off */
	bool is_repaired;    /* opencode has put a call of its own in the place of a bad one */
};

static cJSON *read_step(struct step *step)
{
	cJSON *message = message_new("assistant", "");
	struct buf answer = { 0 }, thinking = { 0 };
	const cJSON *part = step->first;

	for (; part && (part == step->first || !has_type(part, "step-start")); part = part->next) {
		if (has_type(part, "text reasoning")) {
			buf_adds(has_type(part, "text") ? &answer : &thinking,
			         json_string_or(part, "text", ""));
		} else if (has_type(part, "tool")) {
			char *arguments = arguments_as_text(json_at(part, "state.input"));

			message_add_call(message, json_string_or(part, "callID", ""),
			                 json_string_or(part, "tool", ""), arguments);
			step->is_repaired |= text_equal(json_string(part, "tool"), "invalid");
			free(arguments);
		} else if (has_type(part, "step-finish")) {
			step->finish = part;
		}
	}
	step->end = part;
	json_set_string(message, "content", buf_str(&answer));
	if (thinking.len)
		json_set_string(message, "reasoning_content", thinking.data);
	buf_release(&answer);
	buf_release(&thinking);
	return message;
}

static void add_step(struct reading *r, const struct step *step, cJSON *message)
{
	reading_add(r, message);
	for (const cJSON *part = step->first; part != step->end; part = part->next)
		if (has_type(part, "tool"))
			reading_add(r, message_new_result(json_string_or(part, "callID", ""),
			                                  result_of(json_get(part, "state"))));
}

static void judge_step(struct reading *r, const struct step *step, const cJSON *info,
                       const cJSON *message)
{
	const char *finish = step->finish ? finish_of(step->finish, info) : NULL;

	if (finish && !step->is_repaired)
		judge_message(r, &r->request, r->line, message, finish,
		              usage_of(json_get(step->finish, "tokens")));
	else if (has_type(step->first, "step-start")) /* else the user ran a command */
		r->log->unjudged++;
}

/* The request for a summary and the summary become the whole history, but for its newest part. */
static void compact(struct session *s, const struct entry *question)
{
	struct history *history = &s->r->log->history;
	const struct entry *retained[MOST_RETAINED], *summary = s->r->request.last;
	const struct entry *stop = id_table_get(&s->before, s->first_retained);
	size_t count = 0;

	if (id_table_has(&s->before, s->first_retained))
		for (const struct entry *e = s->tail; e && e != stop && count < MOST_RETAINED;
		     e = e->parent)
			retained[count++] = e;
	s->r->request.last =
		history_repeat(history, history_repeat(history, NULL, question), summary);
	while (count)
		s->r->request.last = history_repeat(history, s->r->request.last, retained[--count]);
	xreplace(&s->first_retained, NULL);
}

static void read_assistant(struct session *s, const cJSON *info, const cJSON *parts)
{
	struct reading *r = s->r;
	const struct entry *before = r->request.last;
	const cJSON *error = json_get(info, "error"), *data = json_get(error, "data");
	bool is_summary = json_true(info, "summary");
	bool failed = error && !text_equal(json_string(error, "name"), "MessageAbortedError");
	bool finished = false;

	reading_set_model(r, json_string(info, "modelID"));
	for (struct step step = { json_first(parts) }; step.first;
	     step = (struct step){ step.end }) {
		cJSON *message = read_step(&step);

		if (!is_summary && (step.finish || !failed))
			judge_step(r, &step, info, message);
		/* An attempt that broke off and was made again is not sent with the next one. */
		if (step.finish || !step.end)
			add_step(r, &step, message);
		else
			cJSON_Delete(message);
		finished = step.finish != NULL;
	}
	if (failed)
		r->request.last = before;
	if (failed && !finished && !is_summary)
		judge_error(r, json_integer(data, "statusCode", 0),
		            json_string_or(data, "responseBody", json_string(data, "message")));
	else if (!json_first(parts) && !is_summary)
		r->log->unjudged++;
	if (is_summary && finished && !error && before)
		compact(s, before);
}

static void read_log(struct reading *r)
{
	struct session s = { r };

	while (reading_next(r)) {
		const cJSON *info = json_get(r->record, "info"),
			    *parts = json_array(r->record, "parts");

		id_table_set(&s.before, json_string(info, "id"), r->request.last);
		if (role_of(info) == ROLE_USER)
			read_user(&s, parts);
		else if (role_of(info) == ROLE_ASSISTANT)
			read_assistant(&s, info, parts);
	}
	id_table_release(&s.before);
	free(s.first_retained);
}

const struct agent opencode_agent = {
	.name = "opencode",
	.protocol = "chat",
	.shell_tool = "bash",
	.shell_argument = "command",
	.usual_fields = "{\"stream\": true, \"stream_options\": {\"include_usage\": true}}",
	.find_list = find_list,
	.read = read_log,
};
