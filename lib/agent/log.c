/* Recognising a log, and going through its records. */
#include "agent/log.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "base/units.h"

static const struct agent *const agents[] = {
	&claude_code_agent, &qwen_code_agent,         &codex_agent,
	&opencode_agent,    &qwen_code_request_agent,
};

/* A log's first lines may be cut, or be of kinds that tell nothing. */
enum { LINES_TRIED = 4, VALUES_TRIED = 16, LARGEST_TRIED = 1 << 20 };

static const char *line_end(const char *s, const char *end)
{
	const char *found = memchr(s, '\n', (size_t)(end - s));

	return found ? found : end;
}

/* A record that is indented, or has words before it, is only quoted. */
static bool has_record(const struct agent *agent, const char *text, size_t len)
{
	const char *at = text, *end = text + len;
	bool found = false;

	for (int tries = LINES_TRIED; tries && !found; tries--) {
		const char *start = text_find(at, (size_t)(end - at), agent->mark);

		if (!start)
			break;
		at = line_end(start, end);
		while (start > text && start[-1] != '\n')
			start--;

		cJSON *record =
			*start == '{' ? json_parse(start, (size_t)(at - start), JSON_LENIENT, NULL)
				      : NULL;

		found = agent->is_record(record);
		cJSON_Delete(record);
	}
	return found;
}

/* What jq makes of JSON Lines: a list of the records, or each of them over several lines. */
static const char *find_reformatted(const struct agent *agent, const char *text, size_t len)
{
	const char *first = text_skip_space(text), *end = text + len;
	bool found = false;

	if (*first == '[')
		first++;
	else if (!text_starts(first, "{\n"))
		return NULL;

	const char *at = first;

	for (int tries = VALUES_TRIED; tries && !found; tries--) {
		at += strspn(at, ", \t\n");

		size_t extent = json_extent(at, MIN((size_t)(end - at), LARGEST_TRIED));

		/* One object alone is a document. */
		if (!extent || !*text_skip_space(at + extent))
			break;

		cJSON *record = json_parse(at, extent, JSON_LENIENT, NULL);

		found = agent->is_record(record);
		cJSON_Delete(record);
		at += extent;
	}
	return found ? first : NULL;
}

static bool is_too_long(const struct agent_log *log)
{
	return log->healthy + (int64_t)log->stall_count > LOG_MAX_REPLIES;
}

bool reading_next(struct reading *r)
{
	cJSON_Delete(r->record);
	r->record = NULL;
	while (r->at < r->end && (is_space(*r->at) || (r->is_list && *r->at == ',')))
		r->at++;
	if (r->at == r->end || (r->is_list && *r->at == ']') || is_too_long(r->log))
		return false;
	for (; r->counted < r->at; r->counted++)
		r->line += *r->counted == '\n';

	size_t rest = (size_t)(r->end - r->at);
	size_t len =
		r->is_list ? json_extent(r->at, rest) : (size_t)(line_end(r->at, r->end) - r->at);

	r->lost = (struct span){ r->at, len ? len : rest };
	r->at += r->lost.len;
	r->record = json_parse(r->lost.text, r->lost.len, JSON_LENIENT, NULL);
	if (!r->record && !r->log->damaged_line)
		r->log->damaged_line = r->line;
	return true;
}

struct entry *reading_add(struct reading *r, cJSON *message)
{
	struct entry *entry = history_add(&r->log->history, r->request.last, message);

	r->request.last = entry;
	return entry;
}

void reading_set_model(struct reading *r, const char *model)
{
	if (!model || text_equal(json_string(r->request.fields, "model"), model))
		return;

	cJSON *fields = history_keep(&r->log->history, json_new_object());

	json_set_string(fields, "model", model);
	r->request.fields = fields;
}

static const char *first_record(const struct agent *agent, const char *text, size_t len,
                                bool *is_list)
{
	*is_list = agent->find_list || !has_record(agent, text, len);
	if (agent->find_list)
		return agent->find_list(text, len);
	return *is_list ? find_reformatted(agent, text, len) : text;
}

int agent_log_read(struct agent_log *log, const char *name, const struct buf *text,
                   const cJSON *given_request, struct error *err)
{
	const char *s = buf_str(text);

	for (size_t i = 0; i < ARRAY_LEN(agents); i++) {
		const struct agent *agent = agents[i];
		bool is_list;
		const char *start = first_record(agent, s, text->len, &is_list);

		if (!start)
			continue;
		*log = (struct agent_log){ name, agent->name, .kind = agent,
			                   .calls_seen = json_new_object() };
		agent->read(&(struct reading){ log, given_request, start, s + text->len,
		                               .is_list = is_list, .line = 1, .counted = s });
		if (is_too_long(log))
			return error_input(err,
			                   "%s: this log has over %s replies; give a part of it",
			                   name, format_count(LOG_MAX_REPLIES).s);
		return 1;
	}
	return 0;
}

void agent_log_release(struct agent_log *log)
{
	for (size_t i = 0; i < log->stall_count; i++)
		free(log->stalls[i].finish_reason);
	free(log->stalls);
	history_release(&log->history);
	cJSON_Delete(log->calls_seen);
	*log = (struct agent_log){ 0 };
}
