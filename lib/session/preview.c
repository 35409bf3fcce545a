#include "session/preview.h"

#include <stdlib.h>

#include "trial/change.h"

static void begin(struct preview *preview, struct step *step)
{
	preview->server = step->session->target.endpoint.url.host ? step_access(step).server : NULL;
	preview->trials = step->settings.trials;
}

static void add_change(struct preview *preview, struct session *s, struct preview_change entry,
                       const struct strlist *edits)
{
	entry.needs_restart = edits_need_restart(edits);
	if (!entry.untested)
		entry.change = change_describe(edits, session_launch_config(s), s->target.launcher);
	*PUSH(preview->changes, preview->change_count) = entry;
}

void preview_requests(struct preview *preview, struct step *step)
{
	const struct manifest *manifest = &step->dir.manifest;

	begin(preview, step);
	for (size_t i = 0; i < step->plan.count; i++) {
		struct trial_spec spec = { &step->plan.tasks[i], 1 };
		cJSON *request =
			spec.task->skipped ? NULL : trial_first_request(&step->runner.ctx, spec);

		*PUSH(preview->tasks, preview->task_count) =
			(struct preview_task){ spec.task, request };
	}
	for (size_t i = 0; i < manifest->sweep_count; i++)
		add_change(preview, step->session,
		           (struct preview_change){ manifest->sweep[i].name },
		           &manifest->sweep[i].edits);
}

void preview_flags(struct preview *preview, struct step *step)
{
	const struct flag_list *flags = &step->dir.manifest.flags;

	begin(preview, step);
	preview->of_flags = true;
	for (const struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++)
		add_change(preview, step->session,
		           (struct preview_change){ flag->name, flag->untested, flag->doubt },
		           &flag->edits);
}

void preview_release(struct preview *preview)
{
	for (size_t i = 0; i < preview->task_count; i++)
		cJSON_Delete(preview->tasks[i].request);
	for (size_t i = 0; i < preview->change_count; i++)
		record_release(map_change, &preview->changes[i].change);
	free(preview->tasks);
	free(preview->changes);
}
