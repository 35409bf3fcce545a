#include "doctor/launch_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/setting.h"
#include "doctor/launch_unread.h"
#include "flags/release.h"
#include "server/live.h"

#define SAMPLING_PREFIX "sampling."

static char *truth(bool holds)
{
	return holds ? xstrdup("") : NULL;
}

static char *number(double value)
{
	return isnan(value) ? NULL : xasprintf("%.17g", value);
}

/* Options and variables */

/* A server may show each of its arguments, as tool_call_parser for --tool-call-parser. */
static const cJSON *live_argument(const struct launch_facts *f, const char *option)
{
	struct buf key = { 0 };

	buf_adds(&key, option + strspn(option, "-"));
	buf_replace(&key, "-", "_");

	const cJSON *value = json_get(f->ctx->live, buf_str(&key));

	buf_release(&key);
	return live_route(f->dialect, "arguments") ? value : NULL;
}

static char *read_option(struct launch_facts *f, const char *option)
{
	char *given = launch_config_get(f->launch, option);
	const cJSON *live = live_argument(f, option);

	if (live && value_is_unknown(given))
		xreplace(&given, NULL);
	if (text_equal(given, "") && *option == '-' && setting_is_off(f->launch, option))
		xreplace(&given, NULL);
	unread_value(f, option, given);
	if (given || !json_present(live) || cJSON_IsFalse(live))
		return given;
	if (cJSON_IsString(live))
		return xstrdup(cJSON_GetStringValue(live));
	return cJSON_IsTrue(live) ? xstrdup("") : json_text(live);
}

static char *read_sampling(struct launch_facts *f, const char *field)
{
	const char *option = json_string(dialect_get(f->dialect, "sampling.options"), field);
	double launched = option ? fact_number(f, option) : NAN;

	if (!option && release_reads_default(f->ctx, field))
		launched = json_number(f->sampling_defaults, field, NAN);
	return number(json_number(f->ctx->live, field, launched));
}

/* NULL if the option is absent, or its value cannot be read. */
static cJSON *read_json(struct launch_facts *f, const char *option)
{
	cJSON *given = launch_config_get_json(f->launch, option);
	const char *shown = given ? NULL : fact(f, option);
	cJSON *json = shown ? json_parse(shown, strlen(shown), JSON_STRICT, NULL) : given;

	if (shown && !json && !value_is_unknown(shown))
		unchecked(f->findings, "%s, whose value is not JSON", option);
	return json;
}

/* Of --option.key, however the option's JSON was given. */
static char *read_key(struct launch_facts *f, const char *subject)
{
	size_t len = strcspn(subject, ".");
	char *option = xstrndup(subject, len);
	cJSON *json = read_json(f, option);
	const cJSON *value = json_at(json, subject + len + 1);
	char *text = cJSON_IsString(value) ? xstrdup(value->valuestring)
	             : json_present(value) ? json_text(value)
	                                   : NULL;

	cJSON_Delete(json);
	free(option);
	return text;
}

/* The facts that are worked out when a rule asks, since they may report a setting as unchecked */

static char *model_names(struct launch_facts *f)
{
	char *own = launch_config_model(f->launch);
	const char *names[] = { own, fact(f, "--served-model-name"), f->ctx->server->model,
		                json_string(f->ctx->live, "model_path") };
	struct buf all = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		buf_addf(&all, "%s ", names[i] ? names[i] : "");
	free(own);
	return buf_detach(&all);
}

/* A served name may be any name at all, so it counts only if the model's own says nothing. */
static char *is_hybrid(struct launch_facts *f)
{
	char *own = launch_config_model(f->launch);
	bool is = model_is(model_is(own, "versioned") ? own : fact(f, "model"), "hybrid");

	free(own);
	return truth(is);
}

static bool may_be_told_not_to_think(struct launch_facts *f)
{
	return cJSON_IsFalse(json_get(f->template_defaults, "enable_thinking")) ||
	       (!f->template_defaults && fact(f, "template_defaults")) ||
	       setting_is_off(f->launch, "--reasoning") ||
	       value_is_unknown(fact(f, "--reasoning")) ||
	       text_equal(fact(f, "--reasoning-budget"), "0") ||
	       model_is(fact(f, "--chat-template"), "template_without_thinking") ||
	       model_is(fact(f, "--chat-template-file"), "template_without_thinking");
}

static char *thinks(struct launch_facts *f)
{
	const char *model = fact(f, "model");

	if (model_is(model, "thinking_if_asked") &&
	    !json_true(f->template_defaults, "enable_thinking"))
		return NULL;
	return truth(model_is(model, "thinking") && !model_is(model, "never_thinking") &&
	             !may_be_told_not_to_think(f));
}

static char *thinking_text(struct launch_facts *f)
{
	return xstrdup(json_string(f->template_defaults, "enable_thinking"));
}

static char *xml_calls(struct launch_facts *f)
{
	return truth((fact(f, "thinks") || json_true(f->template_defaults, "enable_thinking")) &&
	             fact(f, "--reasoning-parser") &&
	             text_is_one_of(fact(f, "--tool-call-parser"), "qwen3_coder qwen3_xml"));
}

static bool names_speculation(const char *type)
{
	return type && !text_equal(type, "none") && !value_is_unknown(type);
}

static char *speculates(struct launch_facts *f)
{
	bool on = names_speculation(fact(f, "--spec-type"));

	json_foreach(option, dialects_gather("launch.speculation_options"))
		on |= fact(f, option->valuestring) != NULL;
	/* llama.cpp adds up its types, so an earlier one counts too. */
	for (struct arg arg = { 0 }; args_next(&f->args, &arg);)
		on |= args_spells(f->dialect, arg.word, "--spec-type") &&
		      names_speculation(arg.value);
	return truth(on || launch_config_has_draft_model(f->launch) ||
	             json_true(f->ctx->live, "speculation"));
}

static char *spec_method(struct launch_facts *f)
{
	const char *method =
		text_or(fact(f, "--speculative-config.method"), fact(f, "--spec-method"));

	return xstrdup(text_or(method, fact(f, "--speculative-algorithm")));
}

static char *uses_mtp(struct launch_facts *f)
{
	return truth(text_mentions(fact(f, "spec-method"), "mtp"));
}

/* vLLM captures them from -O2, its default, unless it does not compile the model. */
static char *full_graphs(struct launch_facts *f)
{
	const char *mode = fact(f, "--compilation-config.cudagraph_mode");
	const char *level = fact(f, "--optimization-level");

	if (fact_switch(f, "--enforce-eager", true))
		return NULL;
	if (mode)
		return truth(text_mentions(mode, "full") && !value_is_unknown(mode));
	return truth(f->complete && !value_is_unknown(fact(f, "--compilation-config")) &&
	             (!level || text_is_one_of(level, "2 3 O2 O3")) && !args_get(&f->args, "-O0") &&
	             !args_get(&f->args, "-O1") &&
	             !text_is_one_of(fact(f, "--compilation-config.mode"), "0 none NONE"));
}

/* llama.cpp skips a sampler that has no window, or is not in its chain. */
static char *dry_runs(struct launch_facts *f)
{
	const char *names = fact(f, "--samplers"), *letters = fact(f, "--sampling-seq");

	return truth(!text_equal(fact(f, "--dry-penalty-last-n"), "0") &&
	             (!names || strstr(names, "dry")) && (!letters || strchr(letters, 'd')));
}

static char *all_arguments(struct launch_facts *f)
{
	return strlist_join(&f->args.words, " ");
}

static char *has_draft_model(struct launch_facts *f)
{
	bool has = launch_config_has_draft_model(f->launch);

	json_foreach(option, dialect_get(f->dialect, "launch.draft_options"))
		has = has || fact(f, option->valuestring);
	return truth(has);
}

static char *context_parts(struct launch_facts *f)
{
	const char *shared = dialect_setting(f->dialect, "shared_context");

	if (!shared || value_is_unknown(fact(f, shared)) || setting_is_on(f->launch, shared))
		return NULL;
	return fact_number(f, "slots") > 1 ? number(fact_number(f, "slots")) : NULL;
}

static char *context(struct launch_facts *f)
{
	double size = fact_number(f, dialect_setting(f->dialect, "context"));
	double step = json_number(dialect_get(f->dialect, "launch.sizes"), "context_step", 1);

	if (f->ctx->server->context)
		return number((double)f->ctx->server->context);
	if (fact(f, "context-parts"))
		size /= fact_number(f, "context-parts");
	return number(size > 0 ? ceil(size / step) * step
	                       : NAN); /* 0 and -1 leave it to the model */
}

static char *context_unread(struct launch_facts *f)
{
	return truth(value_is_unknown(fact(f, dialect_setting(f->dialect, "context"))));
}

static char *default_share(struct launch_facts *f)
{
	return number(release_memory_share(f->ctx));
}

static char *cache_type(struct launch_facts *f)
{
	if (!dialect_setting(f->dialect, "key_cache"))
		return xstrdup(json_string_or(f->ctx->live, "kv_cache", fact(f, "kv_cache")));

	const char *keys = fact(f, "key_cache"), *values = fact(f, "value_cache");

	return xstrdup(type_bits(keys) < type_bits(values) ? keys : values);
}

static char *cache_bits(struct launch_facts *f)
{
	return number(type_bits(fact(f, "cache-type")));
}

static char *value_cache_bits(struct launch_facts *f)
{
	return number(type_bits(fact(f, "value_cache")));
}

/* The comment of data/launch-rules.yaml explains each. */
static const struct fact_function named_facts[] = {
	{ "model", model_names },
	{ "hybrid", is_hybrid },
	{ "thinks", thinks },
	{ "thinking-text", thinking_text },
	{ "xml-calls", xml_calls },
	{ "speculates", speculates },
	{ "spec-method", spec_method },
	{ "mtp", uses_mtp },
	{ "full-graphs", full_graphs },
	{ "dry-runs", dry_runs },
	{ "arguments", all_arguments },
	{ "draft-model", has_draft_model },
	{ "context", context },
	{ "context-unread", context_unread },
	{ "context-parts", context_parts },
	{ "default-share", default_share },
	{ "cache-type", cache_type },
	{ "cache-bits", cache_bits },
	{ "value-cache-bits", value_cache_bits },
};

static const struct fact_function *fact_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(named_facts); i++)
		if (text_equal(named_facts[i].name, name))
			return &named_facts[i];
	return NULL;
}

/* Asking */

static char *find(struct launch_facts *f, const char *subject)
{
	const struct fact_function *named = fact_named(subject);
	const char *option = dialect_setting(f->dialect, subject);

	if (named)
		return named->find(f);
	if (text_starts(subject, SAMPLING_PREFIX))
		return read_sampling(f, subject + strlen(SAMPLING_PREFIX));
	if (*subject == '-' && strchr(subject, '.'))
		return read_key(f, subject);
	if (*subject == '-' || *subject != to_lower(*subject))
		return read_option(f, subject);
	return option ? read_option(f, option) : NULL;
}

/* Takes the value. */
static void answer(struct launch_facts *f, const char *subject, char *value)
{
	json_set_string(f->answers, subject, value);
	free(value);
}

const char *fact(struct launch_facts *f, const char *subject)
{
	if (!json_get(f->answers, subject))
		answer(f, subject, find(f, subject));
	return json_string(f->answers, subject);
}

bool fact_exists(const struct launch_facts *f, const char *name)
{
	return fact_named(name) || json_get(f->answers, name);
}

double fact_number(struct launch_facts *f, const char *subject)
{
	return setting_number(f->dialect, fact(f, subject));
}

bool fact_switch(struct launch_facts *f, const char *option, bool on)
{
	fact(f, option); /* which reports a value that cannot be read */
	return on ? setting_is_on(f->launch, option) : setting_is_off(f->launch, option);
}

bool fact_lacks(struct launch_facts *f, const char *option)
{
	return !fact(f, option) && (live_argument(f, option) ||
	                            (f->complete && !launch_config_doubts(f->launch, option)));
}

void launch_facts_init(struct launch_facts *f, const struct flag_context *ctx,
                       struct doctor_findings *findings)
{
	/* What these cannot read is reported as unchecked, whichever rules apply. */
	static const char *const basics[] = { "model", "context", "thinks", "speculates", "mtp" };

	*f = (struct launch_facts){
		.ctx = ctx,
		.launch = ctx->launch,
		.dialect = ctx->launch->dialect,
		.args = launch_config_all_args(ctx->launch),
		.findings = findings,
		.answers = json_new_object(),
	};
	f->complete = unread_arguments(f);
	answer(f, "complete", truth(f->complete));
	answer(f, "launch", truth(f->launch->kind != CONFIG_UNSEEN && !f->launch->is_partial));
	answer(f, "live", truth(ctx->live != NULL));
	answer(f, "entrypoint", xstrdup(f->launch->template));
	answer(f, "release", release_tag(ctx));
	answer(f, "servers", dialect_titles());
	answer(f, "config-false", launch_config_file_denial(f->launch));
	answer(f, "heeds-false", truth(release_heeds_false(ctx)));
	answer(f, "caches-prefixes", truth(release_caches_hybrid(ctx)));
	f->template_defaults = read_json(f, dialect_setting(f->dialect, "template_defaults"));
	f->sampling_defaults = read_json(f, dialect_setting(f->dialect, "sampling_defaults"));
	for (size_t i = 0; i < ARRAY_LEN(basics); i++)
		fact(f, basics[i]);
	unread_background(f);
}

void launch_facts_release(struct launch_facts *f)
{
	strlist_release(&f->args.words);
	cJSON_Delete(f->template_defaults);
	cJSON_Delete(f->sampling_defaults);
	cJSON_Delete(f->answers);
}
