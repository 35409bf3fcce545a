#include "doctor/settings.h"

#include <stdlib.h>

#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"
#include "doctor/launch_facts.h"
#include "doctor/launch_unread.h"

#define UNKNOWN "unknown"

/* name is the option or variable that has this value, or "". To be freed. */
static char *without_secrets(const char *name, const char *value)
{
	struct buf text = { 0 };

	buf_adds(&text, secret_is_named(name) && *value ? REDACTED : value);
	secret_redact_settings(&text);
	return buf_detach(&text);
}

/* The main settings. Each function gives a text to be freed. */

static const char *value_of(struct launch_facts *f, const char *option)
{
	const char *value = option ? fact(f, option) : NULL;

	if (value)
		return value_is_unknown(value) ? UNKNOWN : value;
	return option && fact_lacks(f, option) ? "default" : UNKNOWN;
}

static const char *first_option(const struct launch_facts *f, const char *key)
{
	return cJSON_GetStringValue(json_first(dialect_get(f->dialect, key)));
}

static char *model(struct launch_facts *f)
{
	char *own = launch_config_model(f->launch);

	if (!own || value_is_unknown(own))
		xreplace(&own, text_or(f->ctx->server->model, UNKNOWN));
	return own;
}

static char *context(struct launch_facts *f)
{
	return xstrdup(
		text_or(fact(f, "context"), value_of(f, dialect_setting(f->dialect, "context"))));
}

static char *speculation_method(struct launch_facts *f)
{
	const char *option = dialect_text(f->dialect, "flags.spec.set");
	const char *given = option ? fact(f, option) : NULL;
	cJSON *config = option ? launch_config_get_json(f->launch, option) : NULL;
	const char *method =
		config ? json_string(config, "method") : text_or(given, fact(f, "--spec-method"));
	bool is_named = method && is_alpha(*method) && !text_equal(method, "none");
	char *text = xstrdup(is_named ? method : "on");

	cJSON_Delete(config);
	return text;
}

static char *speculation(struct launch_facts *f)
{
	const cJSON *options = dialect_get(f->dialect, "flags.spec.turned_on_by");
	bool is_off = options != NULL;

	if (!f->launch->seen_in && cJSON_IsFalse(json_get(f->ctx->live, "speculation")))
		return xstrdup("off");
	if (fact(f, "speculates"))
		return speculation_method(f);
	json_foreach(option, options)
		is_off &= text_is_one_of(value_of(f, option->valuestring), "default none");
	return xstrdup(is_off ? "off" : UNKNOWN);
}

static char *kv_cache(struct launch_facts *f)
{
	const char *key_option = dialect_setting(f->dialect, "key_cache");

	if (!key_option)
		return xstrdup(
			json_string_or(f->ctx->live, "kv_cache",
		                       value_of(f, dialect_setting(f->dialect, "kv_cache"))));

	const char *keys = value_of(f, key_option),
		   *values = value_of(f, dialect_setting(f->dialect, "value_cache"));

	return text_equal(keys, values) ? xstrdup(keys)
	                                : xasprintf("keys %s, values %s", keys, values);
}

/* A request may ask otherwise. By default the model's template decides. */
static char *thinking(struct launch_facts *f)
{
	const char *defaults = dialect_setting(f->dialect, "template_defaults");
	const char *option = first_option(f, "flags.thinking.turned_off_by");
	const cJSON *told = json_get(f->template_defaults, "enable_thinking");
	const char *own = text_equal(option, defaults) ? "default" : value_of(f, option);

	if (text_is_one_of(own, OFF_WORDS) || text_equal(fact(f, "--reasoning-budget"), "0"))
		return xstrdup("off");
	if (cJSON_IsBool(told))
		return xstrdup(cJSON_IsTrue(told) ? "on" : "off");
	if (text_is_one_of(own, ON_WORDS))
		return xstrdup("on");

	bool is_left = text_is_one_of(own, "default auto") &&
	               (f->template_defaults ? !told : fact_lacks(f, defaults));

	return xstrdup(is_left ? "default" : UNKNOWN);
}

static const char *prefix_switch(struct launch_facts *f, const char *off)
{
	const char *state = value_of(f, off);

	if (!text_starts(off, "--no-"))
		return *state ? state : "off";

	char *on = xasprintf("--%s", off + strlen("--no-"));
	const char *value = fact(f, on);
	bool is_undone = !value && !*state;

	/* Of the two switches, the last counts. */
	for (struct arg arg = { 0 }; args_next(&f->args, &arg);)
		if (args_spells(f->dialect, arg.word, on) || args_spells(f->dialect, arg.word, off))
			is_undone = args_spells(f->dialect, arg.word, off);
	if (value_is_unknown(value))
		state = UNKNOWN;
	else if (is_undone || text_is_one_of(value, OFF_WORDS))
		state = "off";
	else if (value)
		state = "on";
	else if (launch_config_file_denies_caching(f->launch))
		state = fact(f, "heeds-false") ? "off" : UNKNOWN;
	free(on);
	return state;
}

static char *prefix_cache(struct launch_facts *f)
{
	const char *off = first_option(f, "flags.prefix-cache.turned_off_by");

	if (json_get(f->ctx->live, "prefix_cache"))
		return xstrdup(json_true(f->ctx->live, "prefix_cache") ? "on" : "off");
	return xstrdup(prefix_switch(f, off));
}

static char *parser(struct launch_facts *f, const char *key)
{
	const char *option = dialect_text(f->dialect, key);

	return xstrdup(option ? value_of(f, option) : f->dialect->is_generic ? UNKNOWN : NULL);
}

static void read_main(struct main_setting *main, struct launch_facts *f)
{
	const struct main_setting found[MAIN_SETTINGS] = {
		{ "model", "model", model(f) },
		{ "context", "context", context(f) },
		{ "speculation", "speculation", speculation(f) },
		{ "kv_cache", "KV cache", kv_cache(f) },
		{ "thinking", "thinking", thinking(f) },
		{ "prefix_cache", "prefix cache", prefix_cache(f) },
		{ "tool_parser", "tool parser", parser(f, "flags.tool-parser.set") },
		{ "reasoning_parser", "reasoning parser", parser(f, "flags.reasoning-parser.set") },
	};

	for (size_t i = 0; i < MAIN_SETTINGS; i++) {
		main[i] = found[i];
		if (found[i].value)
			xtake(&main[i].value, without_secrets("", found[i].value));
	}
}

/* Arguments and variables */

static void read_arguments(struct strlist *shown, const struct args *args)
{
	for (struct arg arg = { 0 }; args_next(args, &arg);) {
		int len = (int)strcspn(arg.word, "=");
		char *name = xstrndup(arg.word, arg.value ? (size_t)len : 0);

		if (arg.value && arg.word[len]) {
			char *value = without_secrets(name, arg.value);

			strlist_addf(shown, "%s=%s", name, value);
			free(value);
		} else {
			strlist_take(shown, without_secrets("", arg.word));
		}
		for (size_t i = 1; i < arg.count; i++)
			strlist_take(shown,
			             without_secrets(name, args->words.items[arg.start + i]));
		free(name);
	}
}

static void read_variables(struct strlist *shown, const struct launch_config *launch)
{
	json_foreach(variable, launch_reading(launch)->starts->env) {
		if (!variable->valuestring ||
		    !variable_is_servers(launch->dialect, variable->string))
			continue;

		char *value = without_secrets(variable->string, variable->valuestring);

		strlist_addf(shown, "%s=%s", variable->string, value);
		free(value);
	}
	strlist_sort(shown);
}

void doctor_settings_read(struct doctor_settings *settings, const struct flag_context *ctx,
                          const char *text, struct doctor_findings *findings)
{
	const char *source = text_or(ctx->launch->seen_in, text);
	struct launch_facts facts;

	if (!source && !ctx->live)
		return;
	settings->source =
		xasprintf("%s%s%s", text_or(source, ""), source && ctx->live ? " and " : "",
	                  ctx->live ? "what the server reports" : "");
	launch_facts_init(&facts, ctx, findings);
	read_main(settings->main, &facts);
	read_arguments(&settings->arguments, &facts.args);
	read_variables(&settings->variables, ctx->launch);
	launch_facts_release(&facts);
}

void doctor_settings_release(struct doctor_settings *settings)
{
	free(settings->source);
	strlist_release(&settings->arguments);
	strlist_release(&settings->variables);
	for (size_t i = 0; i < MAIN_SETTINGS; i++)
		free(settings->main[i].value);
}
