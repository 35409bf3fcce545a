#include "diagnose/change.h"

#include <stdlib.h>

#include "base/text.h"
#include "chat/patch.h"

static void describe_launch(cJSON *json, const struct strlist *edits, const struct setup *base,
                            struct launcher *launcher, struct strlist *diff)
{
	struct error ignored;
	struct setup changed;

	if (launcher) {
		launcher_prepare(launcher, edits, &changed, &ignored);
	} else {
		setup_copy(&changed, base);
		edits_apply(edits, &changed, &ignored);
	}
	setup_diff(base, &changed, diff);
	setup_release(&changed);

	char *recipe = launcher ? launcher_recipe(launcher, edits) : NULL;

	if (recipe)
		json_set_string(json, base->kind == SETUP_COMPOSE ? "compose_override" : "command",
		                recipe);
	free(recipe);
}

void change_describe(cJSON *json, const struct strlist *edits, const struct setup *base,
                     struct launcher *launcher)
{
	char *change = edits_describe(edits);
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
