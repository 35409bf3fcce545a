/* qwendiag shrink: cut a failing conversation down to a small one that still fails. */
#include "shrink/shrink.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "commands.h"
#include "preview.h"
#include "protocol/credentials.h"
#include "publish.h"
#include "report/next_command.h"
#include "report/repro.h"
#include "report/shrink_report.h"
#include "session/progress.h"
#include "shrink/reduce.h"
#include "stats/interval.h"

enum { DEFAULT_BUDGET_SECONDS = 4 * 60 * 60 };

struct job {
	struct session session;
	struct shrink shrink;
	struct progress *progress;
	char *path;
	bool owns_path; /* we made the file there, and so may replace it */
};

/* What is left of someone's work may still be private. */
static int save(void *arg, const cJSON *request, struct error *err)
{
	struct job *job = arg;
	char *folder = path_dir(job->path);
	cJSON *shared = json_copy(request);
	struct buf text = { 0 };

	credentials_hide(shared);
	json_write_pretty(&text, shared);
	secret_redact(&text);

	int rc = dir_create(folder, err) < 0 ? -1
	         : job->owns_path            ? file_write(job->path, &text, err)
	                                     : file_create_private(job->path, &text, err);

	job->owns_path |= rc == 0;
	buf_release(&text);
	cJSON_Delete(shared);
	free(folder);
	return rc;
}

static void step(void *job)
{
	progress_step(((struct job *)job)->progress);
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct job *job = arg;
	const struct shrink *s = &job->shrink;
	const struct candidate *best = shrink_best(s);

	buf_addf(line, "%s%s · %s trial%s · %s",
	         job->session.target.simulated ? "simulation · " : "",
	         format_seconds(clock_seconds() - s->runner->started_at).s,
	         format_count(s->runner->trials_played).s, plural(s->runner->trials_played),
	         s->doing);
	if (best)
		buf_addf(line, " · best so far: %s tokens", format_count(best->prompt_tokens).s);
}

static cJSON *candidate_json(const struct candidate *candidate, struct tally tally)
{
	cJSON *json = json_new_object();

	json_set_integer(json, "failed", tally.failed);
	json_set_integer(json, "trials", tally.trials);
	if (candidate) {
		json_set_integer(json, "messages",
		                 cJSON_GetArraySize(json_get(candidate->request, "messages")));
		json_set_integer(json, "tools",
		                 cJSON_GetArraySize(json_array(candidate->request, "tools")));
		json_set_integer(json, "bytes", (int64_t)request_bytes(candidate->request));
		json_set_integer(json, "prompt_tokens", candidate->prompt_tokens);
	}
	return json;
}

static void add_commands(cJSON *json, const struct job *job, struct tally tally)
{
	const struct session *s = &job->session;
	const cJSON *server = json_get(json, "server");
	struct rundir described = { .manifest = json_new_object() };
	struct buf loop = { 0 }, line = next_command_begin(s->options->program, "bisect");

	if (!s->target.simulated) {
		repro_curl(&loop,
		           &(struct repro){
				   json_string(server, "url"), json_get(server, "headers"),
				   job->path,
				   repro_repeats(wilson_interval(tally.failed, tally.trials).low),
				   s->settings.concurrency, json_string(server, "ca_file") });
		json_set_string(json, "curl", loop.data);
	}
	json_set(described.manifest, "server", json_copy(server));
	/* The file has what --set gave it. */
	json_remove(json_set(described.manifest, "settings", settings_to_json(&s->settings)),
	            "set");
	if (s->target.spec)
		json_set(described.manifest, "launcher", json_copy(s->target.spec));
	quote_argument(&line, job->path);
	next_command_add_server(&line, &described);
	json_push(json_set(json, "next", json_new_array()), json_new_string(line.data));
	buf_release(&line);
	buf_release(&loop);
	rundir_release(&described);
}

static cJSON *result_json(const struct job *job)
{
	const struct shrink *s = &job->shrink;
	const struct candidate *best = shrink_best(s);
	struct tally tally = !best || s->fresh.trials ? s->fresh : best->tally;
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "verdict",
	                s->confirmed                    ? "shrunk"
	                : !best && s->stop == STOP_DONE ? "not-reproduced"
	                                                : "inconclusive");
	json_set_string(json, "stopped", stop_name(s->stop));
	json_set_string(json, "mode", s->mode == MODE_OK ? NULL : modes[s->mode].name);
	json_set(json, "before", candidate_json(best ? s->trail : NULL, s->first_look));
	json_set(json, "after", best ? candidate_json(best, tally) : cJSON_CreateNull());
	json_set_bool(json, "needs_only_length", best && best->is_filler);
	json_set_integer(json, "trials", s->runner->trials_played);
	json_set_integer(json, "tokens", s->runner->tokens_used + s->runner->unfinished_tokens);
	json_set_number(json, "seconds", clock_seconds() - s->runner->started_at);
	json_set(json, "server", target_describe(&job->session.target));
	json_set_string(json, "file", best ? job->path : NULL);
	if (best)
		add_commands(json, job, tally);
	return json;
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

static void warn_about_task(struct session *s, struct task *task)
{
	if (s->plan.count > 1 && !s->options->quiet)
		print_message("shrinking %s; choose another size with --context", task->name);
	if (trials_may_be_copies(&s->runner.ctx, task, NULL))
		print_message(
			"warning: with greedy sampling or a fixed seed, trials may be copies, "
			"which confirm nothing; --seed gives each its own seed");
}

static void preview(struct session *s, struct task *task)
{
	struct page page = page_for(stdout);
	cJSON *request = trial_first_request(&s->runner.ctx, (struct trial_spec){ task, 1 });

	shrink_report_preview(&page, task->name, request);
	page_flush(&page);
	cJSON_Delete(request);
}

static int conduct(struct job *job, struct task *task, struct error *err)
{
	struct session *s = &job->session;
	struct page page = page_for(stdout);

	job->shrink = (struct shrink){ &s->runner, task, save, step, job, .doing = "starting" };
	warn_about_task(s, task);
	job->progress = progress_new(s->target.loop, s->options->quiet, describe_progress, job);
	s->runner.dir = NULL;
	s->runner.ctx.notice = progress_note;
	s->runner.ctx.notice_arg = job->progress;

	enum stop stop = shrink_run(&job->shrink, err);

	progress_free(job->progress);
	if (stop == STOP_ERROR && !job->owns_path)
		return -1;
	if (stop >= STOP_SERVER_DOWN)
		print_message("%s", err->message);

	cJSON *result = result_json(job);

	if (s->options->json) {
		print_json(stdout, result);
	} else {
		shrink_report_text(&page, result);
		page_flush(&page);
		cJSON_Delete(result);
	}
	if (stop >= STOP_SERVER_DOWN)
		return stop == STOP_ERROR ? EXIT_UNTESTABLE : EXIT_FAILURES;
	return job->shrink.confirmed ? EXIT_OK : EXIT_INCONCLUSIVE;
}

/* Whatever is there, be it the input or an earlier result, would be lost at the first save. */
static int check_output(const char *path, struct error *err)
{
	struct stat st;

	if (publish_check_path(path, err) < 0)
		return -1;
	if (lstat(path, &st) == 0)
		return error_input(err, "'%s' already exists; remove it, or choose another -o",
		                   path);
	return 0;
}

static int prepare(struct job *job, struct error *err)
{
	struct session *s = &job->session;
	const struct options *o = s->options;

	if (o->arguments.count != 1)
		return error_input(err,
		                   "shrink takes one scenario, saved request or saved failure");
	if (!o->dry_run && (!o->output || !*o->output || text_equal(o->output, "-")))
		return error_input(err, "name the file for the small request with -o FILE");
	if ((o->output && check_output(o->output, err) < 0) || session_load(s, "", err) < 0)
		return -1;
	job->path = o->output ? path_absolute(o->output) : NULL;
	if (!s->runner.budget.seconds)
		s->runner.budget.seconds = DEFAULT_BUDGET_SECONDS;
	if (session_connect(s, err) < 0)
		return -1;
	if (!plan_playable(&s->plan))
		return error_setup(err, "the server cannot play %s: %s", s->plan.tasks[0].name,
		                   s->plan.tasks[0].skipped);
	return 0;
}

int cmd_shrink(const struct options *o, struct error *err)
{
	struct job job = { .session = { o, "shrink" } };
	int status = prepare(&job, err);

	if (status == 0 && !o->dry_run)
		status = conduct(&job, largest_task(&job.session.plan), err);
	else if (status == 0 && o->json)
		preview_requests(&job.session, NULL);
	else if (status == 0)
		preview(&job.session, largest_task(&job.session.plan));
	shrink_release(&job.shrink);
	free(job.path);
	return session_end(&job.session, status);
}
