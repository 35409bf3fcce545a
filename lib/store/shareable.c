#include "store/shareable.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"

/* Cuts down the script that follows the prefix, if the node is a text that has one. */
static void cut_script(cJSON *node, const char *prefix)
{
	const char *text = cJSON_GetStringValue(node);

	if (!text_starts(text, prefix))
		return;

	char *excerpt = command_excerpt(text + strlen(prefix));
	char *cut = xasprintf("%s%s", prefix, excerpt);

	free(node->valuestring);
	node->valuestring = cut;
	free(excerpt);
}

/* An override may spell out a service's whole environment, or a script, and is no use without. */
static bool override_says_too_much(const char *override)
{
	return strstr(override, "environment: !override") || text_mentions(override, "\\n|; | && ");
}

void make_result_shareable(cJSON *result)
{
	json_foreach(fix, json_array(result, "fixes"))
		if (override_says_too_much(json_string_or(fix, "compose_override", "")))
			json_remove(fix, "compose_override");
}

/* Version 0.1.0 stored whole scripts in them. */
static void cut_fixes(cJSON *result)
{
	json_foreach(fix, json_array(result, "fixes")) {
		cut_script(json_get(fix, "command"), "");
		json_foreach(line, json_array(fix, "diff")) {
			const char *text = cJSON_GetStringValue(line);

			if (text && strchr(text, '\n') && !text_starts(text + 1, " -"))
				cut_script(line, *text == '+' ? "+ " : "- ");
		}
	}
}

static void cut_edits(cJSON *holder)
{
	json_foreach(edit, json_array(holder, "edits"))
		cut_script(edit, "command:");
}

void make_manifest_shareable(cJSON *manifest)
{
	static const char *const scripts[] = { "launcher.command", "launcher.start",
		                               "launcher.stop", "launcher.setup.command" };
	static const char *const hooks[] = { "start", "stop" };
	cJSON *launcher = json_get(manifest, "launcher");
	static const char *const edited[] = { "flags", "configs" };

	/* One that shows no server only tells how the user reaches their machines. */
	for (size_t i = 0; i < ARRAY_LEN(hooks); i++)
		if (json_string(launcher, hooks[i]) &&
		    !command_dialect(json_string(launcher, hooks[i])))
			json_set_string(launcher, hooks[i], REDACTED);
	for (size_t i = 0; i < ARRAY_LEN(scripts); i++)
		cut_script(json_at(manifest, scripts[i]), "");
	for (size_t i = 0; i < ARRAY_LEN(edited); i++)
		json_foreach(entry, json_array(manifest, edited[i]))
			cut_edits(entry);
	cut_edits(launcher);
	cut_fixes(json_get(manifest, "result"));
}
