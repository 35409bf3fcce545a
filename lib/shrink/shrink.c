#include "shrink/shrink.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/term.h"
#include "base/units.h"
#include "protocol/credentials.h"
#include "shrink/reduce.h"
#include "shrink/search.h"

enum { DEFAULT_BUDGET_SECONDS = 4 * 60 * 60 };

struct output {
	const char *path;
	bool is_written; /* by this search, which may therefore replace it */
};

/* Only the user may read the file, since even a small request may hold private work. */
static int save(void *arg, const cJSON *request, struct error *err)
{
	struct output *out = arg;
	char *folder = path_dir(out->path);
	cJSON *shared = protocol_labelled(request);
	struct buf text = { 0 };

	credentials_hide(shared);
	json_write_pretty(&text, shared);
	secret_redact(&text);

	int rc = dir_create(folder, err) < 0 ? -1
	         : out->is_written           ? file_write(out->path, &text, err)
	                                     : file_create_private(out->path, &text, err);

	out->is_written |= rc == 0;
	buf_release(&text);
	cJSON_Delete(shared);
	free(folder);
	return rc;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct shrink *s = arg;

	buf_addf(line, "%s · %s trial%s · %s",
	         format_seconds(clock_seconds() - s->runner->started_at).s,
	         format_count(s->runner->trials_run).s, plural(s->runner->trials_run), s->doing);
	if (s->count)
		buf_addf(line, " · best so far: %s tokens",
		         format_count(s->trail[s->count - 1].prompt_tokens).s);
}

static struct shrink_size size_of(const struct candidate *candidate, struct tally tally)
{
	return (struct shrink_size){ tally,
		                     cJSON_GetArraySize(request_view(candidate->request).history),
		                     cJSON_GetArraySize(request_view(candidate->request).tools),
		                     (int64_t)request_bytes(candidate->request),
		                     candidate->prompt_tokens };
}

static struct shrink_result result_of(const struct shrink *s, struct step *step, const char *path)
{
	struct shrink_result result = {
		.verdict = s->confirmed                        ? SHRINK_CONFIRMED
		           : !s->count && s->stop == STOP_DONE ? SHRINK_NOT_REPRODUCED
		                                               : SHRINK_INCONCLUSIVE,
		.stop = s->stop,
		.mode = s->mode,
		.before.tally = s->first_look,
		.trials = s->runner->trials_run,
		.tokens = s->runner->tokens_used + s->runner->unfinished_tokens,
		.seconds = clock_seconds() - s->runner->started_at,
		.access = step_access(step),
	};

	if (s->count) {
		const struct candidate *best = &s->trail[s->count - 1];

		result.file = path;
		result.before = size_of(s->trail, s->first_look);
		result.after = size_of(best, s->fresh.trials ? s->fresh : best->tally);
		result.needs_only_length = best->is_filler;
	}
	return result;
}

/* Of a scenario with several sizes, the largest is the likeliest to fail. */
static struct task *largest_task(const struct plan *plan)
{
	struct task *largest = plan_pick(plan, 0);

	for (size_t i = 0; i < plan->count; i++)
		if (!plan->tasks[i].skipped && plan->tasks[i].size > largest->size)
			largest = &plan->tasks[i];
	return largest;
}

static void warn_about_task(struct step *step, struct task *task)
{
	if (step->plan.count > 1 && !step->session->params->quiet)
		print_message("shrinking %s; choose another size with --context", task->name);
	if (trials_may_be_copies(&step->runner.ctx, task, NULL))
		print_message(
			"warning: with greedy sampling or a fixed seed, trials may be copies, "
			"which confirm nothing; --seed gives each its own seed");
}

int shrink_run(struct session *s, const struct step_params *params, const char *path,
               struct shrink_result *result, struct error *err)
{
	struct step *step = step_new(s, "shrink", params);
	struct output out = { path };

	if (!step->params.budget.seconds)
		step->params.budget.seconds = DEFAULT_BUDGET_SECONDS;
	if (step_load(step, "", err) < 0 || step_connect(step, err) < 0 ||
	    step_check_runnable(step, err) < 0)
		return -1;

	struct shrink search = { &step->runner, largest_task(&step->plan), save, &out,
		                 .doing = "starting" };

	if (s->params->dry_run) {
		*result = (struct shrink_result){ step_preview_requests(step),
			                          (size_t)(search.task - step->plan.tasks) };
		return 0;
	}
	warn_about_task(step, search.task);
	step_show_progress(step, describe_progress, &search);

	enum stop stop = shrink_search(&search, err);

	step_hide_progress(step);
	*result = result_of(&search, step, path);
	shrink_release(&search);
	if (stop == STOP_ERROR && !out.is_written)
		return -1;
	if (stop >= STOP_SERVER_DOWN)
		print_message("%s", err->message);
	return 0;
}
