#include "why/why.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "session/launch_spec.h"
#include "why/investigation.h"

enum { DEFAULT_REPLAYS = 30, DEFAULT_SEED = 1 };

/* What is to be explained. */
struct subject {
	struct strlist scenario; /* its name, or the folder of the saved failure */
	struct rundir run;       /* that it comes from; its path may be NULL */
	struct saved_exchange saved;
};

struct saved_failures {
	const char *run;
	int64_t counts[MODE_COUNT];
	char *folders[MODE_COUNT]; /* of the first that was saved */
};

static void count_failure(void *arg, const struct trial *trial)
{
	struct saved_failures *c = arg;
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
	struct saved_failures c = { run->path };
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

/* Takes only the run's address: a launch command in a run directory is never started. */
static int use_server_of(struct step *step, const struct rundir *run, struct error *err)
{
	const struct session *s = step->session;

	/* A qwendiag.yaml may have come along with a stranger's run. */
	step->ignores_project_launcher = run->is_foreign;
	if (!run->path || s->loop || s->params->url || s->params->demo ||
	    launch_is_given(&s->params->launch))
		return 0;
	step->server_from = run;
	step->ignores_project_launcher = true;
	return run->manifest.server.url
	               ? 0
	               : error_input(err, "the run's URL was not stored; give it with --url");
}

/* Turns a run or a saved failure into the request to replay. Anything else is a scenario. */
static int open_subject(struct subject *subject, const char *name, struct error *err)
{
	char *manifest = path_join(name, "run.json"), *above = path_join(name, "../..");
	char *folder = NULL;
	int rc = 0;

	if (dir_exists(name) && saved_exchange_in(name)) {
		if (rundir_open(&subject->run, above, &(struct error){ 0 }) < 0)
			rundir_release(&subject->run);
		folder = xstrdup(name);
	} else if (file_exists(manifest)) {
		if (rundir_open(&subject->run, name, err) == 0)
			folder = commonest_failure(&subject->run, err);
		rc = folder ? 0 : -1;
	} else if (dir_exists(name) && strpbrk(name, "/.")) {
		rc = error_input(err,
		                 "'%s' is neither a run's directory, which holds run.json, nor one "
		                 "folder under its failures",
		                 name);
	}
	strlist_add(&subject->scenario, text_or(folder, name));
	if (folder)
		rc = saved_exchange_load(&subject->saved, folder, err);
	free(folder);
	free(above);
	free(manifest);
	return rc;
}

static void subject_release(struct subject *subject)
{
	strlist_release(&subject->scenario);
	rundir_release(&subject->run);
	saved_exchange_release(&subject->saved);
}

static int prepare(struct investigation *inv, struct step *step, struct subject *subject,
                   const struct why_params *params, struct error *err)
{
	if (open_subject(subject, params->subject, err) < 0 ||
	    use_server_of(step, &subject->run, err) < 0)
		return -1;
	step->params.scenarios = subject->scenario;
	if (step_load(step, "", err) < 0)
		return -1;
	if (step_connect(step, err) < 0)
		return step->server_from && subject->run.manifest.launcher
		               ? error_append(err,
		                              "; the run started its own server, so start that "
		                              "again or add --server or --compose")
		               : -1;
	if (step_check_runnable(step, err) < 0)
		return -1;
	/* Seeds let one reply be had again: whole, or from a cold cache. */
	step->settings.seed = step->params.seed >= 0 ? step->params.seed : DEFAULT_SEED;
	*inv = (struct investigation){
		.found = inv->found,
		.runner = &step->runner,
		.plan = &step->plan,
		.saved = subject->saved.request ? &subject->saved : NULL,
		.most_replays = step->params.trials > 0 ? step->params.trials : DEFAULT_REPLAYS,
		.max_tokens = MAX(params->max_tokens, 0),
		.own_seed = json_integer(step->plan.scenarios[0]->doc, "seed", -1),
	};
	investigation_prepare(inv);
	return 0;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct investigation *inv = arg;
	double seconds = clock_seconds() - inv->runner->started_at;

	buf_addf(line, "%s · %s of at most %s replays", format_seconds(seconds).s,
	         format_count(inv->found->replays).s, format_count(inv->wanted_replays).s);
	if (inv->found->replays)
		buf_addf(line, " · about %s each",
		         format_seconds(seconds / (double)inv->found->replays).s);
}

static int run_replays(struct investigation *inv, struct step *step, struct why_result *result,
                       struct error *err)
{
	step_show_progress(step, describe_progress, inv);

	enum stop stop = investigation_run(inv, err);
	enum layer layer = inv->found->verdict.layer;

	step_hide_progress(step);
	if (stop == STOP_ERROR && !inv->found->replays)
		return -1;
	if (stop >= STOP_SERVER_DOWN)
		print_message("%s", err->message);
	investigation_conclude(inv);
	result->stop = stop;
	result->access = step_access(step);
	result->access.is_foreign = step->server_from && step->server_from->is_foreign &&
	                            step->session->target.endpoint.from_file;
	result->context = step->params.context;
	if (result->failure.request && layer != LAYER_REQUEST && layer != LAYER_TRANSPORT)
		result->scenario_to_bisect = step->plan.scenarios[0]->source;
	return 0;
}

int why_run(struct session *s, const struct step_params *step_params,
            const struct why_params *params, struct why_result *result, struct error *err)
{
	struct step *step = step_new(s, "why", step_params);
	struct investigation inv = { result };
	struct subject subject = { 0 };
	int rc = prepare(&inv, step, &subject, params, err);

	if (rc == 0 && s->params->dry_run) {
		json_merge(step->settings.set, inv.whole.patch);
		result->preview = step_preview_requests(step);
	} else if (rc == 0) {
		rc = run_replays(&inv, step, result, err);
	}
	investigation_release(&inv);
	/* The step outlives the subject. */
	step->server_from = NULL;
	step->params.scenarios = (struct strlist){ 0 };
	subject_release(&subject);
	return rc;
}
