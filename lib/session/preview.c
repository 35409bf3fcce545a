/* What a dry run would send, and what it would change. */
#include "session/remedy.h"
#include "trial/configuration.h"

static struct preview *begin(struct step *step)
{
	if (step->session->target.endpoint.url.host)
		step->preview.server = step_access(step).server;
	step->preview.trials = step->settings.trials;
	return &step->preview;
}

static void add_change(struct step *step, struct preview_change entry, const struct strlist *edits)
{
	struct preview *preview = &step->preview;
	struct session *s = step->session;

	entry.needs_restart = edits_need_restart(edits);
	if (!entry.untested)
		entry.change = change_describe(edits, step_api(step), session_launch_config(s),
		                               s->target.launcher);
	*PUSH(preview->changes, preview->change_count) = entry;
}

const struct preview *step_preview_requests(struct step *step)
{
	const struct manifest *manifest = &step->dir.manifest;
	struct preview *preview = begin(step);

	for (size_t i = 0; i < step->plan.count; i++) {
		struct trial_spec spec = { &step->plan.tasks[i], 1 };
		cJSON *request =
			spec.task->skipped ? NULL : trial_first_request(&step->runner.ctx, spec);

		*PUSH(preview->tasks, preview->task_count) =
			(struct preview_task){ spec.task, request };
	}
	for (size_t i = 0; i < manifest->sweep_count; i++)
		add_change(step, (struct preview_change){ manifest->sweep[i].name },
		           &manifest->sweep[i].edits);
	return preview;
}

static void add_patch(struct preview_change *entry, struct step *step, const struct strlist *edits)
{
	struct remedy remedy = { 0 };

	remedy_plan(&remedy, step, edits, step->plan.scenarios[0]->is_request);
	entry->patch = xstrdup(remedy.diff);
	entry->no_patch = xstrdup(remedy.no_patch);
	remedy_release(&remedy);
}

const struct preview *step_preview_flags(struct step *step)
{
	const struct flag_list *flags = &step->dir.manifest.flags;
	struct preview *preview = begin(step);

	preview->of_flags = true;
	preview->history = step->dir.manifest.history;
	for (const struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		add_change(step, (struct preview_change){ flag->name, flag->untested, flag->doubt },
		           &flag->edits);
		if (!flag->untested)
			add_patch(&preview->changes[preview->change_count - 1], step, &flag->edits);
	}
	return preview;
}
