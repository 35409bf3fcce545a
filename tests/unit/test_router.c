/* Reading a model's launch from a router's file, and changing it there. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "config/router.h"
#include "fixture.h"
#include "input/doc.h"
#include "launch/launcher.h"

static const char presets[] = "version = 1\r\n"
			      "[*]\r\n"
			      "fa = on ; a comment\r\n"
			      "LLAMA_ARG_CACHE_TYPE_K = q4_0\r\n"
			      "ctx-size = 1000\r\n"
			      "c = 2000\r\n"
			      "[a]\r\n"
			      "m = a b.gguf\r\n"
			      "alias = x, y\r\n"
			      "no-mmap = true\r\n"
			      "mlock = false\r\n"
			      "nkvo = off\r\n"
			      "jinja = 0\r\n"
			      "reasoning = false\r\n"
			      "load-on-startup = true\r\n"
			      "[org/b:ud-q4_k_m]\r\n"
			      "temp = 1\r\n";

static const char swap[] =
	"macros:\n"
	"  ctx: 4096\n"
	"  server: llama-server --port ${PORT} -c ${ctx} -ctk q4_0\n"
	"models:\n"
	"  b:\n"
	"    macros: {ctx: 8}\n"
	"    aliases: [bee]\n"
	"    env: [A=1 2]\n"
	"    ttl: ${env.TTL}\n"
	"    filters: {stripParams: 'top_p, top_k', setParamsByID: {'${MODEL_ID}:x': {seed: 1}}}\n"
	"    cmd: |\n"
	"      ${server} \\\n"
	"      # ${undefined}\n"
	"      -m '${env.DIR}/${MODEL_ID} x.gguf' --api-key ${env.API_KEY}\n"
	"  a: {cmd: 'docker run -p ${PORT}:8000 vllm/vllm-openai m ${env.MORE}'}\n"
	"  ab: {cmd: llama-server --port 9}\n";

static char *folder;

static void remove_folder(void)
{
	path_remove(folder);
}

static void put(const char *path, const char *text)
{
	struct error err;

	if (!folder) {
		folder = path_join(text_or(getenv("TMPDIR"), "/tmp"), "qwendiag-test-XXXXXX");
		assert_true(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
	}

	char *parent = path_dir(path);

	assert_int_equal(dir_create(parent, &err), 0);
	assert_int_equal(file_write(path, &(struct buf){ (char *)text, strlen(text) }, &err), 0);
	free(parent);
}

static char *joined(struct strlist *list)
{
	char *text = strlist_join(list, "|");

	strlist_release(list);
	return text;
}

static char *command_in(enum router_kind kind, const char *text, const char *model)
{
	struct launch_config launch;
	struct error err;
	int rc = router_file_read(&launch, kind, "f", text, model, &err);
	char *command = xstrdup(rc == 0 ? launch.command : err.message);

	launch_config_release(&launch);
	return command;
}

static struct router *open_router(const char *command)
{
	struct launch_config outer;
	struct error err;

	launch_config_init(&outer, CONFIG_SHELL, command);

	struct router *r = router_open(&outer, &err);

	assert_non_null(r);
	launch_config_release(&outer);
	return r;
}

/* The expected values are what the real router lists for such a file. */
TEST(presets_are_read_in_every_spelling)
{
	struct strlist models = { 0 };
	struct error err;

	assert_int_equal(router_file_models(ROUTER_PRESETS, "f", presets, &models, &err), 0);
	assert_text(joined(&models), "a|org/b:ud-q4_k_m");
	assert_text(command_in(ROUTER_PRESETS, presets, "y"),
	            "llama-server --alias a --cache-type-k q4_0 --ctx-size 1000 --flash-attn on "
	            "--no-jinja --model 'a b.gguf' --kv-offload --no-mmap --reasoning false");
	assert_text(command_in(ROUTER_PRESETS, "[a]\nc = 1\n[a]\nt = 2", "a"),
	            "llama-server --alias a --threads 2");
	assert_text(command_in(ROUTER_PRESETS, "[o/b:ud-q4_0]\nt = 2", "o/b:Q4_0"),
	            "llama-server --alias o/b:ud-q4_0 --threads 2 --hf-repo o/b:ud-q4_0");
}

TEST(a_cmd_gets_its_macros_port_and_variables)
{
	struct launch_config launch;
	struct error err;

	put("config.yaml", swap);

	struct router *r = open_router("DIR=/m API_KEY=sk-0123456789abcdef ./llama-swap");

	assert_int_equal(router_read(r, "b:x", &launch, &err), 0);
	assert_string_equal(launch.command, "A='1 2' llama-server --port 5801 -c 8 -ctk q4_0 -m "
	                                    "'/m/b x.gguf' --api-key '${env.API_KEY}'");
	assert_null(launch.unread);
	assert_text(joined(&launch.overruled), "top_p|top_k|seed");
	launch_config_release(&launch);
	assert_int_equal(router_read(r, "a", &launch, &err), 0);
	assert_string_equal(launch.dialect->name, "vllm");
	assert_holds(launch.unread, "${env.MORE}");
	launch_config_release(&launch);
	router_free(r);
}

TEST(a_bad_file_is_refused_with_its_line)
{
	static const struct {
		enum router_kind kind;
		const char *text, *error;
	} rows[] = {
		{ ROUTER_PRESETS, "[a]\n  c = 1", "f:2: llama-server refuses an indented line" },
		{ ROUTER_PRESETS, "[a]\r\n\r\n--c = 1",
		  "f:3: a key is an option without its dashes" },
		{ ROUTER_PRESETS, "[a]\nmlock", "f:2: this is neither" },
		{ ROUTER_PRESETS, "[aa]", "f has no model 'a'; choose with --model from: aa" },
		{ ROUTER_SWAP, "models: [a]", "f:1: llama-swap needs 'models'" },
		{ ROUTER_SWAP, "models:\n  a: {ttl: 1}", "f:2: the model 'a' needs a 'cmd'" },
		{ ROUTER_SWAP, "models:\n  a:\n    cmd: x 'y", "f:3: this 'cmd' has a quote" },
		{ ROUTER_SWAP, "macros: {m: '${n}', n: 1}\nmodels: {a: {cmd: 'x ${m}'}}",
		  "f:2: ${n} cannot be put in" },
	};

	EACH(row, rows)
	{
		char *message = command_in(row->kind, row->text, "a");

		assert_holds(message, row->error);
		free(message);
	}
}

TEST(the_command_line_outranks_a_section_and_variables_come_last)
{
	static const char *const rows[][2] = {
		{ "--ctx-size", "7" },
		{ "--cache-type-k", "q4_0" },
		{ "--cache-type-v", "q8_0" },
		{ "--model", "m/c/c-00001-of-00002.gguf" },
	};
	struct strlist models = { 0 };
	struct launch_config launch;
	struct error err;

	put("p.ini", presets);
	put("m/c/c-00001-of-00002.gguf", "");
	put("m/c/c-00002-of-00002.gguf", "");
	put("m/c/mmproj.gguf", "");
	put("m/d.gguf", "");

	struct router *r =
		open_router("export LLAMA_ARG_CACHE_TYPE_K=f32 LLAMA_ARG_CACHE_TYPE_V=q8_0\n"
	                    "LLAMA_ARG_MODELS_PRESET=p.ini llama-server --models-dir m -c 7");

	router_models(r, &models);
	assert_text(joined(&models), "a|org/b:ud-q4_k_m|c|d");
	assert_int_equal(router_read(r, "c", &launch, &err), 0);
	EACH(row, rows)
	{
		assert_text(launch_config_get(&launch, (*row)[0]), (*row)[1]);
	}
	assert_text(router_edit_for_copy(r, "/t"), "env:LLAMA_ARG_MODELS_PRESET=/t");
	launch_config_release(&launch);
	router_free(r);
}

#define PRESETS "llama-server --models-preset p.ini --temp 0.5 --top-k 3"
#define OUTSIDE "# where the router itself is started, for all models: "

TEST(a_change_is_told_where_the_user_would_make_it)
{
	static const struct {
		const char *router, *model, *edit, *told, *in_copy;
	} rows[] = {
		{ PRESETS, "x", "args:-ctk f16 --mmap",
		  "# in p.ini, under [a]:|+ cache-type-k = f16|- no-mmap = true|+ mmap = true",
		  "[*]\nfa = on\nLLAMA_ARG_CACHE_TYPE_K = q4_0\n" },
		{ PRESETS, "a", "drop-args:--flash-attn",
		  "# in p.ini, under [*], which all models share:|- fa = on",
		  "temp = 1\nfa = on\n" },
		{ PRESETS, "org/b:ud-q4_k_m", "drop-args:--temp",
		  "# in p.ini, under [org/b:ud-q4_k_m]:|- temp = 1|" OUTSIDE "remove --temp",
		  "[a]" },
		{ PRESETS, "a", "args:--top-k 4", OUTSIDE "set --top-k 4" },
		{ PRESETS, "a", "args:--grammar 'a;b'", OUTSIDE "set --grammar 'a;b'" },
		{ PRESETS, "a", "env:A=1", OUTSIDE "set A=1" },
		{ "llama-swap", "bee", "args:-ctk f16",
		  "# in config.yaml, in the macro 'server', which other models may share:|- -ctk "
		  "q4_0|"
		  "+ -ctk f16",
		  "\"cmd\": \"llama-server --port '${PORT}' -c 8 -ctk f16 -m" },
		{ "llama-swap", "b", "env:A=3",
		  "# in config.yaml, in the env of 'b':|- A=1 2|+ A=3",
		  "    \"env\":\n      - \"A=3\"\n    \"ttl\": ${env.TTL}\n" },
		{ "llama-swap", "a", "env:B=1", "# in config.yaml, in the cmd of 'a':|+ B=1",
		  "-p '${PORT}:8000' -e B=1 vllm/vllm-openai m ${env.MORE}\"" },
	};

	put("p.ini", presets);
	put("config.yaml", swap);
	EACH(row, rows)
	{
		struct router *r = open_router(row->router);
		struct strlist edits = { (char **)&row->edit, 1 }, lines = { 0 };
		struct router_change change;
		struct error err;

		assert_int_equal(router_change(r, row->model, &edits, &change, &err), 0);
		router_change_lines(&change, &lines);
		assert_text(joined(&lines), row->told);
		assert_int_equal(change.file.len > 0, row->in_copy != NULL);
		assert_holds(buf_str(&change.file), text_or(row->in_copy, ""));
		router_change_release(&change);
		router_free(r);
	}
}

/* A launcher that notes what it is asked to do. */
static struct launch_config started;
static char *restored;

static int note_start(struct launcher *l, const struct launch_config *launch,
                      const struct strlist *edits, struct error *err)
{
	(void)l;
	(void)edits;
	(void)err;
	launch_config_copy(&started, launch);
	return 0;
}

static int note_restore(struct launcher *l, struct error *err)
{
	(void)err;
	restored = xstrdup(l->base.command);
	return 0;
}

static unsigned mode_at(const char *path)
{
	struct stat info;

	assert_int_equal(stat(path, &info), 0);
	return info.st_mode & 0777;
}

TEST(a_container_gets_the_copy_in_place_of_its_file_and_its_own_launch_back)
{
	static const struct launcher_kind kind = { .start = note_start, .restore = note_restore };
	static const char command[] = "llama-server --models-preset /etc/llm/p.ini";
	struct launcher *l = launcher_new(&kind, NULL, NULL);
	struct strlist edits = { (char *[]){ "args:-c 5" }, 1 };
	struct error err;

	put("mounted/p.ini", presets);
	launch_config_init(&l->base, CONFIG_COMPOSE, command);
	json_push(l->base.volumes, yaml("{source: ./mounted, target: /etc/llm}"));
	assert_int_equal(launcher_route(l, NULL, &err), -1);
	assert_holds(err.message, "choose with --model from: a, org/b");
	assert_int_equal(launcher_route(l, "a", &err), 0);
	assert_text(launch_config_get(&l->base, "--ctx-size"), "1000");
	assert_null(l->base.unread);
	assert_int_equal(l->kind->start(l, &l->base, &edits, &err), 0);

	const cJSON *volume = json_last(started.volumes);
	char *copy = xstrdup(json_string(volume, "source")), *parent = path_dir(copy);
	struct buf text = { 0 };

	assert_string_equal(started.command, command);
	assert_string_equal(json_string(volume, "target"), "/etc/llm/p.ini");
	assert_int_equal(doc_read(&(struct doc){ copy, &err }, &text), 0);
	assert_holds(text.data, "ctx-size = 5\n[org/b");
	assert_int_equal(mode_at(copy), 0644);
	assert_int_equal(mode_at(parent), 0700);
	l->touched = true;
	assert_int_equal(launcher_finish(l, &err), 0);
	assert_text(restored, command);
	assert_false(dir_exists(parent));
	launch_config_release(&started);
	buf_release(&text);
	free(parent);
	free(copy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(presets_are_read_in_every_spelling),
		cmocka_unit_test(a_cmd_gets_its_macros_port_and_variables),
		cmocka_unit_test(a_bad_file_is_refused_with_its_line),
		cmocka_unit_test(the_command_line_outranks_a_section_and_variables_come_last),
		cmocka_unit_test(a_change_is_told_where_the_user_would_make_it),
		cmocka_unit_test(
			a_container_gets_the_copy_in_place_of_its_file_and_its_own_launch_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
