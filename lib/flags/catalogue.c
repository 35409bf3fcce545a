/* The built-in flags of data/flags.yaml, and the choice of the function that works each one out. */
#include <stdlib.h>

#include "base/text.h"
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
	const cJSON *spelling = json_get(dialect_get(ctx->launch->dialect, "flags"), flag->name);

	return json_get(json_get(spelling, key) ? spelling : flag_info(flag->name)->entry, key);
}

const char *flag_text(const struct flag *flag, const struct flag_context *ctx, const char *key)
{
	return data_text(flag_key(flag, ctx, key));
}

const struct flag_function *flag_function(const char *name)
{
	const struct flag_function *tables[] = { launch_flag_functions, model_flag_functions,
		                                 request_flag_functions };

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct flag_function *f = tables[i]; f->name; f++)
			if (text_equal(f->name, name))
				return f;
	return NULL;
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

	/* A readable --config file has been expanded already; one that remains is unreadable. */
	if (flag->untested && !flag_info(flag->name)->per_request &&
	    launch_config_has(ctx->launch, "--config")) {
		char *reason = flag->untested;

		flag->untested =
			xasprintf("%s (but the --config file cannot be read from here)", reason);
		free(reason);
	}
}
