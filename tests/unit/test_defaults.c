/* Sorting a fix's edits between the server's launch and the client. */
#include "fixture.h"

#include <stdlib.h>

#include "base/text.h"
#include "flags/defaults.h"

static void check_list(const struct strlist *list, const char *wanted)
{
	char *text = strlist_join(list, "|");

	assert_string_equal(text, wanted);
	free(text);
}

/* The lists are separated by '|'. */
static void check_sorting(const char *command, const char *given, const char *in_launch,
                          const char *in_client)
{
	struct launch_config launch;
	struct lasting_change change = { 0 };
	struct strlist edits = { 0 };

	launch_config_init(&launch, CONFIG_SHELL, command);
	strlist_split(&edits, given, '|');
	lasting_change_of(&change, &edits, &(struct flag_context){ &launch, &(struct server){ 0 } },
	                  false, true);
	check_list(&change.launch_edits, in_launch);
	check_list(&change.client_edits, in_client);
	lasting_change_release(&change);
	strlist_release(&edits);
	launch_config_release(&launch);
}

static void fields_join_what_an_option_holds(void **state)
{
	(void)state;
	check_sorting("vllm serve m --override-generation-config '{\"top_k\":20}'",
	              "request:temperature=0.5|request:min_p=0.25|request:max_tokens=9",
	              "args:--override-generation-config "
	              "'{\"top_k\":20,\"temperature\":0.5,\"min_p\":0.25}'",
	              "request:max_tokens=9");
	check_sorting("LLAMA_CHAT_TEMPLATE_KWARGS='{\"a\":1}' llama-server -m m",
	              "request:chat_template_kwargs.b=true|system:Go on.",
	              "args:--chat-template-kwargs '{\"a\":1,\"b\":true}'", "system:Go on.");
}

static void what_no_option_is_sure_to_do_is_left_to_the_client(void **state)
{
	static const char *const commands[] = {
		"vllm serve m --override-generation-config \"$(cat sampling.json)\"",
		"sglang serve --model-path m",
		"ollama serve",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		check_sorting(commands[i], "request:temperature=0.5", "",
		              "request:temperature=0.5");
}

/* wanted has opencode's settings and then qwen-code's, as compact JSON or as "none". */
static void check_clients(char *edit, const char *wanted)
{
	struct client_setting *settings;
	size_t count = client_settings(&settings, &(struct strlist){ &edit, 1 }, NULL, "q3.6");
	struct strlist texts = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *text = text_or(settings[i].text, "none");
		cJSON *json = json_parse(text, strlen(text), JSON_STRICT, NULL);

		assert_non_null(settings[i].place);
		strlist_take(&texts, json ? json_text(json) : xstrdup(text));
		cJSON_Delete(json);
		free(settings[i].text);
	}
	check_list(&texts, wanted);
	strlist_release(&texts);
	free(settings);
}

static void each_client_gets_its_own_form(void **state)
{
	struct strlist sentences = { 0 };

	(void)state;
	check_clients("request:reasoning_effort=none",
	              "{\"models\":{\"q3.6\":{\"options\":{\"reasoningEffort\":\"none\"}}}}|"
	              "{\"model\":{\"generationConfig\":{\"extra_body\":"
	              "{\"reasoning_effort\":\"none\"}}}}");
	check_clients("request:stream=false", "none|none");
	check_clients("request:cache_salt=$fresh", "none|none");
	check_clients("system:Go on.", "Go on.|Go on.");
	clients_overriding("min_p", &sentences);
	assert_int_equal(sentences.count, 0);
	clients_overriding("max_tokens", &sentences);
	assert_int_equal(sentences.count, 2);
	strlist_release(&sentences);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_join_what_an_option_holds),
		cmocka_unit_test(what_no_option_is_sure_to_do_is_left_to_the_client),
		cmocka_unit_test(each_client_gets_its_own_form),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
