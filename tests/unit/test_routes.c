/* Which requests watch judges, and data/routes.yaml. */
#include "fixture.h"

#include "input/data.h"
#include "watch/routes.h"

TEST(each_entry_is_about_its_examples)
{
	json_foreach(entry, data_file("routes")) {
		const char *upgrade = json_string(entry, "upgrade");
		cJSON *body = json_new_object();

		json_foreach(key, entry)
			assert_true(text_is_one_of(key->string,
			                           "path upgrade field empty warning matches"));
		if (json_string(entry, "field"))
			json_set_bool(body, json_string(entry, "field"), true);
		assert_non_null(json_at(entry, "matches.0"));
		json_foreach(path, json_array(entry, "matches")) {
			struct route route = route_of(upgrade ? "GET" : "POST", path->valuestring,
			                              upgrade, body);

			assert_null(route.protocol);
			assert_ptr_equal(route.warning, json_string(entry, "warning"));
		}
		cJSON_Delete(body);
	}
}

TEST(completions_are_judged_and_the_rest_passes_in_silence)
{
	static const struct {
		const char *method, *path, *protocol;
	} rows[] = {
		{ "POST", "/v1/chat/completions", "chat" },
		{ "POST", "/openai/deployments/qwen/chat/completions/", "chat" },
		{ "POST", "/v1/responses", "responses" },
		{ "POST", "/anthropic/v1/messages", "messages" },
		{ "POST", "/api/chat", "ollama" },
		{ "POST", "/v1/messages/count_tokens", "" },
		{ "POST", "/v1/responses/resp_1/cancel", "" },
		{ "POST", "/v1/embeddings", "" },
		{ "GET", "/v1/batches", "" },
		{ "OPTIONS", "/v1/messages", "" },
	};
	cJSON *body = yaml("{messages: [{role: user, content: Hi}], background: false}");

	EACH(row, rows)
	{
		struct route route = route_of(row->method, row->path, "h2c", body);

		assert_string_equal(route.protocol ? route.protocol->name : "", row->protocol);
		assert_null(route.warning);
	}
	cJSON_Delete(body);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_entry_is_about_its_examples),
		cmocka_unit_test(completions_are_judged_and_the_rest_passes_in_silence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
