/* The built-in flags that change which models run: the model itself, and whatever drafts for it. */
#include <stdlib.h>

#include "base/text.h"
#include "config/command.h"
#include "flags/options.h"

/* The options that turn speculation on, then those that only tune it. */
static bool drop_speculation(struct flag *flag, const struct flag_context *at)
{
	const char *on = OPTIONS(
		"--speculative-config --speculative-model --spec-method --spec-model",
		"--speculative-algorithm",
		"--spec-type --spec-draft-model --spec-draft-hf --spec-default")[server_of(at)];
	const char *tuning = OPTIONS("--spec-* --num-speculative-tokens --ngram-prompt-lookup-*",
	                             "--speculative-*", "--spec-*")[server_of(at)];
	struct launch_config rest;
	struct error ignored;

	if (!on || !options_drop(flag, at, on))
		return false;
	launch_config_copy(&rest, at->launch);
	edits_apply(&flag->edits, &rest, &ignored);
	if (!is_unseen(at))
		options_drop(flag, &(struct flag_context){ &rest }, tuning);
	launch_config_release(&rest);
	return true;
}

/* llama.cpp adds up its types, so a last "none" cancels nothing. */
static bool asks_for_no_speculation(const struct flag_context *at)
{
	struct args args = launch_config_args(at->launch);
	bool none = option_is(at, "--spec-type", "none") &&
	            !launch_config_has_draft_model(at->launch) &&
	            !launch_config_has(at->launch, "--spec-default") &&
	            args_drop(&args, "--spec-type") <= 1;

	strlist_release(&args.words);
	return none;
}

static bool has_speculation(const struct flag_context *at)
{
	struct flag probe = { xstrdup("spec") };
	bool has = drop_speculation(&probe, at);

	flag_release(&probe);
	return has;
}

/* SGLang takes the algorithm's name in either case. */
static bool drafts_in_steps(const struct flag_context *at)
{
	static const char *const names[] = { "NEXTN", "EAGLE", "EAGLE3", "STANDALONE" };
	char *algorithm = launch_config_get(at->launch, "--speculative-algorithm");
	bool does = false;

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		does |= text_equal_nocase(algorithm, names[i]);
	free(algorithm);
	return does;
}

/* Unless it drafts a tree, SGLang takes the length from the steps, and wants all three options. */
static bool set_chain_of_sglang(struct flag *flag, const struct flag_context *at)
{
	if (server_of(at) != DIALECT_SGLANG || !drafts_in_steps(at) ||
	    option_number(at, "--speculative-eagle-topk", 1) > 1)
		return false;
	option_set(flag, at, OPTIONS(NULL, "--speculative-num-steps", NULL), NULL);
	flag_add(flag, "args:--speculative-eagle-topk 1 --speculative-num-draft-tokens %.0f",
	         strtod(flag->value, NULL) + 1);
	return true;
}

/* The value is a number of draft tokens, a method, or for vLLM a whole configuration. */
static void change_speculation(struct flag *flag, const struct flag_context *at)
{
	if (is_digit(*flag->value)) {
		if (!is_unseen(at) && !has_speculation(at))
			flag_cannot(flag,
			            "the server does not speculate; name a method with spec=NAME");
		if (!set_chain_of_sglang(flag, at))
			option_set(flag, at,
			           OPTIONS(launch_config_has(at->launch, "--spec-*")
			                           ? "--spec-tokens"
			                           : "--speculative-config.num_speculative_tokens",
			                   "--speculative-num-draft-tokens", "--spec-draft-n-max"),
			           NULL);
		return;
	}
	/* vLLM refuses a configuration beside its --spec-method and the like. */
	if (server_of(at) == DIALECT_VLLM ? launch_config_has(at->launch, "--spec-*")
	                                  : launch_config_has_draft_model(at->launch))
		drop_speculation(flag, at);
	if (server_of(at) == DIALECT_VLLM && *flag->value != '{') {
		char *config =
			xasprintf("{\"method\":\"%s\",\"num_speculative_tokens\":3}", flag->value);

		if (!option_is_hidden(flag, at, "--speculative-config"))
			flag_set_option(flag, "--speculative-config", config);
		free(config);
	} else {
		option_set(
			flag, at,
			OPTIONS("--speculative-config", "--speculative-algorithm", "--spec-type"),
			NULL);
	}
}

static const char *why_no_speculation(const struct flag_context *at)
{
	if (json_true(at->live, "speculation"))
		return "the server speculates, but not by an option that can be seen; say how to "
		       "turn it off with --define 'spec=...'";
	return "the server does not speculate";
}

void flag_spec(struct flag *flag, const struct flag_context *at)
{
	const cJSON *live = json_get(at->live, "speculation");

	if (server_of(at) == DIALECT_OLLAMA)
		flag_cannot(flag, "Ollama sets it in a Modelfile; make a second model, and flip "
		                  "with model=NAME");
	else if (server_of(at) == DIALECT_GENERIC || server_of(at) == DIALECT_OPENAI)
		flag_not_here(flag, at);
	else if (flag->value && !text_is_one_of(flag->value, "off none 0"))
		change_speculation(flag, at);
	else if ((is_unseen(at) && cJSON_IsFalse(live)) || asks_for_no_speculation(at) ||
	         !drop_speculation(flag, at))
		flag_cannot(flag, "%s", why_no_speculation(at));
}

void flag_model(struct flag *flag, const struct flag_context *at)
{
	bool listed = at->server->models.count && server_has_model(at->server, flag->value);
	bool is_repository = server_of(at) == DIALECT_LLAMA_CPP && !text_ends(flag->value, ".gguf");
	const char *option = OPTIONS("--model", "--model-path",
	                             is_repository ? "--hf-repo" : "--model")[server_of(at)];
	bool first_is_model =
		command_dialect(at->launch->command) || at->launch->kind == CONFIG_COMPOSE;
	char *now = launch_config_model(at->launch);

	if (listed || (!option && !at->server->models.count)) {
		flag_add(flag, "request:model=%s", flag->value);
	} else if (!option) {
		flag_cannot(flag, "the server does not list that model");
	} else {
		/* A draft model fits only the model that it was made for. */
		if (launch_config_has_draft_model(at->launch))
			drop_speculation(flag, at);
		if (server_of(at) == DIALECT_LLAMA_CPP && !is_unseen(at))
			options_drop(flag, at,
			             is_repository ? "--model --hf-file" : "--hf-repo --hf-file");
		if (server_of(at) == DIALECT_VLLM && now && first_is_model &&
		    !launch_config_has(at->launch, option))
			flag_add(flag, "first-arg:%s", flag->value);
		else if (!option_is_hidden(flag, at, option))
			flag_set_option(flag, option, flag->value);
	}
	free(now);
}
