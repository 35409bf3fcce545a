/* What a dry run would send, and what it would change. */
#include "flags/defaults.h"
#include "patch/file_patch.h"
#include "session/step.h"
#include "trial/configuration.h"

static struct preview *begin(struct step *step)
{
	if (step->session->target.endpoint.url.host)
		step->preview.server = step_access(step).server;
	step->preview.trials = step->settings.trials;
	return &step->preview;
}

static void add_change(struct preview *preview, struct session *s, struct preview_change entry,
                       const struct strlist *edits)
{
	entry.needs_restart = edits_need_restart(edits);
	if (!entry.untested)
		entry.change = change_describe(edits, session_launch_config(s), s->target.launcher);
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
		add_change(preview, step->session,
		           (struct preview_change){ manifest->sweep[i].name },
		           &manifest->sweep[i].edits);
	return preview;
}

static void add_patch(struct preview_change *entry, struct step *step, const struct strlist *edits)
{
	const struct target *t = &step->session->target;
	struct flag_context context = step_flag_context(step);
	struct lasting_change lasting = { 0 };
	struct file_patch patch = { 0 };
	struct error err = { 0 };

	lasting_change_of(&lasting, edits, &context, step->plan.scenarios[0]->is_request, t->spec);
	if (lasting.launch_edits.count &&
	    file_patch_make(&patch, t->launcher, t->spec, &lasting.launch_edits, &err) == 0)
		entry->patch = file_patch_diff(&patch, &(bool){ 0 });
	else if (lasting.launch_edits.count)
		entry->no_patch = xstrdup(err.message);
	file_patch_release(&patch);
	lasting_change_release(&lasting);
}

const struct preview *step_preview_flags(struct step *step)
{
	const struct flag_list *flags = &step->dir.manifest.flags;
	struct preview *preview = begin(step);

	preview->of_flags = true;
	for (const struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		add_change(preview, step->session,
		           (struct preview_change){ flag->name, flag->untested, flag->doubt },
		           &flag->edits);
		if (!flag->untested)
			add_patch(&preview->changes[preview->change_count - 1], step, &flag->edits);
	}
	return preview;
}
