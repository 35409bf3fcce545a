/* Requests of each protocol: telling them apart, translating them, and cutting them down. */
#include "fixture.h"

#include "input/text_file.h"
#include "protocol/translate.h"
#include "shrink/reduce.h"

/* One conversation, as each protocol's clients write it. */
static cJSON *sample(const struct protocol *protocol)
{
	char *path = xasprintf("tests/fuzz/inputs/translate/%s.json", protocol->name);
	struct buf text = { 0 };

	assert_int_equal(file_read_text(path, &text, &(struct error){ 0 }), 0);

	cJSON *request = json_parse(text.data, text.len, JSON_STRICT, NULL);

	buf_release(&text);
	free(path);
	return request;
}

static void assert_same(cJSON *got, cJSON *expected)
{
	if (!json_equal(got, expected))
		fail_msg("got %s\nnot %s", json_text(got), json_text(expected));
	cJSON_Delete(got);
	cJSON_Delete(expected);
}

TEST(each_protocol_translates_into_each)
{
	for (const struct protocol *const *from = protocols; *from; from++) {
		cJSON *request = sample(*from);

		assert_ptr_equal(protocol_of_request(request), *from);
		for (const struct protocol *const *to = protocols; *to; to++)
			assert_same(request_translate(request, *to, NULL), sample(*to));
		cJSON_Delete(request);
	}
}

#define HELLO "messages: [{role: user, content: Hi}]"

TEST(a_request_is_known_by_its_shape)
{
	static const char *const rows[][2] = {
		{ "chat", "{" HELLO ", max_tokens: 9}" },
		{ "chat", "{" HELLO ", max_tokens: 9, thinking: {type: enabled}}" },
		{ "chat", "{" HELLO ", max_tokens: 9, think: false}" },
		{ "chat", "{" HELLO ", max_tokens: 9, system: a, tools: [{function: {name: a}}]}" },
		{ "chat", "{" HELLO ", temperature: 0.6, keep_alive: 5m}" },
		{ "ollama", "{messages: [{role: user, content: Hi, images: [AAAA]}]}" },
		{ "messages", "{" HELLO ", max_tokens: 9, system: a}" },
		{ "messages", "{" HELLO ", tools: [{name: a, input_schema: {}}]}" },
		{ "ollama", "{" HELLO ", options: {num_ctx: 9}}" },
		{ "ollama", "{" HELLO ", think: true}" },
		{ "responses", "{model: m, input: Hi}" },
		{ "responses", "{input: [{role: user, content: Hi}]}" },
	};

	EACH(row, rows)
	{
		cJSON *request = yaml((*row)[1]);

		assert_string_equal(protocol_of_request(request)->name, (*row)[0]);
		cJSON_Delete(request);
	}
}

TEST(a_setting_lands_where_the_protocol_has_it)
{
	static const char *const rows[][2] = {
		{ "responses", "{max_output_tokens: 9, seed: 1, stop: x, reasoning: {effort: none},"
		               " tool_choice: {type: function, name: a}, own: {a: 1}}" },
		{ "messages",
		  "{max_tokens: 9, seed: 1, stop_sequences: [x], thinking: {type: disabled},"
		  " tool_choice: {type: tool, name: a}, own: {a: 1}}" },
		{ "ollama",
		  "{options: {num_predict: 9, seed: 1, stop: [x]}, think: false, own: {a: 1}}" },
	};
	cJSON *fields =
		yaml("{max_tokens: 9, seed: 1, stop: x, reasoning_effort: none, own: {a: 1},"
	             " tool_choice: {type: function, function: {name: a}}}");

	EACH(row, rows)
	assert_same(protocol_respell(protocol_named((*row)[0]), fields), yaml((*row)[1]));
	cJSON_Delete(fields);
}

TEST(a_cut_takes_the_same_from_every_protocol)
{
	for (const struct reducer *reducer = reducers; reducer->doing; reducer++) {
		cJSON *chat = sample(protocol_default());
		/* A system prompt is a message in only some protocols, and an image a part. */
		bool is_alike = !text_mentions(reducer->doing, "messages");
		bool keep[16] = { false, true };

		for (const struct protocol *const *p = protocols; *p && is_alike; p++) {
			cJSON *request = sample(*p), *smaller = reducer->cut(request, keep);

			assert_int_equal(reducer->count(request), reducer->count(chat));
			assert_same(request_translate(smaller, protocol_default(), NULL),
			            reducer->cut(chat, keep));
			cJSON_Delete(smaller);
			cJSON_Delete(request);
		}
		cJSON_Delete(chat);
	}
}

TEST(thinking_that_is_turned_off_keeps_no_budget)
{
	cJSON *request =
		yaml("{" HELLO
	             ", system: a, max_tokens: 9, thinking: {type: enabled, budget_tokens: 5}}");
	cJSON *patch = yaml("{reasoning_effort: none}");

	request_patch(request, patch);
	assert_same(json_copy(json_get(request, "thinking")), yaml("{type: disabled}"));
	cJSON_Delete(patch);
	cJSON_Delete(request);
}

TEST(a_turn_of_several_items_is_cut_whole)
{
	cJSON *request = sample(protocol_named("responses"));
	cJSON *smaller = reducers->cut(request, (bool[]){ true, false, true, true });

	assert_int_equal(reducers->count(request), 4);
	assert_int_equal(cJSON_GetArraySize(json_get(smaller, "input")), 3);
	cJSON_Delete(smaller);
	cJSON_Delete(request);
}

TEST(an_item_between_a_call_and_its_result_does_not_part_them)
{
	cJSON *request = yaml("{input: [{role: user, content: Hi},"
	                      " {type: function_call, call_id: c, name: ls, arguments: '{}'},"
	                      " {role: developer, content: Careful.},"
	                      " {type: function_call_output, call_id: c, output: a}]}");

	assert_int_equal(reducers->count(request), 2);
	cJSON_Delete(request);
}

TEST(a_route_that_hides_its_cap_is_not_believed)
{
	static const char body[] =
		"{\"object\":\"response\",\"status\":\"completed\",\"output\":[{\"type\":"
		"\"reasoning\","
		"\"content\":[{\"text\":\"I need to\"}]}],\"usage\":{\"input_tokens\":9000,"
		"\"output_tokens\":3}}";
	cJSON *open = yaml("{model: m, input: Hi}"),
	      *capped = yaml("{input: Hi, max_output_tokens: 3}");
	struct reply reply = { 0 };
	struct finding finding;

	assemble(&reply, body);
	assert_string_equal(mode_of(&reply, capped), "token-limit");
	classify(&(struct facts){ &reply, open, .context = 9003 }, &finding);
	assert_holds(finding.evidence, "context of 9,003 tokens is full");
	classify(&(struct facts){ &reply }, &finding);
	assert_int_equal(finding.mode, MODE_STOP_IN_THINKING);
	assert_holds(finding.evidence, "a token cap looks the same");
	reply_release(&reply);
	cJSON_Delete(open);
	cJSON_Delete(capped);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_protocol_translates_into_each),
		cmocka_unit_test(a_request_is_known_by_its_shape),
		cmocka_unit_test(a_setting_lands_where_the_protocol_has_it),
		cmocka_unit_test(a_cut_takes_the_same_from_every_protocol),
		cmocka_unit_test(thinking_that_is_turned_off_keeps_no_budget),
		cmocka_unit_test(a_turn_of_several_items_is_cut_whole),
		cmocka_unit_test(an_item_between_a_call_and_its_result_does_not_part_them),
		cmocka_unit_test(a_route_that_hides_its_cap_is_not_believed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
