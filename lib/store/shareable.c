/* Taking out of a manifest what only its user should see: all of a launch script but the server. */
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "store/manifest.h"

/* A hook that shows no server only tells how the user reaches their machines. */
static void cut_hook(char **hook)
{
	if (*hook && !command_dialect(*hook))
		xreplace(hook, REDACTED);
	command_cut_to_excerpt(hook, "");
}

/* Version 0.1.0 stored whole scripts in a fix. */
static void cut_change(struct change *change)
{
	command_cut_to_excerpt(&change->command, "");
	for (size_t i = 0; i < change->diff.count; i++) {
		char **line = &change->diff.items[i];

		if (strchr(*line, '\n') && !text_starts(*line + 1, " -"))
			command_cut_to_excerpt(line, **line == '+' ? "+ " : "- ");
	}
}

static void cut_scripts(struct manifest *manifest)
{
	struct launch_spec *launcher = manifest->launcher;

	command_cut_to_excerpt(&manifest->server.command, "");
	if (launcher) {
		command_cut_to_excerpt(&launcher->command, "");
		cut_hook(&launcher->start);
		cut_hook(&launcher->stop);
		command_cut_to_excerpt(&launcher->service_command, "");
		edits_cut_scripts(&launcher->edits);
		for (size_t i = 0; i < launcher->slot_count; i++)
			edits_cut_scripts(&launcher->slots[i].edits);
	}
	for (size_t i = 0; i < manifest->flags.count; i++)
		edits_cut_scripts(&manifest->flags.flags[i].edits);
	for (size_t i = 0; i < manifest->sweep_count; i++)
		edits_cut_scripts(&manifest->sweep[i].edits);
	for (size_t i = 0; manifest->result && i < manifest->result->fix_count; i++)
		cut_change(&manifest->result->fixes[i].change);
}

void manifest_copy_shareable(struct manifest *to, const struct manifest *from)
{
	record_copy(map_manifest, to, from);
	cut_scripts(to);

	cJSON *json = record_write(map_manifest, to);

	secret_redact_json(json);
	record_release(map_manifest, to);
	record_read(map_manifest, to, json);
	cJSON_Delete(json);
}

/* An override may spell out a service's whole environment, or a script, and is no use without. */
void bisect_drop_private_overrides(struct bisect_record *result)
{
	for (size_t i = 0; result && i < result->fix_count; i++) {
		char **override = &result->fixes[i].change.compose_override;
		char **drop_in = &result->fixes[i].change.systemd_drop_in;

		if (*override && (strstr(*override, "environment: !override") ||
		                  text_mentions(*override, "\\n|; | && ")))
			xreplace(override, NULL);
		/* Its ExecStart= may also hand variables to env or to a container. */
		if (*drop_in && text_mentions(*drop_in, "\\n|; | && |env | -e | --env"))
			xreplace(drop_in, NULL);
	}
}
