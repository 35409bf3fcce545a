/* What some edits change, in the forms that a user can paste. */
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "server/patch.h"
#include "trial/configuration.h"

/* Releases `changed`. A line may hold a value that a variable had kept out of the text. */
static void add_diff(struct strlist *diff, const struct launch_config *base,
                     struct launch_config *changed)
{
	launch_config_diff(base, changed, diff);
	for (size_t i = 0; i < diff->count; i++) {
		struct buf line = { 0 };

		buf_adds(&line, diff->items[i]);
		secret_redact_settings(&line);
		xtake(&diff->items[i], buf_detach(&line));
	}
	launch_config_release(changed);
}

static char *describe_edits(const struct strlist *edits)
{
	struct strlist shown = { 0 };

	strlist_extend(&shown, edits);
	edits_cut_scripts(&shown);

	char *text = edits_describe(&shown);

	strlist_release(&shown);
	return text;
}

static void describe_launch(struct change *change, const struct strlist *edits,
                            const struct launch_config *base, struct launcher *launcher)
{
	struct error ignored;
	struct launch_config changed;

	if (launcher_router_diff(launcher, edits, &change->diff))
		return;
	if (launcher) {
		launcher_prepare(launcher, edits, &changed, &ignored);
	} else {
		launch_config_copy(&changed, base);
		edits_apply(edits, &changed, &ignored);
	}
	add_diff(&change->diff, base, &changed);

	char *recipe = launcher ? launcher_recipe(launcher, edits) : NULL;
	struct buf shown = { 0 };

	if (!recipe)
		return;
	buf_adds(&shown, recipe);
	secret_redact_settings(&shown);
	if (base->kind == CONFIG_COMPOSE)
		change->compose_override = buf_detach(&shown);
	else if (base->kind == CONFIG_UNIT)
		change->systemd_drop_in = buf_detach(&shown);
	else
		change->command = buf_detach(&shown);
	free(recipe);
}

static struct change describe(const struct strlist *edits, const struct launch_config *base,
                              struct launcher *launcher)
{
	struct change change = { describe_edits(edits) };
	cJSON *patch = json_new_object();
	struct buf system = { 0 };

	if (edits_need_restart(edits))
		describe_launch(&change, edits, base, launcher);
	if (edits_api(edits, NULL))
		strlist_addf(&change.diff, "+ POST %s", edits_api(edits, NULL)->route);
	edits_for_request(edits, patch, &system);
	json_foreach(field, patch) {
		char *value = json_text(field);

		if (text_equal(cJSON_GetStringValue(field), FRESH_VALUE))
			xreplace(&value, "(a new string in each request)");
		strlist_take(&change.diff,
		             cJSON_IsNull(field) ? xasprintf("- \"%s\"", field->string)
		                                 : xasprintf("+ \"%s\": %s", field->string, value));
		free(value);
	}
	change.request = patch->child ? json_copy(patch) : NULL;
	change.system = system.len ? xstrdup(system.data) : NULL;
	buf_release(&system);
	cJSON_Delete(patch);
	return change;
}

struct change change_describe(const struct strlist *edits, const struct protocol *api,
                              const struct launch_config *base, struct launcher *launcher)
{
	struct strlist spelled = { 0 };

	strlist_extend(&spelled, edits);
	edits_respell(&spelled, api);

	struct change change = describe(&spelled, base, launcher);

	strlist_release(&spelled);
	return change;
}
