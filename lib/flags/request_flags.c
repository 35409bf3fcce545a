/* The built-in flags that a request can flip, with no restart. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "flags/catalogue.h"
#include "flags/release.h"
#include "input/quantity.h"
#include "protocol/request.h"
#include "server/patch.h"

enum { ADVISED_OUTPUT_TOKENS = 32768 };

/* 1, 0, or -1 if neither the request nor the launch says. */
static int template_switch(const struct flag_context *at, const char *key)
{
	bool llama = server_of(at) == DIALECT_LLAMA_CPP;
	cJSON *defaults = launch_config_get_json(
		at->launch, llama ? "--chat-template-kwargs" : "--default-chat-template-kwargs");
	const cJSON *asked = json_get(json_get(at->request, "chat_template_kwargs"), key);
	const cJSON *value = asked ? asked : json_get(defaults, key);
	int state = cJSON_IsBool(value) ? cJSON_IsTrue(value) : -1;

	cJSON_Delete(defaults);
	return state;
}

static bool is_thinking(const struct flag_context *at)
{
	int state = template_switch(at, "enable_thinking");

	if (request_thinking_off(at->request) || state >= 0)
		return !request_thinking_off(at->request) && state;
	return !option_is(at, "--reasoning", "off") && !option_is(at, "--reasoning-budget", "0");
}

void flag_thinking(struct flag *flag, const struct flag_context *at)
{
	const char *off = at->launch->dialect->thinking_off;
	bool wanted = flag_switch(flag, false);

	if (wanted == is_thinking(at))
		flag_holds(flag, "thinking is %s already", wanted ? "on" : "off");
	else if (!wanted)
		flag_add(flag, "request:%s", off);
	else
		flag_add(flag, "request:%.*s=%s", (int)strcspn(off, "="), off,
		         text_ends(off, "=false") ? "true" : "medium");

	if (!wanted && (server_of(at) == DIALECT_VLLM || server_of(at) == DIALECT_SGLANG))
		flag->note =
			xstrdup("For every client at once, start the server with "
		                "--default-chat-template-kwargs '{\"enable_thinking\": false}'.");
	else if (!wanted && server_of(at) == DIALECT_LLAMA_CPP)
		flag->note =
			xstrdup("For every client at once, start the server with --reasoning off.");
}

void flag_preserve_thinking(struct flag *flag, const struct flag_context *at)
{
	const char *template = json_string(at->live, "template");
	bool now = template_switch(at, "preserve_thinking") > 0 ||
	           launch_config_has(at->launch, "--reasoning-preserve");
	bool wanted = flag_switch(flag, !now);

	if (server_of(at) == DIALECT_OLLAMA || server_of(at) == DIALECT_OPENAI)
		flag_not_here(flag, at);
	else if (template && !strstr(template, "preserve_thinking"))
		flag_cannot(flag, "the server's chat template does not read preserve_thinking");
	else if (wanted == now)
		flag_holds(flag, "it is %s already", now ? "on" : "off");
	flag_add(flag, "request:chat_template_kwargs.preserve_thinking=%s",
	         wanted ? "true" : "false");
	if (!at->has_later_turn)
		flag->doubt = xstrdup(
			"it acts only from a second user turn on, and the scenario has none");
}

void flag_prefix_cache(struct flag *flag, const struct flag_context *at)
{
	static const char *const launch_off[DIALECT_COUNT] = {
		[DIALECT_VLLM] = "--no-enable-prefix-caching",
		[DIALECT_SGLANG] = "--disable-radix-cache",
		[DIALECT_LLAMA_CPP] = "--no-cache-prompt",
	};
	const char *off = launch_off[server_of(at)];

	if (!off) {
		flag_not_here(flag, at);
	} else if (launch_config_has(at->launch, off) ||
	           option_is(at, "--cache-prompt", "0 false off") ||
	           cJSON_IsFalse(json_get(at->live, "prefix_cache"))) {
		flag_holds(flag, "the server has it off already");
	} else if (text_equal(flag->value, "launch")) {
		flag_add(flag, "args:%s", off);
	} else if (flag_switch(flag, false)) {
		flag_holds(flag, "it is on already");
	} else {
		flag_add(flag, server_of(at) == DIALECT_LLAMA_CPP
		                       ? "request:cache_prompt=false"
		                       : "request:cache_salt=" FRESH_VALUE);
		flag->note = xasprintf("For every client at once, start the server with %s.", off);
	}
}

void flag_stream(struct flag *flag, const struct flag_context *at)
{
	flag_add(flag, "request:stream=%s",
	         flag_switch(flag, !json_true(at->request, "stream")) ? "true" : "false");
}

/* What the server samples with now, or NAN if that is the model's own and unknown. */
static double sampling_now(const struct flag_context *at, const char *field, const char *name,
                           const char *option)
{
	cJSON *overrides = launch_config_get_json(at->launch, "--override-generation-config");
	double launched = vllm_reads_default(at, name) ? json_number(overrides, name, NAN) : NAN;

	cJSON_Delete(overrides);
	if (server_of(at) == DIALECT_LLAMA_CPP)
		launched = option_number(at, option, NAN);
	return json_number(at->request, field, json_number(at->live, name, launched));
}

static void set_sampling(struct flag *flag, const char *field, double now, double usual)
{
	char *end = NULL;
	double wanted = flag->value ? strtod(flag->value, &end) : usual;

	if ((end && *end) || !isfinite(wanted))
		flag_cannot(flag, "'%s' is not a number", flag->value);
	else if (fabs(wanted - now) < 1e-6)
		flag_holds(flag, "it is %g already; give another value with %s=N", now, flag->name);
	flag_add(flag, "request:%s=%g", field, wanted);
}

void flag_temperature(struct flag *flag, const struct flag_context *at)
{
	set_sampling(flag, "temperature", sampling_now(at, "temperature", "temperature", "--temp"),
	             1);
}

void flag_repetition_penalty(struct flag *flag, const struct flag_context *at)
{
	const char *field =
		server_of(at) == DIALECT_LLAMA_CPP ? "repeat_penalty" : "repetition_penalty";
	double now = sampling_now(at, field, "repetition_penalty", "--repeat-penalty");

	if (server_of(at) == DIALECT_OLLAMA)
		flag_cannot(flag, "Ollama takes it only from a Modelfile; make a second model, and "
		                  "flip with model=NAME");
	set_sampling(flag, field, now, now > 1 ? 1 : 1.1);
	/* An unknown server may read either name. */
	if (server_of(at) == DIALECT_GENERIC)
		set_sampling(flag, "repeat_penalty", now, now > 1 ? 1 : 1.1);
}

void flag_presence_penalty(struct flag *flag, const struct flag_context *at)
{
	double now = sampling_now(at, "presence_penalty", "presence_penalty", "--presence-penalty");

	set_sampling(flag, "presence_penalty", now, now > 0 ? 0 : 1.5);
}

void flag_min_p(struct flag *flag, const struct flag_context *at)
{
	double now = sampling_now(at, "min_p", "min_p", "--min-p");
	bool defaults_to_zero = server_of(at) == DIALECT_VLLM || server_of(at) == DIALECT_SGLANG;

	set_sampling(flag, "min_p", isnan(now) && defaults_to_zero ? 0 : now, 0);
}

void flag_max_tokens(struct flag *flag, const struct flag_context *at)
{
	const char *field = json_get(at->request, "max_completion_tokens")
	                            ? "max_completion_tokens"
	                            : at->launch->dialect->max_tokens_field;
	int64_t now = request_max_tokens(at->request), context = at->server->context;
	int64_t wanted = MAX(2 * now, ADVISED_OUTPUT_TOKENS);

	/* The prompt grows in a tool loop, and vLLM refuses a cap that no longer fits beside it. */
	if (context)
		wanted = MIN(wanted, context - at->prompt_tokens - context / 8);
	if (flag->value && (!parse_count(flag->value, &wanted) || !wanted))
		flag_cannot(flag, "'%s' is not a number of tokens", flag->value);
	else if (!flag->value && !now)
		flag_cannot(flag, "the request has no cap to raise");
	else if (!flag->value && wanted <= now)
		flag_cannot(flag,
		            "the server's context has no room for more; raise that with --define");
	flag_add(flag, "request:%s=%lld", field, (long long)wanted);
}

void flag_system(struct flag *flag, const struct flag_context *at)
{
	(void)at;
	flag_add(flag, "system:%s", flag->value);
}
