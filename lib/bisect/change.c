#include "bisect/change.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "server/patch.h"

static void cut_to_excerpt(struct launch_config *launch)
{
	char *excerpt = command_excerpt(launch->command);

	free(launch->command);
	launch->command = excerpt;
}

/* Takes the changed setup apart. A diff goes into bug reports, so it shows only the server. */
static void add_diff(struct strlist *diff, const struct launch_config *base,
                     struct launch_config *changed)
{
	struct launch_config before;

	launch_config_copy(&before, base);
	cut_to_excerpt(&before);
	cut_to_excerpt(changed);
	launch_config_diff(&before, changed, diff);
	launch_config_release(&before);
	launch_config_release(changed);
}

static char *describe_edits(const struct strlist *edits)
{
	struct strlist shown = { 0 };

	for (size_t i = 0; i < edits->count; i++) {
		const char *edit = edits->items[i];
		char *excerpt = text_starts(edit, "command:")
		                        ? command_excerpt(edit + strlen("command:"))
		                        : NULL;

		strlist_take(&shown, excerpt ? xasprintf("command:%s", excerpt) : xstrdup(edit));
		free(excerpt);
	}

	char *text = edits_describe(&shown);

	strlist_release(&shown);
	return text;
}

static void describe_launch(cJSON *json, const struct strlist *edits,
                            const struct launch_config *base, struct launcher *launcher,
                            struct strlist *diff)
{
	struct error ignored;
	struct launch_config changed;

	if (launcher) {
		launcher_prepare(launcher, edits, &changed, &ignored);
	} else {
		launch_config_copy(&changed, base);
		edits_apply(edits, &changed, &ignored);
	}
	add_diff(diff, base, &changed);

	char *recipe = launcher ? launcher_recipe(launcher, edits) : NULL;
	struct buf shown = { 0 };

	if (!recipe)
		return;
	buf_adds(&shown, recipe);
	secret_redact_settings(&shown);
	json_set_string(json, base->kind == CONFIG_COMPOSE ? "compose_override" : "command",
	                buf_str(&shown));
	buf_release(&shown);
	free(recipe);
}

void change_describe(cJSON *json, const struct strlist *edits, const struct launch_config *base,
                     struct launcher *launcher)
{
	char *change = describe_edits(edits);
	cJSON *patch = json_new_object();
	struct strlist diff = { 0 };
	struct buf system = { 0 };

	json_set_string(json, "change", change);
	if (edits_need_restart(edits))
		describe_launch(json, edits, base, launcher, &diff);
	edits_for_request(edits, patch, &system);
	json_foreach(field, patch) {
		char *value = json_text(field);

		if (text_equal(cJSON_GetStringValue(field), FRESH_VALUE))
			xreplace(&value, "(a new string in each request)");
		strlist_take(&diff, cJSON_IsNull(field)
		                            ? xasprintf("- \"%s\"", field->string)
		                            : xasprintf("+ \"%s\": %s", field->string, value));
		free(value);
	}
	if (patch->child)
		json_set(json, "request", json_copy(patch));
	if (system.len)
		json_set_string(json, "system", system.data);
	json_set(json, "diff", json_new_strings(&diff));
	strlist_release(&diff);
	buf_release(&system);
	cJSON_Delete(patch);
	free(change);
}
