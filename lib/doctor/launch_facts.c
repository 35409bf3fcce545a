#include "doctor/launch_facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "doctor/launch_rules_unread.h"
#include "flags/catalogue.h"
#include "flags/release.h"

static const char *keep(struct launch_facts *f, char *s)
{
	if (s)
		strlist_take(&f->kept, s);
	return s;
}

/* SGLang shows each of its arguments, as tool_call_parser for --tool-call-parser. */
static const cJSON *live_argument(const struct launch_facts *f, const char *option)
{
	struct buf key = { 0 };

	buf_adds(&key, option + strspn(option, "-"));
	buf_replace(&key, "-", "_");

	const cJSON *value = f->server == DIALECT_SGLANG ? json_get(f->live, buf_str(&key)) : NULL;

	buf_release(&key);
	return value;
}

const char *fact_option(struct launch_facts *f, const char *option)
{
	const char *given = keep(f, launch_config_get(f->launch, option));
	const cJSON *live = live_argument(f, option);

	if (live && value_is_unknown(given))
		given = NULL;
	unread_value(f, option, given);
	if (given || !json_present(live) || cJSON_IsFalse(live))
		return given;
	return cJSON_IsString(live) ? cJSON_GetStringValue(live)
	       : cJSON_IsTrue(live) ? ""
	                            : keep(f, json_text(live));
}

const char *fact_variable(struct launch_facts *f, const char *name)
{
	const char *value = keep(f, launch_config_env(f->launch, name));

	unread_value(f, name, value);
	return value;
}

bool fact_switch(struct launch_facts *f, const char *option, const char *opposite)
{
	bool on = fact_option(f, option) != NULL;

	for (struct arg arg = { 0 }; args_next(&f->args, &arg);) {
		if (args_spells(f->args.dialect, arg.word, option))
			on = true;
		else if (args_spells(f->args.dialect, arg.word, opposite))
			on = false;
	}
	return on;
}

bool fact_lacks(struct launch_facts *f, const char *option)
{
	return !fact_option(f, option) &&
	       (live_argument(f, option) ||
	        (f->complete && !launch_config_hides(f->launch, option)));
}

/* vLLM takes sizes such as 128k. */
static double number_in(const char *text)
{
	char *end = NULL;
	double number = text ? strtod(text, &end) : NAN;

	if (!text || end == text || !isfinite(number))
		return NAN;
	return !*end                  ? number
	       : text_equal(end, "k") ? number * 1000
	       : text_equal(end, "K") ? number * 1024
	                              : NAN;
}

double fact_number(struct launch_facts *f, const char *option)
{
	return number_in(fact_option(f, option));
}

double fact_sampling(struct launch_facts *f, const char *name, const char *llama_cpp_option)
{
	double launched = f->server == DIALECT_LLAMA_CPP    ? fact_number(f, llama_cpp_option)
	                  : vllm_reads_default(f->at, name) ? json_number(f->overrides, name, NAN)
	                                                    : NAN;

	return json_number(f->live, name, launched);
}

const char *fact_cache_type(struct launch_facts *f)
{
	const char *keys = fact_option(f, "--cache-type-k"),
		   *values = fact_option(f, "--cache-type-v");

	if (f->server == DIALECT_OLLAMA)
		return fact_variable(f, "OLLAMA_KV_CACHE_TYPE");
	if (f->server == DIALECT_LLAMA_CPP)
		return type_bits(keys) < type_bits(values) ? keys : values;
	return json_string_or(f->live, "kv_cache", fact_option(f, "--kv-cache-dtype"));
}

static const char *names_of_model(struct launch_facts *f, const struct server *server)
{
	const char *names[] = { keep(f, launch_config_model(f->launch)),
		                fact_option(f, "--served-model-name"), server->model,
		                json_string(f->live, "model_path") };
	struct buf all = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		buf_addf(&all, "%s ", names[i] ? names[i] : "");
	return keep(f, buf_detach(&all));
}

/* NULL if the option is absent, or its value cannot be read. */
static cJSON *json_option(struct launch_facts *f, const char *option)
{
	cJSON *given = launch_config_get_json(f->launch, option);
	const char *shown = given ? NULL : fact_option(f, option);
	cJSON *json = shown ? json_parse(shown, strlen(shown), JSON_STRICT, NULL) : given;

	if (shown && !json && !value_is_unknown(shown))
		unchecked(f->findings, "%s, whose value is not JSON", option);
	return json;
}

static const char *template_option(const struct launch_facts *f)
{
	return f->server == DIALECT_LLAMA_CPP ? "--chat-template-kwargs"
	                                      : "--default-chat-template-kwargs";
}

/* A served name may be any name at all, so it counts only if the model's own says nothing. */
static bool is_hybrid(struct launch_facts *f)
{
	const char *own = keep(f, launch_config_model(f->launch));

	return text_mentions(text_mentions(own, "qwen2|qwen3") ? own : f->model,
	                     "qwen3.5|qwen3.6|qwen3.8|qwen3_5|qwen3_6|qwen35|qwen36|qwen3-next");
}

static bool may_be_told_not_to_think(struct launch_facts *f)
{
	static const char plain[] = "nothink|no_think|no-think|nonthink|non_think|non-think";

	return cJSON_IsFalse(json_get(f->template_defaults, "enable_thinking")) ||
	       (!f->template_defaults && fact_option(f, template_option(f))) ||
	       text_is_one_of(fact_option(f, "--reasoning"), OFF_WORDS) ||
	       value_is_unknown(fact_option(f, "--reasoning")) ||
	       text_equal(fact_option(f, "--reasoning-budget"), "0") ||
	       text_mentions(fact_option(f, "--chat-template"), plain) ||
	       text_mentions(fact_option(f, "--chat-template-file"), plain);
}

static bool thinks(struct launch_facts *f)
{
	/* The two smallest of Qwen3.5 think only when asked. */
	if (text_mentions(f->model, "qwen3.5-0.8b|qwen3.5-2b") &&
	    !json_true(f->template_defaults, "enable_thinking"))
		return false;
	return text_mentions(f->model, "qwen3|qwen-3|qwq") &&
	       !text_mentions(f->model, "instruct|coder|embed|rerank|b-base") &&
	       !may_be_told_not_to_think(f);
}

static bool uses_mtp(struct launch_facts *f)
{
	cJSON *config = json_option(f, "--speculative-config");
	bool mtp = text_mentions(json_string_or(config, "method", fact_option(f, "--spec-method")),
	                         "mtp");

	cJSON_Delete(config);
	return mtp;
}

static bool names_speculation(const char *type)
{
	return type && !text_equal(type, "none") && !value_is_unknown(type);
}

static bool speculates(struct launch_facts *f)
{
	static const char *const options[] = { "--speculative-config", "--spec-method",
		                               "--speculative-algorithm", "--spec-default" };
	const char *type = fact_option(f, "--spec-type");
	bool on = launch_config_has_draft_model(f->launch) || names_speculation(type);

	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		on |= fact_option(f, options[i]) != NULL;
	for (struct arg arg = { 0 }; args_next(&f->args, &arg);)
		on |= args_spells(f->args.dialect, arg.word, "--spec-type") &&
		      names_speculation(arg.value);
	return on || json_true(f->live, "speculation");
}

static double context_of(struct launch_facts *f, const struct server *server)
{
	double given = f->server == DIALECT_OLLAMA
	                       ? number_in(fact_variable(f, "OLLAMA_CONTEXT_LENGTH"))
	               : f->server == DIALECT_LLAMA_CPP ? fact_number(f, "--ctx-size")
	               : f->server == DIALECT_SGLANG    ? fact_number(f, "--context-length")
	                                                : fact_number(f, "--max-model-len");

	/* 0 and -1 leave it to the model. */
	return server->context ? (double)server->context : given > 0 ? given : NAN;
}

void launch_facts_init(struct launch_facts *f, const struct flag_context *at,
                       const char *unread_variables, struct doctor_findings *findings)
{
	*f = (struct launch_facts){ at,
		                    at->launch,
		                    at->live,
		                    at->launch->dialect->id,
		                    launch_config_all_args(at->launch),
		                    findings };
	f->complete = unread_arguments(f, unread_variables);
	f->template_defaults = json_option(f, template_option(f));
	f->overrides = json_option(f, "--override-generation-config");
	f->model = names_of_model(f, at->server);
	f->tag = keep(f, release_tag(at));
	f->denial = keep(f, launch_config_file_denial(f->launch));
	f->context = context_of(f, at->server);
	f->hybrid = is_hybrid(f);
	f->thinks = thinks(f);
	f->speculates = speculates(f);
	f->uses_mtp = uses_mtp(f);
	f->caches_prefixes = vllm_caches_hybrid(at);
	unread_background(f);
}

void launch_facts_release(struct launch_facts *f)
{
	strlist_release(&f->args.words);
	strlist_release(&f->kept);
	cJSON_Delete(f->template_defaults);
	cJSON_Delete(f->overrides);
}
