/*
 * A launch command. It is refused, or else doctor can judge it and every flag can change it; and a
 * changed command reads back as what was meant.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "doctor/launch_rules.h"
#include "input/script.h"
#include "input/shell.h"
#include "report/report.h"

#define CONFIG "serve.yaml"
#define AWKWARD "it's a \"$value\"; `x` #\\"

static const char config[] = "kv-cache-dtype: fp8\nspeculative-config: {method: mtp}\n"
			     "enable-prefix-caching: true\nserved-model-name: [a, b]\n";

static void check_quoting(const char *text)
{
	struct buf quoted = { 0 }, word = { 0 };

	quote_shell(&quoted, text);
	require_same_text("what follows a quoted word", shell_word(quoted.data, &word), "");
	require_same_text("a quoted word", buf_str(&word), text);
	buf_release(&quoted);
	buf_release(&word);
}

static void require_same_args(const char *command, const struct strlist *expected)
{
	struct strlist args = { 0 };

	command_args(command, &args);
	for (size_t i = 0; i < MAX(args.count, expected->count); i++)
		if (i >= MIN(args.count, expected->count) ||
		    !text_equal(args.items[i], expected->items[i]))
			fuzz_fail("argument %zu is not what was meant, in:\n%s", i + 1, command);
	strlist_release(&args);
}

static void require_closed(const char *command)
{
	struct script script = script_read(command);

	if (script.unclosed)
		fuzz_fail("a change left a quote open, in:\n%s", command);
	script_release(&script);
}

static void check_new_variable(const char *command, const struct strlist *args)
{
	char *changed = command_with_env(command, "ADDED", "a b");
	char *value = command_env(changed, "ADDED");

	require_closed(changed);
	require_same_args(changed, args);
	if (!text_equal(value, "a b"))
		fuzz_fail("a new variable cannot be found, in:\n%s", changed);
	free(value);
	free(changed);
}

static void check_editing(const struct launch_config *launch)
{
	struct strlist args = { 0 };

	command_args(launch->command, &args);
	if (command_dialect(launch->command) && !command_obstacle(launch->command))
		check_new_variable(launch->command, &args);
	strlist_release(&args);
}

static void check_new_option(const struct launch_config *launch)
{
	struct strlist edits = { 0 };
	struct buf edit = { 0 };
	struct launch_config changed;

	buf_adds(&edit, "args:--added ");
	quote_shell(&edit, AWKWARD);
	strlist_take(&edits, buf_detach(&edit));
	launch_config_copy(&changed, launch);
	if (edits_apply(&edits, &changed, &(struct error){ 0 }) == 0) {
		char *value = launch_config_get(&changed, "--added");

		require_closed(changed.command);
		require_same_text("a new option", value, AWKWARD);
		free(value);
	}
	launch_config_release(&changed);
	strlist_release(&edits);
}

/* Does the changed command say what an edit of its arguments meant it to? */
static void check_arrival(const char *edit, const struct launch_config *changed)
{
	struct args meant = { changed->dialect }, args = launch_config_args(changed);
	bool drops = text_starts(edit, "drop-args:");

	if (drops || text_starts(edit, "args:"))
		script_words(strchr(edit, ':') + 1, &meant.words);
	for (struct arg arg = { 0 }; args_next(&meant, &arg);) {
		const char *value = args_get(&args, arg.word);

		/* A dotted key becomes part of a JSON value. */
		if (drops ? value != NULL : !strchr(arg.word, '.') && !text_equal(value, arg.value))
			fuzz_fail("'%s' did not arrive, in:\n%s", edit, changed->command);
	}
	strlist_release(&meant.words);
	strlist_release(&args.words);
}

static void check_flag(const struct flag_info *info, const struct flag_context *ctx)
{
	struct flag flag = { xstrdup(info->name), xstrdup(info->needs_value ? "a/vllm:1" : NULL) };
	struct strlist diff = { 0 };
	struct launch_config changed;
	struct error err;

	flag_resolve(&flag, ctx);
	REQUIRE(flag.untested ? *flag.untested && !flag.edits.count : flag.edits.count);
	for (size_t i = 0; i < flag.edits.count; i++) {
		char *resumed = edit_restore(flag.edits.items[i], &err);

		require_same_text("a stored edit", resumed, flag.edits.items[i]);
		free(resumed);
	}
	launch_config_copy(&changed, ctx->launch);
	if (edits_need_restart(&flag.edits)) {
		REQUIRE(edits_apply(&flag.edits, &changed, &err) == 0);
		require_closed(changed.command);
		check_arrival(flag.edits.items[flag.edits.count - 1], &changed);
		launch_config_diff(ctx->launch, &changed, &diff);
		REQUIRE(diff.count);
	}
	strlist_release(&diff);
	launch_config_release(&changed);
	flag_release(&flag);
}

static void check_doctor(const struct flag_context *ctx)
{
	struct launch_spec launcher = { ctx->launch->command, .folder = "." };
	struct doctor_result result = { .launcher = &launcher };
	struct page page = { .width = 80 };

	launch_check(ctx, &result.findings);
	doctor_findings_sort(&result.findings);
	doctor_choose_suspects(&result, ctx);
	report_doctor_text(&page, &result, "qwendiag");
	require_printable("doctor's report", &page.text);
	buf_release(&page.text);
	doctor_findings_release(&result.findings);
	strlist_release(&result.suspects);
}

/* No file is to be read but the one that this writes. */
static bool prepare_config(const struct launch_config *launch)
{
	struct args args = launch_config_args(launch);
	bool is_known = true;

	for (struct arg arg = { 0 }; is_known && args_next(&args, &arg);) {
		if (!args_spells(launch->dialect, arg.word, "--config"))
			continue;
		is_known = text_equal(arg.value, CONFIG);
		fuzz_write(CONFIG, config, sizeof(config) - 1);
	}
	strlist_release(&args.words);
	return is_known;
}

static void check_launch(const struct launch_config *launch, struct rng *rng)
{
	cJSON *request = json_new_object();
	struct server server = { launch->dialect };
	struct flag_context ctx = { launch, &server, NULL, request, 1000, true, true };

	json_set_bool(request, "stream", true);
	check_editing(launch);
	check_new_option(launch);
	/* All of these on every input would leave time for few inputs. */
	for (const struct flag_info *info = flag_infos(); info->name; info++)
		if (!rng_below(rng, 8))
			check_flag(info, &ctx);
	if (!rng_below(rng, 8))
		free(launch_config_url(launch));
	if (!rng_below(rng, 32))
		check_doctor(&ctx);
	cJSON_Delete(request);
}

/* A resumed run must know its script by what was stored of it. */
static void check_redaction(const struct buf *input)
{
	struct buf text = { 0 };

	buf_adds(&text, input->data);
	secret_redact_settings(&text);
	REQUIRE(secret_could_hide(buf_str(&text), input->data));
	buf_release(&text);
	free(command_excerpt(input->data));
	secret_forget_all();
}

void fuzz_command(const struct buf *input)
{
	struct rng rng = fuzz_rng(input);
	struct error err = { 0 };
	struct launch_config launch;
	char *command = command_repair(input->data, &err);

	check_quoting(input->data);
	check_redaction(input);
	if (!command) {
		require_refusal(&err);
		return;
	}
	launch_config_init(&launch, CONFIG_SHELL, command);
	if (prepare_config(&launch))
		check_launch(&launch, &rng);
	launch_config_release(&launch);
	free(command);
}
