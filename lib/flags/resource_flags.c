/* The functions for flags that change how a server uses its GPUs: scheduling, splitting and room.
 */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/setting.h"
#include "flags/change.h"
#include "flags/release.h"
#include "input/data.h"
#include "input/quantity.h"
#include "protocol/request.h"

enum { ADVISED_CONTEXT = 32768 };

/* Is the launch known not to give this option a value of its own? */
static bool surely_lacks(const struct flag_context *ctx, const char *option)
{
	return !is_unseen(ctx) && !launch_config_has(ctx->launch, option) &&
	       !launch_config_doubts(ctx->launch, option);
}

/* For something that is on by default, and that a switch turns off. */
static void turn_off(struct flag *flag, const struct flag_context *ctx)
{
	const char *off = flag_text(flag, ctx, "turned_off_by"),
		   *on = flag_text(flag, ctx, "turned_on_by");
	const char *several = flag_text(flag, ctx, "needs_several");

	if (!off)
		flag_not_here(flag, ctx);
	else if (flag->value && flag_switch(flag, false))
		flag_cannot(flag, "it can only be turned off; turn it on with --define");
	else if (several && (surely_lacks(ctx, several) || option_is(ctx, several, "1")))
		flag_cannot(flag, "it acts only between GPUs, and %s is 1", several);
	else if (setting_is_on(ctx->launch, off) ||
	         cJSON_IsFalse(json_get(ctx->live, flag_info(flag->name)->live_key)) ||
	         (on && surely_lacks(ctx, on) &&
	          release_before(ctx, flag_text(flag, ctx, "default_since"))))
		flag_holds(flag, "it is off already");
	flag_add(flag, "args:%s", text_or(off, ""));
}

static void split_mode(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = flag_text(flag, ctx, "set");

	if (option && !flag->value &&
	    (surely_lacks(ctx, option) || option_is(ctx, option, "layer none")))
		flag_holds(flag,
		           "it is split by layers, or not at all; split-mode=none tries one GPU");
	flag_plain_change(flag, ctx);
}

/* The option or variable for one of the server's `settings`; NULL if the server is not known. */
static const char *own_setting(const struct flag_context *ctx, const char *name)
{
	return ctx->launch->dialect->is_generic ? NULL
	                                        : dialect_setting(ctx->launch->dialect, name);
}

/* The most that the model is known to allow, or 0. */
static int64_t known_context(const struct flag_context *ctx)
{
	char *model = launch_config_model(ctx->launch);
	int64_t most = 0;

	json_foreach(family, json_get(data_file("models"), "contexts"))
		if (data_mentions(json_get(family, "names"), model))
			most = MAX(most, json_integer(family, "tokens", 0));
	free(model);
	return most;
}

static void context_size(struct flag *flag, const struct flag_context *ctx)
{
	struct request_view request = request_view(ctx->request);
	const char *option = own_setting(ctx, "context");
	char *given = option ? launch_config_get(ctx->launch, option) : NULL;
	double usual = cJSON_GetNumberValue(flag_key(flag, ctx, "default"));
	double set = setting_number(ctx->launch->dialect, given),
	       shown = (double)ctx->server->context;
	/* Without an option, most servers take all that the model or the memory allows. */
	double now = request.context ? (double)request.context
	             : isnan(usual)  ? set
	                             : fmax(fmax(set, shown), usual);
	int64_t wanted = now >= 1 ? (int64_t)fmin(fmax(2 * now, ADVISED_CONTEXT), INT32_MAX) : 0;

	if (flag->value && !parse_count(flag->value, &wanted))
		flag_cannot(flag, "'%s' is not a number of tokens", flag->value);
	else if (!wanted && option)
		flag_cannot(flag, "no %s is seen to hold it down; name a size with context-size=N",
		            option);
	if (!flag->value && cJSON_IsTrue(flag_key(flag, ctx, "capped_by_model"))) {
		int64_t most = known_context(ctx);

		wanted = MIN(wanted, most);
		if ((double)wanted <= now)
			flag_cannot(flag,
			            "%s will not start above the model's own limit, which is not "
			            "known to be higher; name a size with context-size=N",
			            ctx->launch->dialect->title);
	}

	char *text = xasprintf("%lld", (long long)wanted);

	if (request.context)
		flag_add(flag, "request:%s=%s", request.protocol->context_field, text);
	else if (!option)
		flag_not_here(flag, ctx);
	else
		flag_add(flag, *option == '-' ? "args:%s %s" : "env:%s=%s", option, text);
	free(text);
	free(given);
}

static void parallel(struct flag *flag, const struct flag_context *ctx)
{
	const char *option = own_setting(ctx, "slots");
	bool is_one = option && surely_lacks(ctx, option)
	                      ? json_integer(dialect_get(ctx->launch->dialect, "slots"), "default",
	                                     0) == 1
	                      : option_is(ctx, option, "1");

	if (!flag->value && (is_one || ctx->server->slots == 1))
		flag_holds(flag, "it answers one request at a time already");
	option_set(flag, ctx, option, "1");
}

const struct flag_function resource_flag_functions[] = {
	{ "turn_off", turn_off },
	{ "split_mode", split_mode },
	{ "context_size", context_size },
	{ "parallel", parallel },
	{ NULL },
};
