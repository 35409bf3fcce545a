/* Replies that break what their request demands: a format, or a choice of tool. */
#include "fixture.h"

#define ANY_JSON "response_format: {type: json_object}\n"
#define PROPERTIES "{n: {type: integer, maximum: 9}, s: {pattern: '^a'}}"
#define SCHEMA "{type: object, required: [n], properties: " PROPERTIES "}"
#define NAMED(flag) "{strict: " flag ", schema: " SCHEMA "}"
#define STRICT(flag) "response_format: {type: json_schema, json_schema: " NAMED(flag) "}"
#define NOW .tool = "now", .arguments = "{}"

TEST(formats)
{
	static const struct sample samples[] = {
		{ "ok", " {\"n\": 1}\n", .request = ANY_JSON },
		{ "bad-format", "One.", .request = ANY_JSON },
		{ "bad-format", "{\"n\": 1", .request = ANY_JSON },
		{ "bad-format", "{\"n\": 1} Done.", .request = ANY_JSON },
		{ "bad-format", "```json\n{}\n```", .request = ANY_JSON },
		{ "ok", "One.", .request = "response_format: {type: text}" },
		{ "token-limit", "{\"n\"", .finish = "length", .request = ANY_JSON },
		{ "stop-in-thinking", .think = "Hm", .request = ANY_JSON },
		{ "ok", "<think>Hm</think>\n{}", .request = ANY_JSON },
		{ "ok", "I will look.", NOW, .request = TOOLS ANY_JSON },
		{ "ok", "1}",
		  .request = ANY_JSON "messages: [{role: assistant, content: '{\"n\":'}]" },
		{ "bad-format", "{\"n\": 10}", .request = STRICT("true") },
		{ "bad-format", "{\"n\": 1, \"s\": \"b\"}", .request = STRICT("true") },
		{ "ok", "{\"n\": 1, \"s\": \"a\\nb\"}", .request = STRICT("true") },
		{ "ok", "{}", .request = STRICT("false") },
		{ "bad-format", "One.", .request = STRICT("false") },
		{ "bad-format", "One.", .request = "structured_outputs: {json_object: true}" },
		{ "ok", "One.", .request = "structured_outputs: {choice: [One.]}" },
	};

	EACH(sample, samples)
	assert_sample(sample);
}

TEST(a_schema_is_read_in_each_spelling)
{
	static const char *const requests[] = {
		STRICT("true"),
		"response_format: {type: json_object, schema: " SCHEMA "}",
		"guided_json: " SCHEMA,
		"structured_outputs: {json: " SCHEMA "}",
		"json_schema: " SCHEMA,
		"{input: [{role: user, content: Hi}], text: {format: {type: json_schema, "
		"schema: " SCHEMA "}}}",
		"{messages: [], system: Hi, max_tokens: 99, output_config: {format: "
		"{schema: " SCHEMA "}}}",
		"{messages: [], format: " SCHEMA "}",
	};

	EACH(request, requests)
	{
		assert_sample(&(struct sample){ "ok", "{\"n\": 1}", .request = *request });
		assert_sample(
			&(struct sample){ "bad-format", "{\"n\": \"1\"}", .request = *request });
	}
}

TEST(a_refusal_is_held_to_no_format)
{
	cJSON *request = yaml(ANY_JSON);
	struct reply reply = { 0 };

	assemble(&reply,
	         "{\"choices\":[{\"finish_reason\":\"stop\",\"message\":{\"refusal\":\"No.\"}}]}");
	assert_string_equal(mode_of(&reply, request), "ok");
	reply_release(&reply);
	cJSON_Delete(request);
}

TEST(choices)
{
	static const struct sample samples[] = {
		{ "tool-choice-ignored", NOW, .request = TOOLS "tool_choice: none" },
		{ "tool-choice-ignored", "<tool_call>\n<function=now>\n</function>\n</tool_call>",
		  .request = TOOLS "tool_choice: none" },
		{ "ok", "```\n<function=now></function>\n```",
		  .request = TOOLS "tool_choice: none" },
		{ "tool-choice-ignored", NOW,
		  .request = TOOLS "tool_choice: {type: function, function: {name: read_file}}" },
		{ "ok", NOW,
		  .request = TOOLS "tool_choice: {type: function, function: {name: now}}" },
		{ "tool-choice-ignored", NOW,
		  .request = TOOLS "tool_choice: {type: tool, name: read_file}" },
		{ "tool-choice-ignored", NOW,
		  .request =
		          TOOLS "tool_choice: {type: allowed_tools, tools: [{name: read_file}]}" },
		{ "ok", NOW,
		  .request = TOOLS "tool_choice: {type: allowed_tools, tools: [{name: now}]}" },
		{ "ok", NOW, .request = TOOLS "tool_choice: required" },
		{ "ok", NOW, .request = TOOLS "tool_choice: null" },
	};

	EACH(sample, samples)
	assert_sample(sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formats),
		cmocka_unit_test(a_schema_is_read_in_each_spelling),
		cmocka_unit_test(a_refusal_is_held_to_no_format),
		cmocka_unit_test(choices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
