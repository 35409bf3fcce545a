#include "doctor/launch_unread.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "flags/release.h"

void unread_value(struct launch_facts *f, const char *setting, const char *value)
{
	char *source = value_is_unknown(value) ? value_source(value) : NULL;

	if (source && !launch_config_doubts(f->launch, setting))
		unchecked(f->findings, "%s, which comes from %s", setting, source);
	free(source);
}

bool unread_arguments(struct launch_facts *f)
{
	if (f->launch->kind == CONFIG_UNSEEN && !f->launch->seen_in)
		return false;

	struct strlist gaps = { 0 };
	bool is_whole = launch_config_gaps(f->launch, &gaps);
	char *model = launch_config_model(f->launch);
	bool has_model = model || dialect_has(f->dialect, "launch.needs_no_model");

	if (is_whole && !has_model)
		strlist_add(&gaps, "missing options: the command names no model, so it may have "
		                   "settings elsewhere");
	for (size_t i = 0; i < gaps.count; i++)
		unchecked(f->findings, "%s", gaps.items[i]);
	free(model);
	strlist_release(&gaps);
	return is_whole && has_model;
}

static bool has_any(const cJSON *live, const cJSON *keys)
{
	json_foreach(key, keys)
		if (json_get(live, key->valuestring))
			return true;
	return false;
}

static void unread_routes(struct launch_facts *f)
{
	const struct dialect *running = f->ctx->server->dialect;

	if (running->is_generic)
		unchecked(f->findings, "the running server's settings: it is of no known kind");
	json_foreach(route, dialect_get(running, "live"))
		json_foreach(keys, json_get(route, "shows"))
			if (!has_any(f->ctx->live, keys))
				unchecked(f->findings, "the running server's %s: %s gave nothing",
				          keys->string, json_string(route, "path"));
}

void unread_background(struct launch_facts *f)
{
	if (f->ctx->live)
		unread_routes(f);
	if (f->dialect->is_generic)
		return;
	if (!text_mentions(fact(f, "model"), "qwen|qwq"))
		unchecked(f->findings,
		          "the rules for Qwen models: the model's name does not show one");
	if (dialect_has(f->dialect, "releases.say_if_unknown") && !release_is_known(f->ctx))
		unchecked(f->findings,
		          "the rules for particular releases of %s: this one is not known",
		          f->dialect->title);
}
