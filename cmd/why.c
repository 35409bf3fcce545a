/* qwendiag why: replay a failure with raw tokens on, and name the layer at fault. */
#include "why/why.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "commands.h"
#include "preview.h"
#include "report/next_command.h"
#include "report/why_report.h"
#include "session/progress.h"

enum { DEFAULT_REPLAYS = 30, DEFAULT_SEED = 1 };

#define DEMO_SCENARIO "chess"

struct job {
	struct options options; /* the user's, with the subject as its own arguments */
	struct session session;
	struct rundir run;
	struct saved_exchange saved;
	struct why why;
	struct progress *progress;
};

struct census {
	const char *run;
	int64_t counts[MODE_COUNT];
	char *folders[MODE_COUNT]; /* of the first that was saved */
};

static void count_failure(void *arg, const struct trial *trial)
{
	struct census *c = arg;
	enum mode mode = trial->finding.mode;

	if (!(MODE_BIT(mode) & MODES_FAILING))
		return;
	c->counts[mode]++;
	if (c->folders[mode] || !text_starts(trial->saved, "failures/"))
		return;

	char *folder = path_join(c->run, trial->saved);

	if (saved_exchange_in(folder))
		c->folders[mode] = xstrdup(folder);
	free(folder);
}

/* The folder of the run's commonest failure, to be freed; or NULL, with the error set. */
static char *commonest_failure(const struct rundir *run, struct error *err)
{
	struct census c = { run->path };
	enum mode best = MODE_OK;
	int rc = rundir_each_trial(run, count_failure, &c, err);

	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (c.folders[mode] && c.counts[mode] > c.counts[best])
			best = mode;

	char *folder = rc == 0 ? xstrdup(c.folders[best]) : NULL;

	if (rc == 0 && !folder)
		error_input(err,
		            "'%s' holds no saved failure; name a scenario to see how near it comes "
		            "to one",
		            run->path);
	for (enum mode mode = 0; mode < MODE_OK; mode++)
		free(c.folders[mode]);
	return folder;
}

/* Its address only: a launch command in a run directory is never started. */
static int adopt_runs_server(struct job *job, struct error *err)
{
	const struct options *o = &job->options;
	const cJSON *server = json_get(job->run.manifest, "server");
	struct target *t = &job->session.target;

	/* A qwendiag.yaml may have come along with a stranger's run. */
	t->never_launch = job->run.is_foreign;
	if (!server || o->url || o->demo || o->server || o->compose.count)
		return 0;
	t->uses_server_of = &job->run;
	t->never_launch = true;
	return json_string(server, "url")
	               ? 0
	               : error_input(err, "the run's URL was not stored; give it with --url");
}

/* Turns a run or a saved failure into the request to replay. Anything else is a scenario. */
static int open_subject(struct job *job, const char *name, struct error *err)
{
	char *folder = NULL;

	if (dir_exists(name) && saved_exchange_in(name)) {
		char *above = path_join(name, "../..");

		if (rundir_open(&job->run, above, &(struct error){ 0 }) < 0)
			rundir_release(&job->run);
		free(above);
		folder = xstrdup(name);
	} else {
		char *manifest = path_join(name, "run.json");
		bool is_run = file_exists(manifest);

		free(manifest);
		if (!is_run && dir_exists(name) && strpbrk(name, "/."))
			return error_input(err,
			                   "'%s' is neither a run's directory, which holds "
			                   "run.json, nor one folder under its failures",
			                   name);
		if (!is_run) {
			strlist_add(&job->options.arguments, name);
			return 0;
		}
		if (rundir_open(&job->run, name, err) == 0)
			folder = commonest_failure(&job->run, err);
	}
	if (!folder)
		return -1;
	strlist_take(&job->options.arguments, folder);
	job->why.saved = &job->saved;
	return saved_exchange_load(&job->saved, folder, err) < 0 ? -1 : adopt_runs_server(job, err);
}

static int prepare(struct job *job, const struct options *given, struct error *err)
{
	struct session *s = &job->session;
	const char *name = given->arguments.count ? given->arguments.items[0] : DEMO_SCENARIO;

	if (given->arguments.count > 1 || (!given->arguments.count && !given->demo))
		return error_input(err, "why takes one run, saved failure or scenario, such as the "
		                        "folder that a run printed after 'saved'");
	if (text_starts(name, "http://") || text_starts(name, "https://"))
		return error_input(
			err, "give the server with --url, after a run, saved failure or scenario");
	if (open_subject(job, name, err) < 0 || session_load(s, "", err) < 0)
		return -1;
	if (session_connect(s, err) < 0)
		return s->target.uses_server_of && json_get(job->run.manifest, "launcher")
		               ? error_append(err,
		                              "; the run started its own server, so start that "
		                              "again or add --server or --compose")
		               : -1;
	if (!plan_playable(&s->plan))
		return error_setup(err, "the server cannot play %s: %s", s->plan.tasks[0].name,
		                   s->plan.tasks[0].skipped);
	/* Seeds let one reply be had again: whole, or from a cold cache. */
	s->settings.seed = given->seed >= 0 ? given->seed : DEFAULT_SEED;
	s->runner.dir = NULL;
	job->why.runner = &s->runner;
	job->why.plan = &s->plan;
	job->why.most_replays = given->trials > 0 ? given->trials : DEFAULT_REPLAYS;
	job->why.max_tokens = MAX(given->max_tokens, 0);
	job->why.own_seed = json_integer(s->plan.scenarios[0]->doc, "seed", -1);
	why_prepare(&job->why);
	return 0;
}

static void step(void *job)
{
	progress_step(((struct job *)job)->progress);
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct job *job = arg;
	const struct why *w = &job->why;
	double seconds = clock_seconds() - w->runner->started_at;

	buf_addf(line, "%s%s · %s of at most %s replays",
	         job->session.target.simulated ? "simulation · " : "", format_seconds(seconds).s,
	         format_count(w->replays).s, format_count(w->wanted_replays).s);
	if (w->replays)
		buf_addf(line, " · about %s each", format_seconds(seconds / (double)w->replays).s);
}

/* Only the server's settings are left to try once the request and the connection are cleared. */
static void add_next(cJSON *result, const struct job *job)
{
	const struct session *s = &job->session;
	enum layer layer = job->why.verdict.layer;
	cJSON *next = json_set(result, "next", json_new_array());

	if (!job->why.failure.request || layer == LAYER_REQUEST || layer == LAYER_TRANSPORT)
		return;

	struct rundir described = { .manifest = json_new_object(),
		                    .is_foreign =
		                            s->target.endpoint.from_file && job->run.is_foreign };
	struct buf line = next_command_begin(s->options->program, "bisect");

	json_set(described.manifest, "server", target_describe(&s->target));
	json_set(described.manifest, "settings", settings_to_json(&s->settings));
	if (s->target.spec)
		json_set(described.manifest, "launcher", json_copy(s->target.spec));
	quote_argument(&line, s->plan.scenarios[0]->source);
	next_command_add(&line, "--context", s->options->context);
	next_command_add_server(&line, &described);
	json_push(next, json_new_string(line.data));
	buf_release(&line);
	rundir_release(&described);
}

static int conduct(struct job *job, struct error *err)
{
	struct session *s = &job->session;
	struct page page = page_for(stdout);

	job->progress = progress_new(s->target.loop, s->options->quiet, describe_progress, job);
	job->why.step = step;
	job->why.arg = job;
	s->runner.ctx.notice = progress_note;
	s->runner.ctx.notice_arg = job->progress;

	enum stop stop = why_run(&job->why, err);

	progress_free(job->progress);
	if (stop == STOP_ERROR && !job->why.replays)
		return -1;
	if (stop >= STOP_SERVER_DOWN)
		print_message("%s", err->message);

	cJSON *result = why_result(&job->why);

	json_set_string(result, "stopped", stop_name(stop));
	json_set(result, "server", target_describe(&s->target));
	add_next(result, job);
	secret_redact_json(result);
	if (s->options->json) {
		print_json(stdout, result);
	} else {
		why_report_text(&page, result);
		page_flush(&page);
		cJSON_Delete(result);
	}
	return job->why.verdict.layer ? EXIT_OK
	       : stop == STOP_ERROR   ? EXIT_UNTESTABLE
	                              : EXIT_INCONCLUSIVE;
}

int cmd_why(const struct options *o, struct error *err)
{
	struct job job = { .options = *o, .session = { &job.options, "why" } };

	job.options.arguments = (struct strlist){ 0 };

	int status = prepare(&job, o, err);

	if (status == 0 && o->dry_run) {
		json_merge(job.session.settings.set, job.why.whole.patch);
		preview_requests(&job.session, NULL);
	} else if (status == 0) {
		status = conduct(&job, err);
	}
	why_release(&job.why);
	status = session_end(&job.session, status);
	saved_exchange_release(&job.saved);
	rundir_release(&job.run);
	strlist_release(&job.options.arguments);
	return status;
}
