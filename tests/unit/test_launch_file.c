/* Telling a file's kind, the shells of Windows, and the arguments in a log. */
#include "fixture.h"

#include "base/quote.h"
#include "config/launch_file.h"
#include "config/logged_args.h"
#include "input/windows_script.h"

static const char *title_of(const char *name, const char *text)
{
	struct launch_file file = { name };

	buf_adds(&file.text, text);
	launch_file_recognise(&file);
	assert_true(file.kind != FILE_REFUSED || file.instead);
	buf_release(&file.text);
	return file.title;
}

TEST(each_entry_decides_its_example)
{
	json_foreach(entry, data_file("launch-files")) {
		json_foreach(key, entry)
			assert_true(text_is_one_of(
				key->string,
				"kind title instead example name opens has named logged serves"));
		assert_string_equal(title_of(json_string_or(entry, "name", "file"),
		                             json_string(entry, "example")),
		                    json_string(entry, "title"));
	}
}

TEST(a_script_that_holds_another_kind_is_a_script)
{
	static const char *const scripts[] = {
		"cat >compose.yaml <<END\nservices:\n  llm:\n    image: vllm\nEND\nvllm serve m\n",
		"cat >p.ini <<END\n[*]\nc = 1\nEND\nllama-server --models-preset p.ini\n",
		("llama-server -m m.gguf 2>log &\nuntil grep -q llama_model_load log; do sleep 1; "
		 "done\n"),
		"# INFO 05-07 [utils.py:233] said so\nvllm serve m\n",
		"set -e\nset -o pipefail\nMODEL=m\nvllm serve $MODEL\n",
		"[[ -f m.gguf ]] || exit\nllama-server -m m.gguf\n",
		"{ vllm serve m; } >log\n",
		"{\n  vllm serve m\n} >log\n",
		"V=`cat v `\nvllm serve m\n",
		"```sh\n$ vllm serve m\n```\n",
	};

	EACH(script, scripts)
	assert_string_equal(title_of("compose.yaml", *script), "a shell script");
}

static void assert_for_server(const char *given, int kind, const char *expected)
{
	struct buf text = { 0 };
	struct error err = { 0 };

	buf_adds(&text, given);
	assert_int_equal(launch_file_for_server("file", &text, &err), kind);
	assert_holds(kind < 0 ? err.message : text.data, expected);
	buf_release(&text);
}

TEST(only_shell_text_is_run)
{
	assert_for_server("./start --fast", FILE_SCRIPT, "./start --fast");
	assert_for_server("#!/bin/sh\n#SBATCH -N1\nvllm serve m", FILE_SCRIPT, "#SBATCH -N1");
	assert_for_server("services:\n  llm: {}\n", FILE_COMPOSE, "");
	assert_for_server("[Service]\nExecStart=llama-server\n", -1, "--systemd");
	assert_for_server("apiVersion: v1\nkind: Pod\n", -1, "hooks");
	assert_for_server("[*]\nc = 1\n", -1, "--model");
	assert_for_server("llama-server ^\n -c 1", -1, "file is a Windows command");
	assert_for_server("a: b\n", -1, "file is YAML");
}

TEST(a_lone_execstart_line_is_its_command)
{
	struct buf text = { 0 };
	struct error err;

	buf_adds(&text, "ExecStart=-/opt/llama-server \\\n -c 1\n");
	assert_int_equal(launch_file_for_server("file", &text, &err), FILE_SCRIPT);
	assert_text(buf_detach(&text), "/opt/llama-server \\\n -c 1\n");
}

TEST(cmd_variables_are_put_in_only_where_they_are_sure)
{
	static const char *const rows[][2] = {
		{ "set a=-c 1\nx %A% 50%%", "export A='-c 1'; \nx -c 1 50%\n" },
		{ "x %UNSET%\\m %*", "x $(unknown)'\\m' $(unknown)\n" },
		{ "set /p C=Size? \nx %C%", "export C=$(unknown); \nx $(unknown)\n" },
		{ "if a==b (\nset C=1\n)\nx %C%", "\nexport C=$(unknown); \n\nx $(unknown)\n" },
		{ "goto b\nset C=1\n:b\nx %C%",
		  "\nexport C=1; \nexport C=$(unknown); \nx $(unknown)\n" },
		{ "set C=1 && x -c 2", "export C='1 '; x -c 2\n" },
		{ "@rem x ^\nstart \"t\" cmd /k \"x -m a\\b\"", "\nx -m 'a\\b'\n" },
		{ "call env.bat", "source $(unknown); env.bat\n" },
		{ "cd /d D:\\a && x -c 2", "x -c 2\n" },
		{ "call bin\\x.exe a^&b \"c & d\" | more", "bin/x.exe 'a&b' 'c & d'\n" },
	};

	EACH(row, rows)
	assert_text(windows_cmd_as_posix((*row)[0]), (*row)[1]);
}

TEST(powershell_variables_likewise)
{
	static const char *const rows[][2] = {
		{ "$c = 1\nx -c $C '$c'", "\nx -c 1 '$c'\n" },
		{ "$c = Get-Size\nx $c @more", "\nx $(unknown) $(unknown)\n" },
		{ "$c = 1\nif ($a) {\n$c = 2\n}\nx $c", "\n\n\n\nx $(unknown)\n" },
		{ "$c = 1\nif ($a) { $c = 2 }\nx $c", "\n\nx $(unknown)\n" },
		{ "<# It's\n x #>\n. x -c 1", "\n\nx -c 1\n" },
		{ "$env:A = 'b'; x -c 1", "export A=b; x -c 1\n" },
	};

	EACH(row, rows)
	assert_text(windows_powershell_as_posix((*row)[0]), (*row)[1]);
}

TEST(logged_arguments_are_given_as_typed)
{
	static const char *const rows[][2] = {
		{ "non-default args: {}", "" },
		{ "non-default args: {'model': 'b', 'model_tag': 'a', 'enable_prefix_caching': "
		  "False, "
		  "'served_model_name': ['x', \"y's\"], 'max_model_len': -1, 'seed': None, 'p': "
		  "0.90} more",
		  "a --no-enable-prefix-caching --served-model-name x 'y'\\''s' --max-model-len -1 "
		  "--p 0.90" },
		{ "non-default args: {'c': Config(mode=<Mode.FULL: (2, 0)>, a=None, b={'k': [1, "
		  "True]})}",
		  "--c '{\"mode\":\"FULL\",\"b\":{\"k\":[1,true]}}'" },
		{ "non-default args: {'c': {\"level\":3,\"d\":null,\"e\":false}}",
		  "--c '{\"level\":3,\"e\":false}'" },
		{ "[a.py:1] args: Namespace(model='m', eager=False, enable_prefix_caching=False, "
		  "dispatch_function=<function serve at 0x7f>)",
		  "m --no-enable-prefix-caching" },
		{ "server_args=ServerArgs(model_path='m', root='', off=False, on=True, n=None)",
		  "--model-path m --on" },
		{ "server_args={'model_path': 'm', 'tp_size': 2}", "--model-path m --tp-size 2" },
		{ "non-default args: {'model': 'm', 'tensor_parallel_si", NULL },
		{ "non-default args: {'model': 'm', 'n': 1", NULL },
		{ "server_args=ServerArgs(model_path='m', ...)", NULL },
		{ "Received request 1: prompt: \"non-default args: {'model': 'm'}\"", NULL },
	};

	EACH(row, rows)
	{
		struct strlist args = { 0 };
		struct buf typed = { 0 };

		assert_int_equal(logged_args_read((*row)[0], &args), (*row)[1] != NULL);
		for (size_t i = 0; i < args.count; i++)
			quote_argument(&typed, args.items[i]);
		assert_text(buf_detach(&typed), text_or((*row)[1], ""));
		strlist_release(&args);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_entry_decides_its_example),
		cmocka_unit_test(a_script_that_holds_another_kind_is_a_script),
		cmocka_unit_test(only_shell_text_is_run),
		cmocka_unit_test(a_lone_execstart_line_is_its_command),
		cmocka_unit_test(cmd_variables_are_put_in_only_where_they_are_sure),
		cmocka_unit_test(powershell_variables_likewise),
		cmocka_unit_test(logged_arguments_are_given_as_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
