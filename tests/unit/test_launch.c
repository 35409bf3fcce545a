/* Reading and editing launch commands and compose services. */
#include "config/command.h"
#include "config/edit.h"
#include "config/service.h"
#include "fixture.h"
#include "flags/flag.h"

static const char compose_service[] =
	"llm: {image: vllm, restart: always, deploy: {restart_policy: {condition: any}},"
	" command: [m, --seed, $$1], ports: [{target: 22, published: '2'},"
	" {target: 8000, published: '9', host_ip: '::1'}]}";

TEST(a_launch_command_tells_where_the_server_will_be)
{
	static const struct {
		const char *command, *url;
	} rows[] = {
		{ "vllm serve m", "http://127.0.0.1:8000/v1" },
		{ "P=9; vllm serve m --host ::1 --port=${P:-1}", "http://[::1]:9/v1" },
		{ "LLAMA_ARG_PORT=9 llama-server --host 0.0.0.0", "http://127.0.0.1:9/v1" },
		{ "OLLAMA_HOST=0.0.0.0:9 ollama serve", "http://127.0.0.1:9/v1" },
		{ "docker run -p 9:30000 lmsysorg/sglang python3 -m sglang.launch_server",
		  "http://127.0.0.1:9/v1" },
		{ "docker run -p 9:7 --entrypoint bash vllm/vllm-openai -c 'vllm serve m --port 7'",
		  "http://127.0.0.1:9/v1" },
		{ "a=(--port 9); vllm serve m \"${a[@]}\"", "http://127.0.0.1:9/v1" },
		{ "gpu && a=(--port 9); vllm serve m \"${a[@]}\"", NULL },
		{ "docker run --tty --publish=9:8000 vllm/vllm-openai m", "http://127.0.0.1:9/v1" },
		{ "sudo podman run -itp9:7/tcp --replace $GPU own --port 7 -ngl 1",
		  "http://127.0.0.1:9/v1" },
		{ "docker run -p 127.0.0.1:8-9:7999-8000 vllm/vllm-openai",
		  "http://127.0.0.1:9/v1" },
		{ "./start.sh", NULL },
	};

	EACH(row, rows)
	{
		struct launch_config launch;

		launch_config_init(&launch, CONFIG_SHELL, row->command);
		if (row->url)
			assert_text(launch_config_url(&launch), row->url);
		else
			assert_null(launch_config_url(&launch));
		launch_config_release(&launch);
	}
}

static void apply(struct launch_config *launch, const char *edit)
{
	struct strlist edits = { 0 };
	struct error err;

	strlist_add(&edits, edit);
	assert_int_equal(edits_apply(&edits, launch, &err), 0);
	strlist_release(&edits);
}

TEST(an_edit_leaves_the_rest_as_typed)
{
	struct launch_config launch;

	launch_config_init(&launch, CONFIG_SHELL,
	                   "vllm serve ~/m \\\n\t--a \"$A\" \\\n\t--b_c 1 >log # why");
	apply(&launch, "args:--b-c 2 --d");
	assert_string_equal(launch.command,
	                    "vllm serve ~/m \\\n\t--a \"$A\" \\\n\t--b_c 2 \\\n\t--d >log # why");
	launch_config_release(&launch);
}

/* This mostly relies on the sanitizers to notice a fault. */
TEST(a_command_that_is_cut_anywhere_is_refused_or_can_be_edited)
{
	static const char whole[] = "a+=(x # '\n \"$(b ')')\")\ncat <<-'E'\n'\n\tE\n"
				    "sudo env -i A=1 docker run -v a:/b -p 1:8000 vllm \\ -c \\\r\n"
				    " sh -c 'vllm serve ${X:+-y} \"$@\"' -- m\n --config /b 2>&1 &";

	for (size_t len = 0; len < sizeof(whole); len++) {
		struct error err = { 0 };
		char *cut = xstrndup(whole, len), *repaired = command_repair(cut, &err);
		struct launch_config launch;

		assert_true(repaired || text_starts(err.message, "the command "));
		if (repaired) {
			launch_config_init(&launch, CONFIG_SHELL, repaired);
			free(launch_config_url(&launch));
			apply(&launch, "unset-env:A");
			apply(&launch, "env:NEW=1");
			assert_holds(launch.command, "NEW=1");
			launch_config_release(&launch);
		}
		free(repaired);
		free(cut);
	}
}

TEST(a_service_does_not_restart_while_it_is_measured)
{
	cJSON *services = yaml(compose_service);
	struct launch_config launch;

	service_read(&launch, services->child, NULL);
	assert_text(service_url(services->child, &launch), "http://[::1]:9/v1");
	apply(&launch, "first-arg:$n");
	assert_text(service_override(services->child, &launch, true),
	            "services:\n  \"llm\":\n    restart: \"no\"\n"
	            "    deploy: {restart_policy: !override {condition: none}}\n"
	            "    command:\n      - \"$$n\"\n      - \"--seed\"\n      - \"$$1\"\n");
	launch_config_release(&launch);
	cJSON_Delete(services);
}

TEST(each_sglang_gets_the_switch_for_graphs_that_it_takes)
{
	static const char *const rows[][2] = {
		{ "0.5.13.post1", "args:--disable-cuda-graph" },
		{ "0.5.14", "args:--disable-decode-cuda-graph --disable-prefill-cuda-graph" },
		{ "1.0.1", "args:--disable-decode-cuda-graph --disable-prefill-cuda-graph" },
	};
	struct launch_config launch;

	launch_config_init(&launch, CONFIG_SHELL, "sglang serve --model-path m");
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct server server = { .dialect = launch.dialect,
			                 .version = xstrdup(rows[i][0]) };
		struct flag flag = { xstrdup("cuda-graphs") };

		flag_resolve(&flag, &(struct flag_context){ &launch, &server });
		assert_int_equal(flag.edits.count, 1);
		assert_string_equal(flag.edits.items[0], rows[i][1]);
		flag_release(&flag);
		free(server.version);
	}
	launch_config_release(&launch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_launch_command_tells_where_the_server_will_be),
		cmocka_unit_test(an_edit_leaves_the_rest_as_typed),
		cmocka_unit_test(a_command_that_is_cut_anywhere_is_refused_or_can_be_edited),
		cmocka_unit_test(each_sglang_gets_the_switch_for_graphs_that_it_takes),
		cmocka_unit_test(a_service_does_not_restart_while_it_is_measured),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
