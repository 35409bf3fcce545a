/* The functions for flags that change how a server is started. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/setting.h"
#include "flags/change.h"
#include "flags/release.h"

#define NO_GRAPHS "disabled" /* as SGLang's backend for CUDA graphs */

static bool is_quantised(const char *type)
{
	return type_bits(type) < 16;
}

/* A type that comes from an unknown variable may be any. */
static bool may_be_quantised(const char *type)
{
	return is_quantised(type) || (type && strpbrk(type, "$`"));
}

static void kv_cache(struct flag *flag, const struct flag_context *ctx)
{
	const char *setting = dialect_setting(ctx->launch->dialect, "kv_cache");
	const char *own_name = json_string(flag_key(flag, ctx, "values"), flag->value);
	const char *usual = flag_text(flag, ctx, "to"), *shown = json_string(ctx->live, "kv_cache");
	char *set = launch_config_get(ctx->launch, setting);
	const char *now = shown ? shown : set;
	bool lossy = may_be_quantised(now) ||
	             (!now && (is_unseen(ctx) || launch_config_doubts(ctx->launch, setting)));
	bool needs_float16 = cJSON_IsTrue(flag_key(flag, ctx, "follows_dtype")) &&
	                     option_is(ctx, "--dtype", "half float16");

	/* A checkpoint can make "auto" mean fp8, and then only a named type turns that off. */
	if (!usual && shown && !is_quantised(set) && !is_unseen(ctx))
		usual = needs_float16 ? "float16" : "bfloat16";
	if (own_name)
		xreplace(&flag->value, own_name);
	if (!flag->value && !lossy && !ctx->launch->dialect->is_generic)
		flag_cannot(flag,
		            "the cache is not set to be quantised; name a type with kv-cache=TYPE");
	else
		option_set(flag, ctx, flag_text(flag, ctx, "set"), usual ? usual : "auto");
	free(set);
}

/* For a server whose keys and values have a type each. */
static void kv_cache_halves(struct flag *flag, const struct flag_context *ctx)
{
	static const char *const halves[] = { "key_cache", "value_cache" };
	const char *usual = flag_text(flag, ctx, "to");

	for (size_t i = 0; i < ARRAY_LEN(halves); i++) {
		const char *option = dialect_setting(ctx->launch->dialect, halves[i]);
		char *now = launch_config_get(ctx->launch, option);
		bool differs = flag->value ? !text_equal(now ? now : usual, flag->value)
		                           : may_be_quantised(now);

		if (differs || is_unseen(ctx) || launch_config_doubts(ctx->launch, option))
			flag_set_option(flag, option, flag->value ? flag->value : usual);
		free(now);
	}
	if (!flag->edits.count && flag->value)
		flag_holds(flag, "the cache has that type already");
	else if (!flag->edits.count)
		flag_holds(flag, "the cache is not quantised; against garbage, try kv-cache=bf16");
}

/* For a server that turns chunked prefill off by a switch. */
static void unchunk(struct flag *flag, const struct flag_context *ctx)
{
	if (flag->value) {
		flag_plain_change(flag, ctx);
		return;
	}

	const char *off = flag_text(flag, ctx, "turned_off_by");
	char *model = launch_config_model(ctx->launch);
	bool hybrid = model_is(model, "hybrid");

	free(model);
	if (setting_is_on(ctx->launch, off))
		flag_holds(flag, "it is off already");
	if (hybrid && release_caches_hybrid(ctx) && !release_since(ctx, "caches-hybrids-unchunked"))
		flag_cannot(flag,
		            "with prefix caching on this model, %s will not start under %s; "
		            "chunked-prefill=32768 makes the chunks larger instead",
		            ctx->launch->dialect->title, off);
	flag_add(flag, "args:%s", off);
	/* Without chunks, the server refuses a batch that is smaller than the context. */
	options_drop(flag, ctx, flag_text(flag, ctx, "set"));
}

/* For a server that holds its physical batch down to a logical one. */
static void physical_batch(struct flag *flag, const struct flag_context *ctx)
{
	const char *limit = flag_text(flag, ctx, "limit"), *usual = flag_text(flag, ctx, "to");
	char *logical = launch_config_get(ctx->launch, limit);

	option_set(flag, ctx, flag_text(flag, ctx, "set"), logical ? logical : usual);
	if (flag->value &&
	    strtod(flag->value, NULL) > option_number(ctx, limit, strtod(usual, NULL)))
		flag_set_option(flag, limit, flag->value);
	free(logical);
}

/* The switches that turn CUDA graphs off in this release; NULL if the server has none. */
static const cJSON *graph_switches(const struct flag *flag, const struct flag_context *ctx)
{
	const cJSON *former = flag_key(flag, ctx, "formerly_off_by");
	bool is_old =
		release_since(ctx, "one-graph-switch") && !release_since(ctx, "two-graph-switches");

	if (former && (is_old || launch_config_has(ctx->launch, data_text(former))))
		return former;
	return flag_key(flag, ctx, "turned_off_by");
}

/* Each phase has a switch, or shares one, and may have an option that outranks that. */
static bool graphs_are_off(const struct flag *flag, const struct flag_context *ctx)
{
	const cJSON *backend = json_first(flag_key(flag, ctx, "overridden_by"));
	const cJSON *off = json_first(graph_switches(flag, ctx));
	bool are_off = true;

	do {
		are_off &= backend && launch_config_has(ctx->launch, backend->valuestring)
		                   ? option_is(ctx, backend->valuestring, NO_GRAPHS)
		                   : setting_is_on(ctx->launch, off->valuestring);
		off = off->next ? off->next : off;
	} while (backend && (backend = backend->next));
	return are_off;
}

/* Removes the options that would outrank the switches, unless they say what is wanted. */
static void drop_graph_backends(struct flag *flag, const struct flag_context *ctx, bool wanted)
{
	const char *option = flag_text(flag, ctx, "config");
	cJSON *config = option ? launch_config_get_json(ctx->launch, option) : NULL;

	json_foreach(phase, config)
		if (json_string(phase, "backend") &&
		    text_equal(json_string(phase, "backend"), NO_GRAPHS) == wanted)
			flag_cannot(flag,
			            "%s names a backend, which outranks the switches; change that "
			            "with --define",
			            option);
	json_foreach(name, flag_key(flag, ctx, "overridden_by"))
		if (launch_config_has(ctx->launch, name->valuestring) &&
		    option_is(ctx, name->valuestring, NO_GRAPHS) == wanted)
			options_drop(flag, ctx, name->valuestring);
	cJSON_Delete(config);
}

static void cuda_graphs(struct flag *flag, const struct flag_context *ctx)
{
	const cJSON *switches = graph_switches(flag, ctx);
	const char *off = data_text(switches), *first = data_text(json_first(switches));
	const char *variable = flag_text(flag, ctx, "variable");
	bool wanted = flag_switch(flag, false);

	json_foreach(name, off || wanted ? NULL : dialects_gather("flags.cuda-graphs.variable"))
		if (launch_config_has(ctx->launch, name->valuestring))
			flag_holds(flag, "%s, of any value, has turned them off already",
			           name->valuestring);
	drop_graph_backends(flag, ctx, wanted);
	if (variable)
		flag_add(flag, wanted ? "unset-env:%s" : "env:%s=1", variable);
	else if (!off)
		flag_not_here(flag, ctx);
	else if (wanted)
		flag_add(flag, "drop-args:%s", off);
	else if (graphs_are_off(flag, ctx))
		flag_holds(flag, "they are off already");
	else
		flag_add(flag, "args:%s", off);
	if (off && !flag->untested && launch_config_doubts(ctx->launch, first))
		flag->doubt = xasprintf("the launch may add %s by itself", first);
}

/* For a server that takes the backend from a JSON option, a plain option or a variable. */
static void attention_backend(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "set"), *name = flag_text(flag, ctx, "variable");
	char *dotted = xasprintf("%s.backend", flag_text(flag, ctx, "config"));
	cJSON *config = launch_config_get_json(ctx->launch, flag_text(flag, ctx, "config"));
	char *given = launch_config_get(ctx->launch, option);
	char *variable = !given && release_before(ctx, "ignores-backend-variable")
	                         ? launch_config_env(ctx->launch, name)
	                         : NULL;
	const char *now = json_string_or(config, "backend", given ? given : variable);
	const char *other = flag_text(flag, ctx, text_mentions(now, "triton") ? "or" : "to");

	/* vLLM refuses both options at once, and a build that reads the variable may lack them. */
	if (json_string(config, "backend"))
		flag_set_option(flag, dotted, flag->value ? flag->value : other);
	else
		option_set(flag, ctx, variable ? name : option, other);
	free(variable);
	free(given);
	free(dotted);
	cJSON_Delete(config);
}

/* For a server in which each phase may name a kernel of its own. The first is for decoding. */
static void attention_phases(struct flag *flag, const struct flag_context *ctx)
{
	const cJSON *phases = flag_key(flag, ctx, "overridden_by");
	const char *option = flag_text(flag, ctx, "set"), *usual = flag_text(flag, ctx, "to");
	const char *decode = data_text(json_first(phases));

	if (option_is(ctx, launch_config_has(ctx->launch, decode) ? decode : option, usual))
		usual = flag_text(flag, ctx, "or");
	json_foreach(phase, phases)
		if (launch_config_has(ctx->launch, phase->valuestring))
			options_drop(flag, ctx, phase->valuestring);
	if (!flag->edits.count || !option_is(ctx, option, text_or(flag->value, usual)))
		option_set(flag, ctx, option, usual);
}

static void attention(struct flag *flag, const struct flag_context *ctx)
{
	const char *variable = flag_text(flag, ctx, "variable");
	char *cache = launch_config_get(ctx->launch,
	                                dialect_setting(ctx->launch->dialect, "value_cache"));

	if (!flag->value && is_quantised(cache))
		flag_cannot(flag,
		            "a quantised V cache needs flash attention; bisect kv-cache first");
	else if (flag_key(flag, ctx, "config"))
		attention_backend(flag, ctx);
	else if (flag_key(flag, ctx, "overridden_by"))
		attention_phases(flag, ctx);
	else if (variable)
		flag_add(flag, "env:%s=%d", variable, flag_switch(flag, false));
	else
		flag_plain_change(flag, ctx);
	free(cache);
}

static void tool_parser(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "set"), *needed = flag_text(flag, ctx, "needs");
	const char *usual = flag_text(flag, ctx, "to"), *other = flag_text(flag, ctx, "or");
	bool has_usual = option_is(ctx, option, usual);

	if ((has_usual || option_is(ctx, option, other)) && !flag->value &&
	    release_since(ctx, "one-qwen-parser"))
		flag_cannot(flag,
		            "in this %s, %s and %s are one parser; name another with "
		            "tool-parser=NAME",
		            ctx->launch->dialect->title, usual, other);
	option_set(flag, ctx, option, has_usual ? other : usual);
	if (needed && !launch_config_has(ctx->launch, needed))
		flag_add(flag, "args:%s", needed);
	if (!ctx->offers_tools)
		flag->doubt = xstrdup("the scenario offers no tools");
}

static void note_no_parser(struct flag *flag)
{
	flag->note = xstrdup("Without the parser, clients get the thinking as part of the answer, "
	                     "and a stop in it may pass for an answer.");
}

static void reasoning_parser(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "set");
	bool off = option && (!flag->value || text_is_one_of(flag->value, "off none"));

	if (off && options_drop(flag, ctx, option))
		note_no_parser(flag);
	else if (off && flag->value)
		flag_holds(flag, "there is none already");
	else
		flag_plain_change(flag, ctx);
}

/* For a server whose reasoning parser a request can choose. */
static void reasoning_format(struct flag *flag, const struct flag_context *ctx)
{
	const char *format = flag->value;

	if (!format)
		format = option_is(ctx, "--reasoning-format", "none") ? "deepseek" : "none";
	if (text_is_one_of(format, "off none")) {
		format = "none";
		note_no_parser(flag);
	}
	flag_add(flag, "request:reasoning_format=%s", format);
}

static void template(struct flag *flag, const struct flag_context *ctx)
{
	const char *other = flag_text(flag, ctx, "replaces");
	bool has_other = other && launch_config_has(ctx->launch, other);

	if (has_other)
		options_drop(flag, ctx, other);
	if (!has_other || flag->value)
		flag_plain_change(flag, ctx);
}

/* For a server in which an option says how the state of recurrent layers is cached. */
static void state_cache(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "reset");

	if (release_since(ctx, "one-state-cache"))
		flag_cannot(flag, "since %s, %s has no such setting",
		            release_of(ctx, "one-state-cache"), ctx->launch->dialect->title);
	else if (flag->value || !options_drop(flag, ctx, option))
		option_set(flag, ctx, release_spelling(ctx, option), NULL);
}

/* For a server that takes a share of the GPU's memory. */
static void lower_share(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "set");
	double usual = release_memory_share(ctx);
	double shown =
		json_number(ctx->live, flag_info(flag->name)->live_key, isnan(usual) ? 0.9 : usual);
	double share = option_number(ctx, option, shown);
	char *lower = xasprintf("%.2f", share - 0.05);

	if (!flag->value && share <= 0.8)
		flag_cannot(flag, "%s is %g, which leaves room already; name a share with memory=N",
		            option, share);
	else
		option_set(flag, ctx, option, lower);
	free(lower);
}

static void patches(struct flag *flag, const struct flag_context *ctx)
{
	struct strlist mounts = { 0 }, commands = { 0 };

	launch_config_patches(ctx->launch, &mounts, &commands);
	for (size_t i = 0; i < mounts.count; i++)
		if (!flag->value || text_mentions(mounts.items[i], flag->value))
			flag_add(flag, "drop-volume:%s", mount_target(mounts.items[i]));
	for (size_t i = 0; i < commands.count; i++)
		if (!flag->value || text_mentions(commands.items[i], flag->value))
			flag_add(flag, "drop-command:%s", commands.items[i]);
	if (!flag->edits.count)
		flag_cannot(
			flag,
			launch_config_image(ctx->launch) || ctx->launch->kind == CONFIG_COMPOSE
				? "no mount or command of the container is seen to patch the server"
				: "only a container's patches can be left out");
	strlist_release(&mounts);
	strlist_release(&commands);
}

const struct flag_function launch_flag_functions[] = {
	{ "kv_cache", kv_cache },
	{ "kv_cache_halves", kv_cache_halves },
	{ "unchunk", unchunk },
	{ "physical_batch", physical_batch },
	{ "cuda_graphs", cuda_graphs },
	{ "attention", attention },
	{ "tool_parser", tool_parser },
	{ "reasoning_parser", reasoning_parser },
	{ "reasoning_format", reasoning_format },
	{ "template", template },
	{ "state_cache", state_cache },
	{ "lower_share", lower_share },
	{ "patches", patches },
	{ NULL },
};
