/* From what a log keeps of a request, to one that can be sent. */
#include "agent/agent.h"
#include "agent/inferred_tools.h"
#include "base/units.h"

cJSON *rebuild_request(const struct agent *agent, const struct logged_request *request,
                       cJSON *messages, cJSON *tools)
{
	const struct protocol *protocol = protocol_named(agent->protocol);
	cJSON *body = request->fields ? json_copy(request->fields) : json_new_object();

	if (request->system)
		json_set(body, agent->system_key, json_copy(request->system));
	json_set(body, protocol->history_key, messages);
	if (json_first(tools))
		json_set(body, "tools", tools);
	else
		cJSON_Delete(tools);
	protocol_mark(protocol, body);
	return body;
}

/* An error or a prompt that was cut is replayed only if the model itself never stalled. */
static const struct stall *last_stall(const struct agent_log *log)
{
	const struct stall *other = NULL;

	for (size_t i = log->stall_count; i > 0; i--) {
		const struct stall *stall = &log->stalls[i - 1];
		enum mode mode = stall->finding.mode;

		if (!(MODE_BIT(mode) & MODES_FAILING))
			continue;
		if (!mode_has(mode, TRAIT_UNSERVED) && mode != MODE_CONTEXT_TRUNCATED)
			return stall;
		other = other ? other : stall;
	}
	return other;
}

static char *account_of(const struct agent_log *log, const struct stall *stall,
                        const cJSON *request)
{
	int tools = cJSON_GetArraySize(json_get(request, "tools"));
	struct buf text = { 0 };

	buf_addf(&text, "%s:%d: replaying %s's turn %lld up to its %s", log->name, stall->line,
	         log->agent, (long long)stall->turn, modes[stall->finding.mode].name);
	if (stall->prompt_tokens)
		buf_addf(&text, " at %s prompt tokens", format_count(stall->prompt_tokens).s);
	if (!stall->request.has_own_setup)
		buf_addf(
			&text,
			"; the request is rebuilt from the logged messages, with %s system prompt, "
			"the server's own sampling, and %d tool%s inferred from the calls, so it "
			"may fail at another rate; 'qwendiag watch' saves the real one",
			stall->request.system ? "the logged" : "no", tools, plural(tools));
	else if (!stall->request.has_own_history)
		buf_adds(
			&text,
			"; the request is rebuilt from the logged messages, without the agent's "
			"reminders among them, and with its own system prompt, tools and settings");
	if (log->damaged_line && log->damaged_line < stall->line)
		buf_addf(&text, "; line %d is damaged and left out", log->damaged_line);
	return buf_detach(&text);
}

static void explain_absence(const struct agent_log *log, struct error *err)
{
	error_input(err, "%s: this log of %s has no stall to replay: %s healthy repl%s", log->name,
	            log->agent, format_count(log->healthy).s, log->healthy == 1 ? "y" : "ies");
	if (log->stall_count)
		error_append(err, ", %zu setup error%s", log->stall_count,
		             plural((int64_t)log->stall_count));
	if (log->unjudged)
		error_append(err, ", %s not judged", format_count(log->unjudged).s);
	if (log->damaged_line)
		error_append(err, ", and line %d is damaged", log->damaged_line);
	error_append(err, "; give the log of a session that stalled, or catch one with 'qwendiag "
	                  "watch'");
}

cJSON *agent_log_replay(const struct agent_log *log, enum mode *mode, char **account,
                        struct error *err)
{
	const struct stall *stall = last_stall(log);

	if (!stall) {
		explain_absence(log, err);
		return NULL;
	}
	if (!stall->request.last) {
		error_input(err, "%s:%d: no message comes before this stall; give the whole log",
		            log->name, stall->line);
		return NULL;
	}

	const struct logged_request *logged = &stall->request;
	cJSON *tools = !logged->has_own_setup ? inferred_tools(log->kind, log->calls_seen)
	               : logged->tools        ? json_copy(logged->tools)
	                                      : NULL;
	cJSON *borrowing = rebuild_request(log->kind, logged,
	                                   entry_messages(logged->last, SIZE_MAX, SIZE_MAX), tools);
	cJSON *request = json_copy(borrowing);

	cJSON_Delete(borrowing);
	if (!logged->has_own_setup) {
		const char *usual = log->kind->usual_fields;
		cJSON *fields = json_parse(usual, strlen(usual), JSON_STRICT, NULL);

		json_merge(request, fields);
		cJSON_Delete(fields);
	}
	*mode = stall->finding.mode;
	*account = account_of(log, stall, request);
	return request;
}
