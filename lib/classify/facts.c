/* Facts as they are stored beside a failure. */
#include "classify/classify.h"
#include "protocol/protocol.h"

cJSON *facts_to_json(const struct facts *facts)
{
	cJSON *json = json_new_object();

	if (protocol_unless_default(reply_protocol(facts->reply)))
		json_set_string(json, "api", facts->reply->protocol->name);
	json_set_integer(json, "status", facts->reply->status);
	json_set_string(json, "ending", ending_name(facts->reply->ending));
	json_set_string(json, "ending_detail", facts->reply->ending_detail);
	json_set_integer(json, "context", facts->context);
	json_set_integer(json, "previous_prompt_tokens", facts->previous_prompt);
	json_set_integer(json, "expected_prompt_tokens", facts->expected_prompt);
	json_set_bool(json, "thinks_inline", facts->thinks_inline);
	json_set_bool(json, "out_of_steps", facts->out_of_steps);
	json_set_string(json, "work_undone", facts->work_undone);
	json_set_string(json, "wrong_answer", facts->wrong_answer);
	json_set_string(json, "wrong_arguments", facts->wrong_arguments);
	return json;
}

const struct protocol *facts_api(const cJSON *json)
{
	const struct protocol *api = protocol_named(json_string(json, "api"));

	return api ? api : protocol_default();
}

void facts_from_json(struct facts *facts, struct reply *reply, const cJSON *json)
{
	reply->protocol = facts_api(json);
	reply->status = (int)(json_integer(json, "status", 0) % 1000);
	reply->ending = ending_named(json_string(json, "ending"));
	xreplace(&reply->ending_detail, json_string(json, "ending_detail"));
	facts->context = json_integer(json, "context", 0);
	facts->previous_prompt = json_integer(json, "previous_prompt_tokens", 0);
	facts->expected_prompt = json_integer(json, "expected_prompt_tokens", 0);
	facts->thinks_inline = json_true(json, "thinks_inline");
	facts->out_of_steps = json_true(json, "out_of_steps");
	facts->work_undone = json_string(json, "work_undone");
	facts->wrong_answer = json_string(json, "wrong_answer");
	facts->wrong_arguments = json_string(json, "wrong_arguments");
}
