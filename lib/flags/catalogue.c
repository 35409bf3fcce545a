/* The built-in flags of data/flags.yaml, and the choice of the function that works each one out. */
#include <stdlib.h>

#include "base/text.h"
#include "config/toggle.h"
#include "flags/change.h"

const struct flag_info *flag_infos(void)
{
	static struct flag_info *infos;
	size_t count = 0;

	if (infos)
		return infos;
	json_foreach(entry, data_file("flags"))
		*PUSH(infos, count) = (struct flag_info){
			.name = json_string(entry, "name"),
			.change = json_string(entry, "change"),
			.live_key = json_string(entry, "live_key"),
			.needs_value = json_true(entry, "needs_value"),
			.per_request = json_true(entry, "per_request"),
			.entry = entry,
		};
	*PUSH(infos, count) = (struct flag_info){ 0 };
	return infos;
}

const struct flag_info *flag_info(const char *name)
{
	for (const struct flag_info *info = flag_infos(); info->name; info++)
		if (text_equal(info->name, name))
			return info;
	return NULL;
}

const cJSON *flag_key(const struct flag *flag, const struct flag_context *ctx, const char *key)
{
	const cJSON *spelling = json_get(dialect_get(flag_route(ctx), "flags"), flag->name);

	return json_get(json_get(spelling, key) ? spelling : flag_info(flag->name)->entry, key);
}

const char *flag_text(const struct flag *flag, const struct flag_context *ctx, const char *key)
{
	return data_text(flag_key(flag, ctx, key));
}

const struct flag_function *flag_function(const char *name)
{
	const struct flag_function *tables[] = { launch_flag_functions, model_flag_functions,
		                                 request_flag_functions, resource_flag_functions };

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct flag_function *f = tables[i]; f->name; f++)
			if (text_equal(f->name, name))
				return f;
	return NULL;
}

/* That a setting is off is a claim, which a launch that is partly out of sight cannot support. */
static void admit_gaps(struct flag *flag, const struct flag_context *ctx)
{
	const struct flag_info *info = flag_info(flag->name);
	struct strlist gaps = { 0 };

	if (!info->per_request && !is_unseen(ctx) &&
	    !json_get(ctx->live, text_or(info->live_key, "")) &&
	    json_get(dialect_get(ctx->launch->dialect, "flags"), flag->name) &&
	    !launch_config_gaps(ctx->launch, &gaps)) {
		xtake(&flag->untested, xasprintf("%s, as far as can be read; unknown are %s",
		                                 flag->untested, gaps.items[0]));
		flag->holds_already = false;
	}
	strlist_release(&gaps);
}

/* Where a script has a variable for the change, that is how its author meant it to be made. */
static void prefer_toggle(struct flag *flag, const struct flag_context *ctx)
{
	char *toggle = toggle_find(ctx->launch, &flag->edits);

	if (!toggle)
		return;
	strlist_release(&flag->edits);
	strlist_take(&flag->edits, toggle);
}

void flag_work_out(struct flag *flag, const struct flag_context *ctx)
{
	const struct flag_function *function = flag_function(flag_text(flag, ctx, "function"));
	const char *obstacle = flag_text(flag, ctx, "cannot");

	if (obstacle)
		flag_cannot(flag, "%s", obstacle);
	else if (function)
		function->work_out(flag, ctx);
	else
		flag_plain_change(flag, ctx);
	if (flag->untested && !obstacle)
		admit_gaps(flag, ctx);
	else if (!flag->untested)
		prefer_toggle(flag, ctx);
}
