#include "sim/obey.h"

#include "base/text.h"
#include "classify/format.h"
#include "sim/solution.h"
#include "sim/tokenizer.h"

static cJSON *new_sample(const cJSON *schema);

static cJSON *new_sample_object(const cJSON *schema)
{
	cJSON *object = json_new_object();

	json_foreach(key, json_array(schema, "required"))
		if (cJSON_IsString(key) && !json_get(object, key->valuestring))
			json_set(object, key->valuestring,
			         new_sample(json_get(json_get(schema, "properties"),
			                             key->valuestring)));
	return object;
}

/* It follows neither references nor bounds. */
static cJSON *new_sample(const cJSON *schema)
{
	const char *type = json_string(schema, "type");

	if (json_get(schema, "const"))
		return json_copy(json_get(schema, "const"));
	if (json_at(schema, "enum.0"))
		return json_copy(json_at(schema, "enum.0"));
	if (text_is_one_of(type, "integer number"))
		return xcheck(cJSON_CreateNumber(1));
	if (text_equal(type, "boolean"))
		return xcheck(cJSON_CreateTrue());
	if (text_equal(type, "array"))
		return json_new_array();
	return text_equal(type, "object") ? new_sample_object(schema) : json_new_string("example");
}

struct call *sim_call_instead(struct reply *reply, const cJSON *tool)
{
	cJSON *arguments = new_sample_object(tool_schema(tool));

	sim_reply_keep_calls(reply, 0);

	struct call *call = sim_add_call(reply, tool ? tool_name(tool) : "look_up", "");

	json_write(&call->arguments, arguments);
	cJSON_Delete(arguments);
	buf_truncate(&reply->content, 0);
	xreplace(&reply->finish_reason, "tool_calls");
	return call;
}

static void obey_choice(const cJSON *request, struct reply *reply)
{
	struct request_view view = request_view(request);
	bool obeys = reply->call_count || !view.requires_call;

	for (size_t i = 0; i < reply->call_count; i++)
		obeys &= request_choice_allows(request, buf_str(&reply->calls[i].name));
	json_foreach(tool, obeys ? NULL : view.tools) {
		if (request_choice_allows(request, tool_name(tool))) {
			sim_call_instead(reply, tool);
			return;
		}
	}
}

static void obey_format(struct format format, struct reply *reply)
{
	struct span answer = { buf_str(&reply->content), reply->content.len };
	struct buf why = { 0 };

	if (!reply->call_count && !format_allows(format, answer, &why)) {
		cJSON *sample = format.schema ? new_sample(format.schema) : json_new_object();

		buf_truncate(&reply->content, 0);
		json_write(&reply->content, sample);
		cJSON_Delete(sample);
	}
	buf_release(&why);
}

static void obey_budget(struct buf *thinking, const cJSON *request, const struct dialect *dialect)
{
	json_foreach(field, dialect_get(dialect, "reasoning_budget.fields")) {
		double budget = cJSON_GetNumberValue(json_at(request, field->valuestring));

		if (budget >= 0 && budget < (double)thinking->len)
			buf_truncate(thinking, sim_token_bytes(buf_str(thinking), (int64_t)budget));
	}
}

void sim_obey(const cJSON *request, const struct dialect *dialect, struct reply *reply)
{
	obey_budget(&reply->reasoning, request, dialect);
	obey_choice(request, reply);
	obey_format(format_asked(request), reply);
}
