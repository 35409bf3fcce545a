/* A launch as a stranger may see it, and the GPUs that logs and drivers name. */
#include "base/file.h"
#include "base/rng.h"
#include "base/secret.h"
#include "config/public_launch.h"
#include "fixture.h"
#include "launch/gpus.h"
#include "store/environment.h"

/* On one line, and then what is not known. */
static char *made_public(const char *command)
{
	struct environment e = { 0 };
	struct launch_config launch;
	struct buf text = { 0 };

	launch_config_init(&launch, CONFIG_SHELL, command);
	launch.inherited = json_new_object();
	public_launch_make(&e.launch, &launch, &(struct launch_sighting){ 0 });
	buf_adds(&text, text_or(e.launch.command, ""));
	buf_replace(&text, "\\\n  ", "");
	buf_replace(&text, "\\\n", "");
	for (size_t i = 0; i < e.launch.unknown.count; i++)
		buf_addf(&text, " # %s", e.launch.unknown.items[i]);
	launch_config_release(&launch);
	environment_release(&e);
	secret_forget_all();
	return buf_detach(&text);
}

TEST(each_kind_of_launch_becomes_one_plain_command)
{
	static const char *const cases[][2] = {
		{ "uv run /opt/ann/bin/vllm serve Qwen/Qwen3 --api-key one-key two-key -tp 2",
		  "vllm serve Qwen/Qwen3 -tp 2" },
		{ "SGLANG_A=1 VLLM_B=1 python -m sglang.launch_server --model-path=/srv/ann/m",
		  "SGLANG_A=1 python3 -m sglang.launch_server --model-path=./m" },
		{ "vllm serve /c/models--Qwen--Q/snapshots/0a -sc '{\"model\": \"/home/ann/d\"}'",
		  "vllm serve ./models--Qwen--Q/snapshots/0a -sc '{\"model\": \"./d\"}'" },
		{ "OLLAMA_MODELS=/home/ann LD_LIBRARY_PATH=/a/b ollama serve",
		  "OLLAMA_MODELS=. ollama serve" },
		{ "llama-server -m ../ann/m.gguf -c $(cat size)",
		  "llama-server -m ./m.gguf -c '$(cat size)' # the value of -c" },
		{ "podman run --name ann --net host --device /dev/kfd -v /srv/ann:/srv/ann "
		  "vllm/vllm-openai:v1 /srv/ann/m",
		  "docker run --rm --network host --device /dev/kfd -v ./1:/mnt/1 --entrypoint "
		  "vllm "
		  "vllm/vllm-openai:v1 serve /mnt/1/m" },
		{ "docker run -v /a/m:/x/m -v /b/m:/y/m --entrypoint /app/llama-server img -m "
		  "/x/m/a",
		  "docker run --rm -p 127.0.0.1:8080:8080 -v ./m:/x/m -v ./m.2:/y/m "
		  "--entrypoint /app/llama-server img -m /x/m/a" },
		{ "docker run my/vllm:1 --model m",
		  "docker run --rm -p 127.0.0.1:8000:8000 my/vllm:1 --model m "
		  "# any options that the script or the image's entrypoint adds" },
	};

	EACH(row, cases)
	assert_text(made_public((*row)[0]), (*row)[1]);
}

TEST(no_folder_survives_wherever_a_path_stands)
{
	static const char *const roots[] = { "/", "~/", "./", "../" };
	static const char *const folders[] = { "ann/", "ann's/", "my ann/", "ann.d/", "ann-2/" };
	static const char *const places[][2] = {
		{ "vllm serve \"", "\"" },
		{ "vllm serve m \"--chat-template=", "\"" },
		{ "vllm serve m --lora-modules \"a=", "\" b=c" },
		{ "vllm serve m -sc \"{\\\"model\\\":\\\"", "\\\"}\"" },
		{ "PYTHONPATH=\"/ann/a:", "\" vllm serve m" },
		{ "docker run -v \"", ":/m\" vllm/vllm-openai /m" },
	};
	struct rng rng = { 1 };

	for (int i = 0; i < 300; i++) {
		const char *const *place = places[rng_below(&rng, ARRAY_LEN(places))];
		struct buf command = { 0 };

		buf_addf(&command, "%s%s", place[0], roots[rng_below(&rng, ARRAY_LEN(roots))]);
		for (size_t depth = 1 + rng_below(&rng, 5); depth; depth--)
			buf_adds(&command, folders[rng_below(&rng, ARRAY_LEN(folders))]);
		buf_addf(&command, "file%s", place[1]);

		char *shown = made_public(command.data);

		if (strstr(shown, "ann") || !strstr(shown, "vllm"))
			fail_msg("%s gave %s", command.data, shown);
		free(shown);
		buf_release(&command);
	}
}

TEST(each_entry_of_the_data_finds_its_example_and_no_processor)
{
	static const char *const keys[] = { "gpu_log", "gpu_files", "driver_files" };
	static const char processors[] =
		"load: using device CPU (Ryzen 9) (unknown id) - 53243 MiB free\n"
		"I   - CPU     : Ryzen 9 (64000 MiB, 64000 MiB free)\n"
		"I   - BLAS    : OpenBLAS (0 MiB, 0 MiB free)\n"
		"msg=\"inference compute\" id=cpu library=cpu name=cpu available=\"9 GiB\"\n";
	const cJSON *file = data_file("bug-report");
	struct strlist names = { 0 };

	EACH(key, keys)
	{
		assert_non_null(json_first(json_get(file, *key)));
		json_foreach(entry, json_get(file, *key)) {
			gpus_in_text(entry, json_string(entry, "example"), &names);
			assert_text(strlist_join(&names, "|"), json_string(entry, "gives"));
			strlist_release(&names);
		}
	}
	json_foreach(entry, json_get(file, "gpu_log"))
		gpus_in_text(entry, processors, &names);
	assert_int_equal(names.count, 0);
	json_foreach(server, json_get(file, "servers"))
		assert_non_null(dialect_named(server->string));
}

static void put(const char *root, const char *name, const char *text)
{
	struct buf bytes = { 0 };

	buf_adds(&bytes, text);
	assert_int_equal(store_bytes(root, name, &bytes, &(struct error){ 0 }), 0);
}

TEST(a_machine_has_the_gpus_that_its_driver_lists)
{
	static const char card[] = "Model: \t\t Tesla T4\nIRQ:   \t\t 16\nGPU UUID: \t GPU-92ad\n";
	char *root = dir_make_temporary(NULL, &(struct error){ 0 });
	struct strlist names = { 0 };

	gpus_of_machine(root, &names);
	assert_int_equal(names.count, 0);
	assert_null(gpus_nvidia_driver(root));
	put(root, "proc/driver/nvidia/gpus/0000:01:00.0/information", card);
	put(root, "proc/driver/nvidia/gpus/0000:02:00.0/information", card);
	put(root, "sys/module/nvidia/version", "580.95.05\n");
	gpus_of_machine(root, &names);
	assert_text(strlist_join(&names, "|"), "Tesla T4|Tesla T4");
	assert_text(gpus_nvidia_driver(root), "580.95.05");
	strlist_release(&names);
	path_remove(root);
	free(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_launch_becomes_one_plain_command),
		cmocka_unit_test(no_folder_survives_wherever_a_path_stands),
		cmocka_unit_test(each_entry_of_the_data_finds_its_example_and_no_processor),
		cmocka_unit_test(a_machine_has_the_gpus_that_its_driver_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
