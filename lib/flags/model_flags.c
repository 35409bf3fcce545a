/* The functions for flags that change which models run: the model, and whatever drafts for it. */
#include <stdlib.h>

#include "base/text.h"
#include "flags/change.h"
#include "flags/release.h"

/* Removes the options that turn speculation on, and then those that only tune it. */
static bool drop_speculation(struct flag *flag, const struct flag_context *ctx)
{
	const char *on = dialect_text(ctx->launch->dialect, "flags.spec.turned_on_by");
	const char *tuning = dialect_text(ctx->launch->dialect, "flags.spec.tuned_by");
	struct launch_config rest;
	struct error ignored;

	if (!on || !options_drop(flag, ctx, on))
		return false;
	launch_config_copy(&rest, ctx->launch);
	edits_apply(&flag->edits, &rest, &ignored);
	if (tuning && !is_unseen(ctx))
		options_drop(flag, &(struct flag_context){ &rest }, tuning);
	launch_config_release(&rest);
	return true;
}

/* llama.cpp adds up its types, so a last "none" cancels nothing. */
static bool asks_for_no_speculation(const struct flag_context *ctx)
{
	struct args args = launch_config_args(ctx->launch);
	bool none = option_is(ctx, "--spec-type", "none") &&
	            !launch_config_has_draft_model(ctx->launch) &&
	            !launch_config_has(ctx->launch, "--spec-default") &&
	            args_drop(&args, "--spec-type") <= 1;

	strlist_release(&args.words);
	return none;
}

static bool has_speculation(const struct flag_context *ctx)
{
	struct flag probe = { xstrdup("spec") };
	bool has = drop_speculation(&probe, ctx);

	flag_release(&probe);
	return has;
}

/* Is the method one that drafts a chain in steps, rather than a tree? Its case does not matter. */
static bool drafts_in_steps(const struct flag *flag, const struct flag_context *ctx)
{
	char *method = launch_config_get(ctx->launch, flag_text(flag, ctx, "set"));
	bool does = false;

	json_foreach(name, flag_key(flag, ctx, "chains"))
		does |= text_equal_nocase(method, name->valuestring);
	free(method);
	return does && !(option_number(ctx, "--speculative-eagle-topk", 1) > 1);
}

/* vLLM refuses a length that is given both in its JSON configuration and by a short option. */
static const char *length_option(const struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "short_length");

	if (option && (launch_config_has(ctx->launch, option) ||
	               (launch_config_has(ctx->launch, "--spec-*") &&
	                !launch_config_has(ctx->launch, flag_text(flag, ctx, "set")))))
		return option;
	return release_spelling(ctx, flag_text(flag, ctx, "length"));
}

static void set_draft_length(struct flag *flag, const struct flag_context *ctx)
{
	if (!is_unseen(ctx) && !has_speculation(ctx))
		flag_cannot(flag, "the server does not speculate; name a method with spec=NAME");
	if (!drafts_in_steps(flag, ctx)) {
		option_set(flag, ctx, length_option(flag, ctx), NULL);
		return;
	}
	/* SGLang takes a chain's length from the steps, and wants all three options. */
	option_set(flag, ctx, "--speculative-num-steps", NULL);
	flag_add(flag, "args:--speculative-eagle-topk 1 --speculative-num-draft-tokens %.0f",
	         strtod(flag->value, NULL) + 1);
}

/* The value is a method; or a whole configuration, for a server that takes it as JSON. */
static void set_draft_method(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "set"), *json = flag_text(flag, ctx, "method");
	struct buf config = { 0 };

	/* vLLM refuses a configuration beside its --spec-method and the like. */
	if (json ? launch_config_has(ctx->launch, "--spec-*")
	         : launch_config_has_draft_model(ctx->launch))
		drop_speculation(flag, ctx);
	if (!json || *flag->value == '{') {
		option_set(flag, ctx, option, NULL);
	} else {
		buf_adds(&config, json);
		buf_replace(&config, "{value}", flag->value);
		flag_set_option(flag, option, config.data);
	}
	buf_release(&config);
}

static const char *why_no_speculation(const struct flag_context *ctx)
{
	if (json_true(ctx->live, "speculation"))
		return "the server speculates, but not by an option that can be seen; say how to "
		       "turn it off with --define 'spec=...'";
	return "the server does not speculate";
}

static void spec(struct flag *flag, const struct flag_context *ctx)
{
	const cJSON *live = json_get(ctx->live, "speculation");
	bool changes = flag->value && !text_is_one_of(flag->value, "off none 0");

	if (!flag_key(flag, ctx, "set"))
		flag_not_here(flag, ctx);
	else if (changes && is_digit(*flag->value))
		set_draft_length(flag, ctx);
	else if (changes)
		set_draft_method(flag, ctx);
	else if ((is_unseen(ctx) && cJSON_IsFalse(live)) || asks_for_no_speculation(ctx) ||
	         !drop_speculation(flag, ctx))
		flag_cannot(flag, "%s", why_no_speculation(ctx));
}

static void replace_model(struct flag *flag, const struct flag_context *ctx)
{
	const char *repository = flag_text(flag, ctx, "repository");
	bool is_repository = repository && !text_ends(flag->value, ".gguf");
	const char *option = is_repository ? repository : flag_text(flag, ctx, "set");
	bool first_is_model =
		cJSON_IsTrue(flag_key(flag, ctx, "positional")) &&
		(launch_config_program(ctx->launch) || launch_config_image(ctx->launch));
	char *now = launch_config_model(ctx->launch);

	/* A draft model fits only the model that it was made for. */
	if (launch_config_has_draft_model(ctx->launch))
		drop_speculation(flag, ctx);
	if (repository && !is_unseen(ctx))
		options_drop(flag, ctx,
		             is_repository ? "--model --hf-file" : "--hf-repo --hf-file");
	if (now && first_is_model && !launch_config_has(ctx->launch, option))
		flag_add(flag, "first-arg:%s", flag->value);
	else
		flag_set_option(flag, option, flag->value);
	free(now);
}

static void model(struct flag *flag, const struct flag_context *ctx)
{
	bool has_option = flag_key(flag, ctx, "set") != NULL;

	if (ctx->server->models.count ? server_has_model(ctx->server, flag->value) : !has_option)
		flag_add(flag, "request:model=%s", flag->value);
	else if (has_option)
		replace_model(flag, ctx);
	else
		flag_cannot(flag, "the server does not list that model");
}

const struct flag_function model_flag_functions[] = {
	{ "spec", spec },
	{ "model", model },
	{ NULL },
};
