/* What the simulated server makes of a request: what it refuses, and what it ignores. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "protocol/responses.h"
#include "protocol/translate.h"
#include "sim/server.h"

#define UNKNOWN_MODEL "The model `{model}` does not exist."

/* The `sim` keys for the request's route; NULL for chat completions. */
static const cJSON *route_style(const struct sim_request *req)
{
	return json_get(dialect_get(req->dialect, "sim"), req->protocol->name);
}

bool intake_refuses_model(const struct sim_request *req)
{
	const cJSON *style = dialect_get(req->dialect, "sim");
	const char *model = req->sim->config.model,
		   *named = json_string_or(req->body, "model", model);
	const char *tag = text_starts(named, model) ? named + strlen(model) : NULL;

	if (text_equal(tag, "") || text_equal(tag, json_string(style, "implied_tag")) ||
	    json_true(style, "takes_any_model"))
		return false;

	const char *wording = json_string_or(style, "unknown_model", UNKNOWN_MODEL);
	const char *gap = strstr(wording, "{model}");

	sim_refuse(req, 404, "not_found_error", "%.*s%.200s%s", (int)(gap - wording), wording,
	           named, gap + strlen("{model}"));
	return true;
}

bool intake_refuses_size(const struct sim_request *req, const cJSON *chat, int64_t prompt)
{
	const char *own_type = dialect_text(req->dialect, "sim.overflow_type");
	int status = (int)json_integer(route_style(req), "overflow_status", 400);
	int64_t context = req->sim->config.context;
	int64_t cap = dialect_has(req->dialect, "sim.counts_max_tokens")
	                      ? request_view(chat).max_tokens
	                      : 0;

	if (prompt + MAX(cap, 1) <= context || dialect_has(req->dialect, "truncates_prompts"))
		return false;
	if (own_type)
		sim_refuse(req, status, own_type,
		           "request (%" PRId64
		           " tokens) exceeds the available context size (%" PRId64 " tokens)",
		           prompt, context);
	else if (prompt >= context)
		sim_refuse(req, status, "invalid_request_error",
		           "This model's maximum context length is %" PRId64
		           " tokens, but the prompt has %" PRId64 ".",
		           context, prompt);
	else
		sim_refuse(req, status, "invalid_request_error",
		           "This model's maximum context length is %" PRId64
		           " tokens, but you requested %" PRId64 " output tokens (max_tokens) and "
		           "the prompt has %" PRId64 ".",
		           context, cap, prompt);
	return true;
}

/* The text in one of a reasoning item's fields, or NULL if there is none. */
static const char *item_text(const cJSON *item, const char *field)
{
	const cJSON *value = json_get(item, field);
	const char *text = text_or(cJSON_GetStringValue(value), part_text(json_first(value)));

	return text && *text ? text : NULL;
}

static const char *find_fault_in_item(const struct sim_request *req, const cJSON *item)
{
	if (!json_string(item, "role") && !json_string(item, "type"))
		return "each of 'input' must be an object with a role or a type";
	if (!responses_item_is(item, "reasoning"))
		return NULL;
	if (dialect_has(req->dialect, "sim.responses.refuses_encrypted") &&
	    item_text(item, "encrypted_content"))
		return "Encrypted content is not supported.";
	if (dialect_has(req->dialect, "sim.responses.needs_content") && !item_text(item, "content"))
		return "a reasoning item must have 'content'";
	return NULL;
}

static const char *find_fault_in_input(const struct sim_request *req)
{
	const char *fault = NULL;

	if (!json_first(json_array(req->body, "input")))
		return "'input' must be a string, or a list of at least one item";
	if (json_string(req->body, "previous_response_id") &&
	    !dialect_has(req->dialect, "sim.responses.ignores_previous"))
		return "'previous_response_id' cannot be used, since no response is stored";
	json_foreach(item, json_array(req->body, "input"))
		fault = fault ? fault : find_fault_in_item(req, item);
	return fault;
}

static const char *find_fault_in_messages(const cJSON *messages)
{
	if (!json_first(messages))
		return "'messages' must be a list of at least one message";
	json_foreach(message, messages)
		if (!json_string(message, "role"))
			return "each of 'messages' must be an object with a role";
	return NULL;
}

static const char *find_malformation(const struct sim_request *req)
{
	const cJSON *stream = json_get(req->body, "stream"), *tools = json_get(req->body, "tools");

	if (json_present(tools) && !cJSON_IsArray(tools))
		return "'tools' must be a list";
	if (json_present(stream) && !cJSON_IsBool(stream))
		return "'stream' must be true or false";
	if (req->protocol == protocol_default() &&
	    dialect_has(req->dialect, "sim.refuses_lone_stream_options") &&
	    json_present(json_get(req->body, "stream_options")) && !cJSON_IsTrue(stream))
		return "'stream_options' can only be given with 'stream'";
	return req->protocol == &responses_protocol
	               ? find_fault_in_input(req)
	               : find_fault_in_messages(json_array(req->body, "messages"));
}

/* Leaves in a reasoning item the text of the first field that this server reads, and no other. */
static void keep_read_reasoning(const struct dialect *dialect, cJSON *item)
{
	const char *text = NULL;

	json_foreach(field, dialect_get(dialect, "sim.responses.reads_reasoning"))
		text = text_or(text, item_text(item, field->valuestring));

	cJSON *read = responses_reasoning_item(NULL, text_or(text, ""), "content");

	json_merge(item, read);
	cJSON_Delete(read);
}

static bool is_ignored(const struct sim_request *req, const char *field)
{
	return dialect_ignores(req->dialect, field) ||
	       (text_equal(field, "reasoning_effort") &&
	        json_true(route_style(req), "ignores_effort"));
}

cJSON *intake_read(const struct sim_request *req)
{
	protocol_mark(req->protocol, req->body);

	const char *malformation = find_malformation(req);

	if (malformation) {
		sim_refuse(req, 400, "invalid_request_error", "%s", malformation);
		return NULL;
	}
	if (intake_refuses_model(req))
		return NULL;
	json_foreach(item, json_array(req->body, "input"))
		if (responses_item_is(item, "reasoning"))
			keep_read_reasoning(req->dialect, item);

	cJSON *chat = request_translate(req->body, protocol_default(), NULL);

	json_foreach_safe(field, chat)
		if (!text_equal(field->string, "messages") && is_ignored(req, field->string))
			json_delete(chat, field);
	return chat;
}
