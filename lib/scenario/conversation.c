#include "scenario/conversation.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/message.h"
#include "protocol/request.h"

/* Far past any context, so only a server that ignores its limits gets here. */
enum { CONVERSATION_MAX_BYTES = 32 << 20 };

static void add_message(struct conversation *c, cJSON *message)
{
	message_place_reasoning(json_push(c->messages, message),
	                        dialect_text(c->dialect, "reasoning_in"));
}

static void begin_turn(struct conversation *c, const cJSON *turn)
{
	c->turn = turn;
	c->turn_number++;
	c->step = 1;
	add_message(c, message_new("user", json_string(turn, "user")));
	expect_begin(&c->expectation, c->scenario, turn);
	for (size_t i = 0; i < c->workspace.count; i++)
		c->workspace.files[i].written = false;
}

void conversation_init(struct conversation *c, const struct scenario *s, const cJSON *filler,
                       const struct dialect *dialect)
{
	*c = (struct conversation){ .scenario = s,
		                    .dialect = dialect,
		                    .messages = json_new_array() };
	if (s->is_request) {
		c->turn_number = c->step = 1;
		return;
	}
	workspace_init(&c->workspace, json_get(s->doc, "workspace"));
	if (json_string(s->doc, "system"))
		add_message(c, message_new("system", json_string(s->doc, "system")));
	json_foreach(message, json_get(s->doc, "history"))
		add_message(c, json_copy(message));
	json_foreach(message, filler)
		add_message(c, json_copy(message));
	begin_turn(c, json_at(s->doc, "turns.0"));
}

void conversation_release(struct conversation *c)
{
	cJSON_Delete(c->messages);
	cJSON_Delete(c->pending);
	workspace_release(&c->workspace);
	expect_release(&c->expectation);
	buf_release(&c->undone);
	buf_release(&c->wrong);
	buf_release(&c->garbled);
}

cJSON *conversation_request(const struct conversation *c)
{
	const struct scenario *s = c->scenario;

	if (s->is_request)
		return json_copy(s->doc);

	bool has_tools = json_first(s->tools) && !cJSON_IsFalse(json_get(c->turn, "tools"));
	cJSON *request =
		message_request(cJSON_CreateArrayReference(c->messages->child),
	                        has_tools ? cJSON_CreateArrayReference(s->tools->child) : NULL);

	json_merge(request, json_get(s->doc, "request"));
	json_merge(request, json_get(c->turn, "request"));
	return request;
}

static void run_tool(struct conversation *c, const char *name, const cJSON *arguments,
                     struct buf *result)
{
	json_foreach(tool, json_get(c->scenario->doc, "tools")) {
		if (text_equal(tool_name(tool), name)) {
			buf_adds(result,
			         expect_tool_reply(c->scenario, tool, &c->workspace, arguments));
			return;
		}
	}
	workspace_call(&c->workspace, name, arguments, result);
}

static void make_call(struct conversation *c, cJSON *message, const struct call *call)
{
	const char *name = buf_str(&call->name);
	/* Servers parse the arguments of earlier calls, and "" is not JSON. */
	const char *text = text_is_blank(buf_str(&call->arguments), call->arguments.len)
	                           ? "{}"
	                           : call->arguments.data;
	cJSON *arguments = json_parse(text, strlen(text), JSON_STRICT, NULL);
	char *own_id = xasprintf("call%05d", ++c->calls_made);
	const char *id = call->id ? call->id : own_id;
	struct buf result = { 0 };

	if (cJSON_IsObject(arguments)) {
		expect_call(&c->expectation, name, arguments, &c->garbled);
		run_tool(c, name, arguments, &result);
	}
	message_add_call(message, id, name, text);
	json_push(c->pending, message_new_result(id, buf_str(&result)));
	c->bytes += result.len + strlen(id);
	buf_release(&result);
	free(own_id);
	cJSON_Delete(arguments);
}

static const char *evidence(const struct buf *text)
{
	return text->len ? text->data : NULL;
}

void conversation_take(struct conversation *c, struct facts *facts)
{
	const struct reply *reply = facts->reply;

	if (c->scenario->is_request)
		return;
	cJSON_Delete(c->pending);
	c->pending = json_new_array();
	buf_truncate(&c->undone, 0);
	buf_truncate(&c->wrong, 0);
	buf_truncate(&c->garbled, 0);

	cJSON *message = json_push(c->pending, message_of_reply(reply));

	c->bytes += reply->text_bytes;
	for (size_t i = 0; i < reply->call_count; i++)
		make_call(c, message, &reply->calls[i]);
	if (!reply->call_count)
		expect_finish(&c->expectation, &c->workspace,
		              reply_split(reply, facts->request).answer.text, &c->undone,
		              &c->wrong);

	facts->work_undone = evidence(&c->undone);
	facts->wrong_answer = evidence(&c->wrong);
	facts->wrong_arguments = evidence(&c->garbled);
	facts->out_of_steps =
		c->step >= json_integer(c->scenario->doc, "max_steps", DEFAULT_MAX_STEPS) ||
		c->bytes > CONVERSATION_MAX_BYTES;
}

bool conversation_advance(struct conversation *c)
{
	bool called = cJSON_GetArraySize(c->pending) > 1;

	if (c->scenario->is_request || (!called && !c->turn->next))
		return false;
	while (json_first(c->pending))
		add_message(c, cJSON_DetachItemViaPointer(c->pending, c->pending->child));
	if (called) {
		c->step++;
	} else {
		begin_turn(c, c->turn->next);
		c->bytes += strlen(json_string(c->turn, "user"));
	}
	return true;
}
