#include "trial/stored_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/text_file.h"

static struct task_record describe_task(struct trial_context *ctx, struct task *task, bool is_swept)
{
	return (struct task_record){
		.name = xstrdup(task->name),
		.is_recorded = task->scenario->is_request,
		.api = protocol_unless_default(scenario_api(task->scenario)),
		.has_source = true,
		.source = xstrdup(task->scenario->source),
		.file = xasprintf("scenarios/%s.json", task->name),
		.fingerprint = scenario_fingerprint(task->scenario),
		.skipped = xstrdup(task->skipped),
		.max_fail_rate = scenario_max_fail_rate(task->scenario, NAN),
		.size = task->size,
		.filler_bytes = (int64_t)task->filler_bytes,
		.prompt_tokens = task->prompt_tokens,
		.bytes_per_token = task->bytes_per_token,
		.measured = task->measured,
		/* In a sweep each configuration records this for itself. */
		.may_be_copies =
			!task->skipped && !is_swept && trials_may_be_copies(ctx, task, NULL),
	};
}

int plan_store(const struct plan *plan, struct rundir *dir, struct trial_context *ctx,
               struct error *err)
{
	struct manifest *manifest = &dir->manifest;

	manifest->has_plan = true;
	for (struct task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
		struct task_record *record = PUSH(manifest->tasks, manifest->task_count);

		*record = describe_task(ctx, task, manifest->sweep_count > 0);

		cJSON *doc = protocol_labelled(task->scenario->doc);
		int rc = store_json(dir->path, record->file, doc, err);

		cJSON_Delete(doc);
		if (rc < 0)
			return -1;
	}
	return 0;
}

void plan_note_findings(const struct plan *plan, struct manifest *manifest)
{
	for (size_t i = 0; i < manifest->task_count; i++) {
		struct task_record *record = &manifest->tasks[i];
		const struct task *task = plan_find(plan, record->name);

		if (!task)
			continue;
		xreplace(&record->skipped, task->skipped);
		record->has_varied = true;
		record->varied = task->varied;
		record->replies_differ = task->repeats.differ;
		if (task->repeats.replies > 1) {
			record->has_replies = true;
			record->replies_identical = !task->repeats.has_changed;
			record->may_be_greedy = task_may_be_greedy(task);
		}
		if (task->has_copies || task->repeats.differ)
			record->may_be_copies = !task->repeats.differ;
	}
}

static int load_task(struct plan *plan, const struct rundir *dir, const struct task_record *record,
                     struct error *err)
{
	const char *name = record->name;

	/* Directories get passed around, and the name becomes part of paths. */
	if (!is_alnum(*name) || strchr(name, '/') ||
	    strlen(name) >= sizeof((struct trial){ 0 }.task))
		return error_input(err, "%s/run.json: '%.100s' is not a scenario's name", dir->path,
		                   name);

	char *path = xasprintf("%s/scenarios/%s.json", dir->path, name);
	struct buf text = { 0 };
	struct scenario *scenario = file_read_text(path, &text, err) < 0
	                                    ? NULL
	                                    : scenario_parse_stored(path, &text, record->api, err);

	buf_release(&text);
	free(path);
	if (!scenario)
		return -1;
	scenario->source = xstrdup(text_or(record->source, name));
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(plan->scenarios, plan->scenario_count) = scenario;
	*PUSH(plan->tasks, plan->count) = (struct task){
		.scenario = scenario,
		.name = xstrdup(name),
		.size = record->size,
		.skipped = xstrdup(record->skipped),
		.filler_bytes = (size_t)record->filler_bytes,
		.prompt_tokens = record->prompt_tokens,
		.bytes_per_token = fmax(record->bytes_per_token, 0.5),
		.measured = record->measured,
		.varied = record->varied,
		.repeats.differ = record->replies_differ,
	};
	return 0;
}

int plan_load(struct plan *plan, const struct rundir *dir, struct error *err)
{
	for (size_t i = 0; i < dir->manifest.task_count; i++)
		if (load_task(plan, dir, &dir->manifest.tasks[i], err) < 0)
			return -1;
	return 0;
}
