/* The functions for flags that a request can flip, with no restart. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/setting.h"
#include "flags/change.h"
#include "flags/release.h"
#include "input/quantity.h"
#include "protocol/request.h"
#include "server/live.h"
#include "server/patch.h"

enum { ADVISED_OUTPUT_TOKENS = 32768 };

/* A switch of the chat template: 1, 0, or -1 if neither the request nor the launch says. */
static int template_switch(const struct flag_context *ctx, const char *key)
{
	const char *option = dialect_setting(ctx->launch->dialect, "template_defaults");
	cJSON *defaults = launch_config_get_json(ctx->launch, option);
	const cJSON *asked = json_get(json_get(ctx->request, "chat_template_kwargs"), key);
	const cJSON *value = asked ? asked : json_get(defaults, key);
	int state = cJSON_IsBool(value) ? cJSON_IsTrue(value) : -1;

	cJSON_Delete(defaults);
	return state;
}

static bool is_thinking(const struct flag_context *ctx)
{
	int state = template_switch(ctx, "enable_thinking");
	struct request_view view = request_view(ctx->request);
	/* The route's own switch counts only where it is the one that is known to work. */
	bool is_off = view.thinking_off &&
	              (!view.thinking_off_unsure ||
	               text_equal(flag_route(ctx)->thinking_off, "reasoning_effort=none"));

	if (is_off || state >= 0)
		return !is_off && state;
	return !setting_is_off(ctx->launch, "--reasoning") &&
	       !option_is(ctx, "--reasoning-budget", "0");
}

static void note_launch_option(struct flag *flag, const char *options)
{
	if (options)
		flag->note =
			xasprintf("For every client at once, start the server with %s.", options);
}

static void thinking(struct flag *flag, const struct flag_context *ctx)
{
	bool wanted = flag_switch(flag, false);
	struct strlist switches = { 0 };

	if (wanted == is_thinking(ctx))
		flag_holds(flag, "thinking is %s already", wanted ? "on" : "off");
	strlist_split(&switches, flag_route(ctx)->thinking_off, ' ');
	for (size_t i = 0; i < switches.count; i++) {
		const char *off = switches.items[i];

		if (!wanted)
			flag_add(flag, "request:%s", off);
		else
			flag_add(flag, "request:%.*s=%s", (int)strcspn(off, "="), off,
			         text_ends(off, "=false") ? "true" : "medium");
	}
	strlist_release(&switches);
	if (!wanted)
		note_launch_option(flag, flag_text(flag, ctx, "turned_off_by"));
}

static void preserve_thinking(struct flag *flag, const struct flag_context *ctx)
{
	const char *template = json_string(ctx->live, "template");
	bool now = template_switch(ctx, "preserve_thinking") > 0 ||
	           setting_is_on(ctx->launch, "--reasoning-preserve");
	bool wanted = flag_switch(flag, !now);

	if (cJSON_IsTrue(flag_key(flag, ctx, "missing")))
		flag_not_here(flag, ctx);
	else if (template && !strstr(template, "preserve_thinking"))
		flag_cannot(flag, "the server's chat template does not read preserve_thinking");
	else if (wanted == now)
		flag_holds(flag, "it is %s already", now ? "on" : "off");
	flag_add(flag, "request:chat_template_kwargs.preserve_thinking=%s",
	         wanted ? "true" : "false");
	if (!ctx->has_later_turn)
		flag->doubt = xstrdup(
			"it acts only from a second user turn on, and the scenario has none");
}

static void prefix_cache(struct flag *flag, const struct flag_context *ctx)
{
	const char *off = flag_text(flag, ctx, "turned_off_by");
	const char *salt_field = dialect_text(ctx->launch->dialect, "cache.salt_field");
	const char *field =
		salt_field ? salt_field : dialect_text(ctx->launch->dialect, "cache.switch_field");

	if (!off || !field) {
		flag_not_here(flag, ctx);
	} else if (setting_is_on(ctx->launch, off) ||
	           cJSON_IsFalse(json_get(ctx->live, "prefix_cache"))) {
		flag_holds(flag, "the server has it off already");
	} else if (text_equal(flag->value, "launch")) {
		flag_add(flag, "args:%s", off);
	} else if (flag_switch(flag, false)) {
		flag_holds(flag, "it is on already");
	} else {
		flag_add(flag, "request:%s=%s", field, salt_field ? FRESH_VALUE : "false");
		note_launch_option(flag, off);
	}
}

static void stream(struct flag *flag, const struct flag_context *ctx)
{
	flag_add(flag, "request:stream=%s",
	         flag_switch(flag, !request_view(ctx->request).streams) ? "true" : "false");
}

/* What the server samples with now, or NAN if that is the model's own and unknown. */
static double sampling_now(const struct flag_context *ctx, const char *name)
{
	const struct dialect *dialect = flag_route(ctx);
	const char *field = dialect_field(dialect, name);
	const char *option = json_string(dialect_get(dialect, "sampling.options"), name);
	cJSON *defaults =
		launch_config_get_json(ctx->launch, dialect_setting(dialect, "sampling_defaults"));
	double launched = option                             ? option_number(ctx, option, NAN)
	                  : release_reads_default(ctx, name) ? json_number(defaults, name, NAN)
	                                                     : NAN;
	double usual = live_default(ctx->live, dialect, name, launched);

	cJSON_Delete(defaults);
	return dialect_ignores(dialect, field) ? usual : request_number(ctx->request, field, usual);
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

static void sampling(struct flag *flag, const struct flag_context *ctx)
{
	const char *name = flag_text(flag, ctx, "field"),
		   *also = flag_text(flag, ctx, "also_field");
	double neutral = cJSON_GetNumberValue(flag_key(flag, ctx, "neutral")); /* NAN if absent */
	double now = sampling_now(ctx, name);
	double usual = now > neutral ? neutral : strtod(flag_text(flag, ctx, "to"), NULL);

	if (isnan(now))
		now = cJSON_GetNumberValue(flag_key(flag, ctx, "default"));
	set_sampling(flag, dialect_field(ctx->launch->dialect, name), now, usual);
	if (also)
		set_sampling(flag, also, now, usual);
}

static void max_tokens(struct flag *flag, const struct flag_context *ctx)
{
	const char *field = json_get(ctx->request, "max_completion_tokens")
	                            ? "max_completion_tokens"
	                            : ctx->launch->dialect->max_tokens_field;
	int64_t now = request_view(ctx->request).max_tokens, context = ctx->server->context;
	int64_t wanted = MAX(2 * now, ADVISED_OUTPUT_TOKENS);

	/* The prompt grows in a tool loop, and vLLM refuses a cap that no longer fits beside it. */
	if (context)
		wanted = MIN(wanted, context - ctx->prompt_tokens - context / 8);
	if (flag->value && (!parse_count(flag->value, &wanted) || !wanted))
		flag_cannot(flag, "'%s' is not a number of tokens", flag->value);
	else if (!flag->value && !now)
		flag_cannot(flag, "the request has no cap to raise");
	else if (!flag->value && wanted <= now)
		flag_cannot(flag,
		            "the server's context has no room for more; raise that with --define");
	flag_add(flag, "request:%s=%lld", field, (long long)wanted);
}

const struct flag_function request_flag_functions[] = {
	{ "thinking", thinking },
	{ "preserve_thinking", preserve_thinking },
	{ "prefix_cache", prefix_cache },
	{ "stream", stream },
	{ "sampling", sampling },
	{ "max_tokens", max_tokens },
	{ NULL },
};
