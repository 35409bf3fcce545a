/*
 * Judging a log's replies as they are read. Each request holds nearly all of the one before, so a
 * reply is judged beside only the end of its own, and the tools that it names.
 */
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/inferred_tools.h"

enum {
	RECENT_MESSAGES = 32, /* enough for the steps in which calls are seen to go in circles */
	RECENT_BYTES = 64 << 10,
	REREAD_BYTES = 256 << 20, /* in all, for the findings that an early message may excuse */
	MOST_TOOLS = 2000,
};

static bool names_tool(const struct reply *reply, const char *name)
{
	for (size_t i = 0; i < reply->call_count; i++)
		if (text_equal(buf_str(&reply->calls[i].name), name))
			return true;
	return !reply->call_count &&
	       (strstr(buf_str(&reply->content), name) || strstr(buf_str(&reply->reasoning), name));
}

static cJSON *tools_for(const struct agent *agent, const struct logged_request *request,
                        const struct reply *reply)
{
	if (!request->has_own_setup || cJSON_GetArraySize(request->tools) > MOST_TOOLS)
		return inferred_tools(agent, NULL);

	cJSON *tools = json_new_array();

	/* The first shows that there were some. */
	json_foreach(tool, request->tools)
		if (!tools->child || names_tool(reply, tool_name(tool)))
			cJSON_AddItemReferenceToArray(tools, tool);
	return tools;
}

static void classify_beside(const struct reading *r, const struct logged_request *request,
                            cJSON *messages, const struct reply *reply, struct finding *finding)
{
	const struct agent *agent = r->log->kind;
	cJSON *own = rebuild_request(agent, request, messages, tools_for(agent, request, reply));

	classify(&(struct facts){ reply, r->given_request ? r->given_request : own }, finding);
	cJSON_Delete(own);
}

/* Markup is no leak if the user brought it up, however long ago. */
static void reconsider(struct reading *r, const struct logged_request *request,
                       const struct reply *reply, struct finding *finding)
{
	if (!((MODE_BIT(finding->mode) | finding->also) & MODE_BIT(MODE_MARKUP_LEAK)))
		return;
	for (const struct entry *e = request->last; e && r->reread_bytes < REREAD_BYTES;
	     e = e->parent)
		r->reread_bytes += e->bytes;
	if (r->reread_bytes >= REREAD_BYTES)
		return;

	struct reply uncounted = *reply;

	/* Agents clear old results without a note, so the count says nothing about all of them. */
	uncounted.usage.prompt = 0;
	classify_beside(r, request, entry_messages(request->last, SIZE_MAX, SIZE_MAX), &uncounted,
	                finding);
}

void judge_reply(struct reading *r, const struct logged_request *request, int line,
                 struct reply *reply)
{
	struct agent_log *log = r->log;
	struct logged_request recent = *request;
	struct finding finding;

	reply->protocol = protocol_named(log->kind->protocol);
	reply->done = true;
	recent.system = NULL;
	classify_beside(r, &recent, entry_messages(request->last, RECENT_MESSAGES, RECENT_BYTES),
	                reply, &finding);
	reconsider(r, request, reply, &finding);
	inferred_tools_note(log->calls_seen, reply);
	if (finding.mode == MODE_OK)
		log->healthy++;
	else
		*PUSH(log->stalls, log->stall_count) = (struct stall){
			.line = line,
			.turn = MAX(r->turn, 1),
			.prompt_tokens = reply->usage.prompt,
			.finish_reason = xstrdup(reply->finish_reason),
			.finding = finding,
			.request = *request,
		};
	reply_release(reply);
}

void judge_message(struct reading *r, const struct logged_request *request, int line,
                   const cJSON *message, const char *finish_reason, struct usage usage)
{
	cJSON *frame = json_new_object();
	cJSON *choice = json_push_to(frame, "choices", json_new_object());
	struct reply reply = { 0 };

	json_set(choice, "message", json_copy(message));
	json_set_string(choice, "finish_reason", finish_reason);
	reply_absorb(&reply, frame);
	reply.usage = usage;
	judge_reply(r, request, line, &reply);
	cJSON_Delete(frame);
}

/* As in "400 too long", "API Error: 500 ..." and "unexpected status 502 Bad Gateway: ...". */
static int64_t status_in(const char *text)
{
	static const char *const leads[] = { "", "API Error: ", "unexpected status " };

	for (size_t i = 0; i < ARRAY_LEN(leads); i++)
		if (text_starts(text, leads[i]) &&
		    strspn(text + strlen(leads[i]), "0123456789") == 3)
			return strtol(text + strlen(leads[i]), NULL, 10);
	return 0;
}

void judge_error(struct reading *r, int64_t status, const char *text)
{
	const char *brace = text ? strchr(text, '{') : NULL;
	cJSON *body =
		brace ? json_parse(brace, json_extent(brace, strlen(brace)), JSON_LENIENT, NULL)
		      : NULL;
	struct reply reply = { 0 };

	if (json_get(body, "error"))
		reply_absorb(&reply, body);
	cJSON_Delete(body);
	status = status ? status : status_in(text_or(text, ""));
	reply.status = status >= 400 && status < 600 ? (int)status : 0;

	/* Anything else may be the agent's own trouble, or the network's. */
	if (!reply.status && !reply.error) {
		r->log->unjudged++;
		reply_release(&reply);
		return;
	}
	if (!reply.error)
		reply_set_word(&reply.error, text);
	judge_reply(r, &r->request, r->line, &reply);
}
